//go:build integration

package integration

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"nyl/test/harness"
	"nyl/test/servers"
)

const (
	stateLimit   = "NYL-TOFU-STATE-LIMIT"
	stateChunked = "NYL-TOFU-STATE-CHUNKED"
	stateSecrets = "/api/v1/namespaces/default/secrets/tfstate-default-"

	// The plan knows all of this module's state, which holds the file once.
	storedOnce = `resource "terraform_data" "db" { triggers_replace = file("edition") }`
	// This one's holds it a second time, in an attribute that is unknown until apply.
	storedTwice = `resource "terraform_data" "db" { input = file("edition") }`
)

func TestKubernetesBackend(t *testing.T) {
	t.Parallel()
	cluster := servers.StartKubernetes(t)
	for name, test := range map[string]func(*testing.T, *servers.Kubernetes){
		"life of a unit":                      func(t *testing.T, k *servers.Kubernetes) { testBackend(t, k) },
		"OpenTofu stays within one Secret":    testOpenTofuStaysWithinOneSecret,
		"unforeseen overflow is rescued":      testUnforeseenOverflowIsRescued,
		"chunked state is explained":          testChunkedStateIsExplained,
		"suffix like a chunk's is not usable": testSuffixLikeAChunksIsRefused,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster)
		})
	}
}

// incompressible returns text that gzips to about so many KiB.
func incompressible(kib int) string {
	noise := make([]byte, kib<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	return base64.StdEncoding.EncodeToString(noise)
}

// storedBytes returns the size of the state in a Secret.
func storedBytes(t *testing.T, cluster *servers.Kubernetes, name string) int {
	t.Helper()
	var secret struct {
		Data map[string][]byte `json:"data"`
	}
	if err := json.Unmarshal(cluster.Request(t, http.MethodGet, stateSecrets+name, nil), &secret); err != nil {
		t.Fatal(err)
	}
	return len(secret.Data["tfstate"])
}

// wantStatusSize wants status to show one resource, and the size that the Secret has, within 1%.
func (u *backedUnit) wantStatusSize(stored int) {
	u.t.Helper()
	var status struct {
		Units map[string]struct {
			NativeState struct {
				Resources int `json:"resources"`
				Bytes     int `json:"bytes"`
			} `json:"nativeState"`
		} `json:"units"`
	}
	if err := json.Unmarshal([]byte(u.JSON(0, "status").Result.Stdout), &status); err != nil {
		u.t.Fatal(err)
	}
	if got := status.Units["db"].NativeState; got.Resources != 1 || max(got.Bytes-stored, stored-got.Bytes) > stored/100 {
		u.t.Fatalf("status shows %+v, want 1 resource and about %d bytes", got, stored)
	}
}

func wantLimit(t *testing.T, report harness.Report, severity string) {
	t.Helper()
	if found, _ := report.Find(stateLimit); found.Severity != severity {
		t.Fatalf("the finding on the limit is %+v, want severity %q", found, severity)
	}
}

func testOpenTofuStaysWithinOneSecret(t *testing.T, cluster *servers.Kubernetes) {
	u := newBackedUnit(t, cluster, harness.OpenTofu, "limit", storedOnce)
	u.edit(incompressible(980))
	wantLimit(t, u.JSON(0, "reconcile", "--quiet-unit-output"), "warning")
	stored := storedBytes(t, cluster, u.state)
	u.wantStatusSize(stored)

	u.edit(incompressible(1040))
	wantLimit(t, u.JSON(3, "reconcile", "--quiet-unit-output").WantExecuted(), "error")
	if now := storedBytes(t, cluster, u.state); now != stored {
		t.Fatalf("the refused plan took the state from %d to %d bytes", stored, now)
	}

	u.edit(incompressible(850))
	u.JSON(0, "reconcile", "--quiet-unit-output").WantExecuted("db")
	u.wantStatusSize(storedBytes(t, cluster, u.state))
	wantLimit(t, u.JSON(0, "verify", "--quiet-unit-output"), "")
}

func testUnforeseenOverflowIsRescued(t *testing.T, cluster *servers.Kubernetes) {
	u := newBackedUnit(t, cluster, harness.OpenTofu, "overflow", storedTwice)
	u.edit(incompressible(600))
	u.JSON(3, "reconcile", "--quiet-unit-output").WantStates("db=held").WantFinding("NYL-TOFU-STATE-UNSAVED")
	u.JSON(2, "reconcile").WantExecuted().WantFinding("NYL-STATE-RESCUED", "state push")
}

func testChunkedStateIsExplained(t *testing.T, cluster *servers.Kubernetes) {
	u := newBackedUnit(t, cluster, harness.Terraform, "chunked", storedOnce)
	u.Replace("db.yaml", "source:", "deletionPolicy: Retain\n  source:")
	u.edit(incompressible(1040))
	wantLimit(t, u.JSON(0, "reconcile", "--quiet-unit-output"), "warning")
	u.wantStatusSize(storedBytes(t, cluster, u.state) + storedBytes(t, cluster, u.state+"-part-1"))

	wantExplained := func(command, text string) {
		t.Helper()
		report := u.JSON(3, command).WantExecuted()
		report.WantFinding(stateChunked, text)
		if strings.Contains(report.Result.Stdout, "unexpected EOF") {
			t.Fatalf("the report repeats the tool's riddle:\n%s", report.Result.Stdout)
		}
	}
	restore := cluster.Lose(t, u.state+"-part-1")
	wantExplained("verify", "missing")
	restore()

	u.Replace("db.yaml", "kind: Terraform", "kind: OpenTofu")
	u.Commit("Go to OpenTofu")
	wantExplained("reconcile", "OpenTofu can't read")

	// The remedy that the finding gives: shrink it with Terraform, then change the kind.
	u.Replace("db.yaml", "kind: OpenTofu", "kind: Terraform")
	u.edit("small")
	u.JSON(0, "reconcile", "--quiet-unit-output").WantExecuted("db")
	u.Replace("db.yaml", "kind: Terraform", "kind: OpenTofu")
	u.Commit("Go to OpenTofu again")
	if got := u.reconcileReviewed(); got != (harness.Changes{}) {
		t.Fatalf("OpenTofu's first plan was %+v, want no change", got)
	}
}

func testSuffixLikeAChunksIsRefused(t *testing.T, cluster *servers.Kubernetes) {
	u := newBackedUnit(t, cluster, harness.OpenTofu, "shard-2", storedOnce)
	for _, command := range []string{"validate", "reconcile"} {
		u.JSON(1, command).WantFinding("NYL-TOFU-BACKEND-UNSAFE", "secret_suffix", "shard-2")
	}
}
