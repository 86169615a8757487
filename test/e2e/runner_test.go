package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"nyl/test/harness"
)

// The tests on real pods are in test/kubernetes.
const runnerManifest = `
apiVersion: gitops.nyl/v1
kind: Runner
metadata: {name: cluster}
spec: {kubernetes: {podTemplate: {spec: {containers: [{name: worker, image: nyl}]}}}}
`

func TestAUnitOfAClusterNeedsItOnlyToRunThere(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("units.yaml", runnerManifest+harness.Manifest("Command", "a", "runner: cluster", "command: [cue, count, a]", "approval: manual"))
	p.Commit("Add a")
	p.JSON(1, "reconcile").WantFinding("NYL-RUNNER-CLUSTER", "no kubeconfig", "--runner local")
	p.JSON(1, "reconcile", "--runner", "clutser").WantFinding("NYL-USAGE", `"cluster"`)
	if next := p.JSON(2, "reconcile", "--runner", "local").Next; !strings.Contains(next, "--runner local") {
		t.Errorf("the next command is %s", next)
	}
	p.JSON(0, "reconcile", "--runner", "local", "--approve", "a").WantExecuted("a")
	p.JSON(0, "reconcile").WantExecuted()

	p.Replace("units.yaml", "runner: cluster", "runner: local")
	p.Commit("Move a")
	p.JSON(0, "reconcile").WantExecuted()
}

func TestAStateThatWouldGoWithItsPodIsRefused(t *testing.T) {
	t.Parallel()
	var writes atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			writes.Add(1)
		}
		fmt.Fprint(w, "{}")
	}))
	defer api.Close()
	p := harness.NewProject(t)
	p.Write("kubeconfig", fmt.Sprintf(`{"clusters": [{"name": "c", "cluster": {"server": %q}}], "contexts": [{"name": "c", "context": {"cluster": "c"}}], "current-context": "c"}`, api.URL))
	p.Setenv("KUBECONFIG=" + filepath.Join(p.Dir, "kubeconfig"))
	p.WriteModule("a", "")
	p.Write("units.yaml", runnerManifest+harness.OpenTofu.Unit("a", "runner: cluster"))
	p.Commit("Add a")
	p.JSON(1, "reconcile").WantFinding("NYL-RUNNER-UNFIT", "project.stateDir")

	p.Replace("units.yaml", "{{ project.stateDir }}", "/var/lib/states")
	p.Commit("Move the state")
	p.JSON(3, "reconcile").WantFinding("NYL-RUNNER-UNFIT", "/var/lib/states/default-a.tfstate", "lost with the pod")
	if writes.Load() > 0 {
		t.Error("a Job was created")
	}
}
