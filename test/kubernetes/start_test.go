//go:build kubernetes

package kubernetes

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/cluster"
	"nyl/test/harness"
)

// revoke takes one rule out of a Role of the example.
func (p podProject) revoke(role, resource string) {
	rules := strings.Fields(p.ns.Kubectl("get", "role", role, "--output=jsonpath={.rules[*].resources[0]}"))
	for i, ruled := range rules {
		if ruled == resource {
			p.ns.Kubectl("patch", "role", role, "--type=json", fmt.Sprintf(`--patch=[{"op": "remove", "path": "/rules/%d"}]`, i))
		}
	}
}

func anotherNyl(t *testing.T) string {
	program := filepath.Join(testenv.TempDir(t), "nyl")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w -X main.version=0.0.1", "-o", program, "./cmd/nyl")
	build.Dir = testenv.Root(t)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program
}

func TestAPodThatCannotStartFailsItsUnitWithTheClustersReason(t *testing.T) {
	t.Parallel()
	const start, refused = "NYL-RUNNER-POD-START", "NYL-RUNNER-CLUSTER"
	for name, c := range map[string]struct {
		spoil      func(podProject, *cluster.PodSpec)
		waits      bool
		code, text string
	}{
		"no node": {func(_ podProject, pod *cluster.PodSpec) { pod.NodeSelector = map[string]string{"gpu": "yes"} },
			true, start, "didn't match Pod's node affinity/selector"},
		"no image": {func(_ podProject, pod *cluster.PodSpec) {
			pod.Containers[0].Image, pod.Containers[0].ImagePullPolicy = cluster.APIHost+":"+cluster.APIPort+"/nyl:1", "Always" // no registry
		}, true, start, "ErrImagePull"},
		"quota": {func(p podProject, _ *cluster.PodSpec) {
			p.ns.Kubectl("create", "quota", "none", "--hard=pods=0")
			p.ns.Kubectl("wait", "quota/none", "--for=jsonpath={.status.used.pods}=0")
		}, true, start, "exceeded quota: none"},
		"no account":       {func(_ podProject, pod *cluster.PodSpec) { pod.ServiceAccountName = "nobody" }, false, start, `serviceaccount "nobody" not found`},
		"invalid template": {func(_ podProject, pod *cluster.PodSpec) { pod.Containers[0].ImagePullPolicy = "Often" }, false, refused, `Unsupported value: "Often"`},
		"no right to Jobs": {func(p podProject, _ *cluster.PodSpec) { p.revoke("nyl-runner", "jobs") }, false, refused, `cannot delete resource "jobs"`},
		"no right to exec": {func(p podProject, _ *cluster.PodSpec) { p.revoke("nyl-runner", "pods/exec") }, false, refused, `resource "pods/exec"`},
		"no right to store the outcome": {func(p podProject, _ *cluster.PodSpec) { p.revoke("nyl-worker", "secrets") },
			false, refused, `cannot create resource "secrets"`},
		"no nyl": {func(_ podProject, pod *cluster.PodSpec) { pod.Containers[0].Image = cluster.PauseImage }, false, start, "executable file not found"},
		"no tool": {func(_ podProject, pod *cluster.PodSpec) {
			pod.Containers[0].Env = append(pod.Containers[0].Env, cluster.Variable{Name: "PATH", Value: "/bin"})
		}, false, "NYL-TOFU-TOOL-MISSING", "in the pod"},
		"another nyl": {func(p podProject, pod *cluster.PodSpec) { pod.Mount(anotherNyl(p.t), "/bin/nyl") }, false, start, "the pod has nyl 0.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPodProject(t)
			pod := p.ns.Worker(p.Project)
			c.spoil(p, &pod)
			p.addUnit(harness.OpenTofu, "a", blockedModule, "runner: cluster")
			// A cause that may pass is waited out. How soon the cluster names it depends on the machine.
			for timeout := 4; ; timeout *= 2 {
				var fields []string
				if c.waits {
					fields = append(fields, fmt.Sprintf("startTimeout: %ds", timeout))
				}
				p.Write("runner.yaml", p.ns.Runner("cluster", pod, fields...))
				p.Commit("Add a")
				report := p.JSON(3, "reconcile").WantStates("a=failed").WantExecuted()
				p.wantNothingLeft()
				if _, err := report.Find(c.code, c.text); err != nil && c.waits && timeout < 60 {
					continue
				}
				if report.WantFinding(c.code, c.text).Hint == "" || p.backend.Writes() > 0 {
					t.Errorf("after %d writes to the backend: %s", p.backend.Writes(), report.Result)
				}
				return
			}
		})
	}
}
