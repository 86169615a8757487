//go:build kubernetes

package kubernetes

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/cluster"
	"nyl/test/harness"
)

// allowPublishing gives nyl the example's rights on the Secret "database", in the namespace System.
func allowPublishing(t *testing.T, ns *cluster.Namespace) {
	t.Helper()
	allowPublishingIn(t, ns, ns.System)
}

func allowPublishingIn(t *testing.T, ns *cluster.Namespace, namespace string) {
	t.Helper()
	cluster.Apply(t, strings.ReplaceAll(ns.Example("publish-rbac.yaml"), "namespace: shop", "namespace: "+namespace))
}

func publishIn(namespace string) string {
	return fmt.Sprintf("publish: {secret: {namespace: %s, name: database}}", namespace)
}

// secretData returns the keys and values of the Secret "database", or nil if there is none.
func secretData(t *testing.T, namespace string) map[string]string {
	t.Helper()
	text := cluster.Kubectl(t, "get", "secret", "database", "--namespace="+namespace, "--ignore-not-found", "--output=json")
	if text == "" {
		return nil
	}
	var secret struct{ Data map[string][]byte }
	if err := json.Unmarshal([]byte(text), &secret); err != nil {
		t.Fatal(err)
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

func wantSecretData(t *testing.T, namespace string, want map[string]string) {
	t.Helper()
	if got := secretData(t, namespace); !maps.Equal(got, want) || (got == nil) != (want == nil) {
		t.Fatalf("the Secret in %s holds %q, want %q", namespace, got, want)
	}
}

// publishingCommand is a unit db with the output host.
func publishingCommand(host string, fields ...string) string {
	return harness.Manifest("Command", "db", append([]string{
		fmt.Sprintf(`command: [cue, count, db, outputs, '{"host": %q}']`, host), "teardown: [cue, count, down]", "outputs: {host: {type: string}}",
	}, fields...)...)
}

// enlargeRandom gives a project and its pod a mirror whose random provider is large enough for the relay.
func enlargeRandom(t *testing.T, p *harness.Project, pod *cluster.PodSpec) {
	t.Helper()
	mirror := testenv.TempDir(t)
	clone := exec.Command("sh", "-c", `cp -a --parents ./*/hashicorp/random "$0"`, mirror)
	clone.Dir = testenv.Mirror(t)
	must(t, clone.Run())
	executables, err := filepath.Glob(filepath.Join(mirror, "*/hashicorp/random/*/*/terraform-provider-*"))
	must(t, err)
	for _, executable := range executables {
		testenv.Enlarge(t, executable)
	}
	settings := filepath.Join(testenv.TempDir(t), "cli.tfrc")
	must(t, os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\nfilesystem_mirror {\npath = %q\n}\n}\n", mirror), 0o600))
	p.Setenv("TF_CLI_CONFIG_FILE=" + settings)
	pod.Mount(mirror, "/usr/share/providers")
}

func TestOutputsOfAPodWithARelayedProviderAreKeptInASecret(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		ns, states := cluster.NewNamespace(t), testenv.StartStateServer(t)
		allowPublishing(t, ns)
		p := ns.NewProject()
		pod := ns.Worker(p)
		pod.Containers[0].SecurityContext.ReadOnlyRootFilesystem = true
		enlargeRandom(t, p, &pod)
		p.WriteModule("db", `resource "random_shuffle" "hosts" { input = ["db.internal"] }
output "host" { value = random_shuffle.hosts.result[0] }
output "ports" { value = [5432, 6432] }
output "password" {
  value     = "canary-password"
  sensitive = true
}`)
		p.Replace("db/backend.tf", "local", "http")
		p.Write("units.yaml", ns.Runner("cluster", pod)+harness.Manifest(tool.Kind, "db",
			"source: {path: db}", "backend: "+states.Backend("db"), "runner: cluster", publishIn(ns.System),
			// Only the relay keeps schemas.
			`hooks: {afterApply: [[sh, -c, 'find /.nyl/cache/schemas -type f | grep -q . && cue count relayed']]}`,
			"outputs: {host: {type: string}, ports: {type: array}, password: {type: string, sensitive: true}}"))
		p.Run("update", "provider-locks").Want(0)
		p.Commit("Add db")

		if result := p.JSON(0, "reconcile").WantExecuted("db").Result; p.Runs("relayed") != 1 || strings.Contains(result.Stderr, "provider relay") {
			t.Errorf("the relay did not serve the whole apply: %s", result)
		}
		wantSecretData(t, ns.System, map[string]string{"host": "db.internal", "ports": "[5432,6432]"})

		p.JSON(0, "teardown", "--all", "--yes").WantStates("db=removed")
		wantSecretData(t, ns.System, nil)
	})
}

func TestAFailedWriteIsMadeGoodWithoutRunningTheUnit(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	p := ns.NewProject()
	p.Write("db.yaml", publishingCommand("one", publishIn(ns.System)))
	p.Write("web.yaml", harness.Manifest("Command", "web", "command: [cue, count, web]", "dependsOn: [db]"))
	p.Commit("Add db")

	refused := p.JSON(3, "reconcile").WantStates("db=current", "web=current")
	refused.WantFinding("NYL-PUBLISH-FAILED", "forbidden")
	p.JSON(2, "status", "--detailed-exitcode").WantFinding("NYL-PUBLISH-FAILED", "forbidden")

	allowPublishing(t, ns)
	p.JSON(0, strings.Fields(refused.Units["db"].Next)[1:]...).WantExecuted()
	wantSecretData(t, ns.System, map[string]string{"host": "one"})
	if p.Runs("db") != 1 {
		t.Errorf("the unit ran again: %v", p.Journal())
	}

	cluster.Kubectl(t, "label", "secret", "database", "--namespace="+ns.System, "team=shop")
	p.Write("db.yaml", publishingCommand("two", publishIn(ns.System)))
	p.Commit("Move db")
	p.JSON(0, "reconcile").WantExecuted("db")
	wantSecretData(t, ns.System, map[string]string{"host": "two"})
	if found := cluster.Kubectl(t, "get", "secrets", "--namespace="+ns.System, "--output=name", "--selector=team=shop,app.kubernetes.io/managed-by=nyl"); found != "secret/database" {
		t.Errorf("with both labels: %q", found)
	}

	cluster.Kubectl(t, "delete", "secret", "database", "--namespace="+ns.System)
	p.JSON(0, "reconcile", "--refresh").WantExecuted()
	wantSecretData(t, ns.System, map[string]string{"host": "two"})

	// A run with nothing to do needs no cluster.
	p.Unsetenv("KUBECONFIG")
	p.JSON(0, "reconcile").WantExecuted()
}

func TestAForeignSecretIsLeftAlone(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	allowPublishing(t, ns)
	theirs := map[string]string{"host": "theirs"}
	create := func() {
		cluster.Kubectl(t, "create", "secret", "generic", "database", "--namespace="+ns.System, "--from-literal=host=theirs")
	}
	remove := func() { cluster.Kubectl(t, "delete", "secret", "database", "--namespace="+ns.System) }
	p := ns.NewProject()
	p.Write("db.yaml", publishingCommand("ours", publishIn(ns.System)))
	p.Commit("Add db")

	create()
	p.JSON(3, "reconcile").WantFinding("NYL-PUBLISH-FOREIGN", "nyl did not make it")
	wantSecretData(t, ns.System, theirs)

	remove()
	p.JSON(0, "reconcile")
	p.Write("rival.yaml", strings.Replace(publishingCommand("rival", publishIn(ns.System)), `"db"`, `"rival"`, 1))
	p.Commit("Add a unit with the same Secret")
	p.JSON(3, "reconcile").WantFinding("NYL-PUBLISH-FOREIGN", "belongs to main/default/db")
	wantSecretData(t, ns.System, map[string]string{"host": "ours"})

	remove()
	create()
	p.JSON(0, "teardown", "--all", "--yes")
	wantSecretData(t, ns.System, theirs)
}

func TestASecretFollowsItsManifest(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	allowPublishing(t, ns)
	allowPublishingIn(t, ns, ns.Name)
	p, ours := ns.NewProject(), map[string]string{"host": "ours"}
	declare := func(name string, fields ...string) {
		p.Write("db.yaml", strings.Replace(publishingCommand("ours", fields...), `"db"`, name, 1))
		p.Commit("Edit db")
	}
	declare("db")
	p.JSON(0, "reconcile")
	declare("db", publishIn(ns.System))
	p.JSON(2, "plan", "--detailed-exitcode").WantFinding("NYL-PUBLISH-PENDING", "database")
	wantSecretData(t, ns.System, nil)
	p.JSON(0, "reconcile").WantExecuted()

	declare("db", publishIn("typo"))
	p.JSON(3, "reconcile").WantFinding("NYL-PUBLISH-FAILED", "typo")
	wantSecretData(t, ns.System, ours)

	declare("db", publishIn(ns.Name))
	p.JSON(0, "reconcile").WantExecuted()
	wantSecretData(t, ns.System, nil)
	wantSecretData(t, ns.Name, ours)

	declare("renamed", publishIn(ns.Name))
	p.JSON(0, "state", "mv", "db", "renamed")
	p.JSON(0, "reconcile")
	declare("renamed")
	p.JSON(0, "reconcile").WantExecuted()
	wantSecretData(t, ns.Name, nil)
}

func TestATeardownWaitsForTheSecretsCluster(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	allowPublishing(t, ns)
	p := ns.NewProject()
	p.Write("db.yaml", publishingCommand("ours", publishIn(ns.System)))
	p.Commit("Add db")
	p.JSON(0, "reconcile")

	p.Unsetenv("KUBECONFIG")
	p.JSON(3, "teardown", "--all", "--yes").WantFinding("NYL-PUBLISH-FAILED", "no cluster")

	// With no authority and no such Secret, the cluster is another as far as nyl can tell.
	cluster.Kubectl(t, "delete", "secret", "database", "--namespace="+ns.System)
	other := filepath.Join(t.TempDir(), "kubeconfig")
	content, err := os.ReadFile(ns.Kubeconfig)
	if err == nil {
		err = os.WriteFile(other, []byte(strings.Replace(string(content), "certificate-authority:", "insecure-skip-tls-verify: true, unused:", 1)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	p.Setenv("KUBECONFIG=" + other)
	p.JSON(3, "teardown", "--all", "--yes").WantFinding("NYL-PUBLISH-CLUSTER", "nyl recover")
	if p.Runs("down") > 0 {
		t.Fatal("the unit was torn down, and its Secret forgotten")
	}

	p.JSON(0, "recover", "-u", "db", "--retry", "--reason", "that cluster is gone")
	p.JSON(0, "teardown", "--all", "--yes").WantStates("db=removed")
}

func TestARepairBySyncPublishesItsOutputs(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	allowPublishing(t, ns)
	p := ns.NewProject()
	p.Write("db.yaml", harness.Manifest("Command", "db",
		`command: [sh, -c, 'h=old; cue fail-if drift || h=new; cue lower drift outputs "{\"host\": \"$h\"}"']`, "verify: [cue, drift-if, drift]",
		"sync: {period: 1ms, policy: apply}", "outputs: {host: {type: string}}", publishIn(ns.System)))
	p.Commit("Add db")
	p.JSON(0, "reconcile")
	wantSecretData(t, ns.System, map[string]string{"host": "old"})

	p.Raise("drift")
	p.JSON(0, "sync").WantExecuted("db")
	wantSecretData(t, ns.System, map[string]string{"host": "new"})
}
