//go:build kubernetes

package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/cluster"
	"nyl/test/harness"
)

// onlyInAPod is a shell command that fails elsewhere.
const onlyInAPod = "test -S /.nyl/tmp/keeper.sock"

// podProject is a project whose Runner, named cluster, has a namespace of its own.
type podProject struct {
	*harness.Project
	t       *testing.T
	ns      *cluster.Namespace
	backend *testenv.StateServer
}

func newPodProject(t *testing.T, runnerFields ...string) podProject {
	ns := cluster.NewNamespace(t)
	p := podProject{Project: ns.NewProject(), t: t, ns: ns, backend: testenv.StartStateServer(t)}
	p.Write("runner.yaml", ns.Runner("cluster", ns.Worker(p.Project), runnerFields...))
	return p
}

// addUnit writes a module on the http backend, and its manifest.
func (p podProject) addUnit(tool harness.Tool, name, module string, fields ...string) {
	p.WriteModule(name, module)
	p.Write(name+"/backend.tf", "terraform {\n  backend \"http\" {}\n}\n")
	p.Write(name+".yaml", harness.Manifest(tool.Kind, name, append([]string{"source: {path: " + name + "}", "backend: " + p.backend.Backend(name)}, fields...)...))
}

// pod returns the one pod that there is.
func (p podProject) pod() string {
	p.t.Helper()
	pods := p.ns.Names("pods")
	if len(pods) != 1 {
		p.t.Fatalf("the pods are %v", pods)
	}
	return pods[0]
}

// wantNothingLeft gives the cluster the time to remove the pods of deleted Jobs.
func (p podProject) wantNothingLeft() {
	p.t.Helper()
	if left := p.ns.Names("jobs,secrets"); len(left) > 0 {
		p.t.Fatalf("nyl left %v", left)
	}
	harness.WaitFor(p.t, "the pods to go", func() bool { return len(p.ns.Names("pods")) == 0 })
}

func wantNone(t *testing.T, where, text string, canaries ...string) {
	t.Helper()
	for _, canary := range canaries {
		if strings.Contains(text, canary) {
			t.Errorf("%q is in %s", canary, where)
		}
	}
}

const databaseModule = `
variable "network" { type = string }
resource "random_id" "suffix" { byte_length = 4 }
resource "terraform_data" "a" {
  input = [var.network, abspath(path.module)]
  provisioner "local-exec" { command = "echo $TOKEN $(cat ../private.txt | wc -c) $POD_ONLY:$RUNNER_ONLY; cue count database wait searched" }
}
output "password" {
  value     = upper("canary-in-an-output")
  sensitive = true
}
# canary-in-the-source`

func TestAMixedGraphIsAppliedWithTheDigestsOfALocalPlanAndLeaksNothing(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := newPodProject(t)
		pod := p.ns.Worker(p.Project)
		pod.Containers[0].Env = append(pod.Containers[0].Env, cluster.Variable{Name: "POD_ONLY", Value: "of-the-pod"})
		p.Write("runner.yaml", p.ns.Runner("cluster", pod))
		p.Unsetenv("NYL_RUN_DIR")
		p.Setenv("RUNNER_ONLY=canary-of-the-runner")
		p.Write("nyl.toml", fmt.Sprintf("[project]\nrunDir = %q\n[secrets]\nprovider = 'command'\ncommand = ['printf', 'canary-%%s']\n", testenv.TempDir(t)))
		p.Write(".gitignore", "private.txt\n")
		p.Write("private.txt", "canary-in-a-file")
		p.Write("environment.yaml", "apiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: prod}\nspec: {runner: cluster}\n")
		p.Write("network.yaml", harness.Manifest("Command", "network", "runner: local", `command: [cue, outputs, '{"id": "n-1"}']`, "outputs: {id: {type: string}}"))
		p.addUnit(tool, "database", databaseModule,
			"variables: {network: {fromUnit: {unit: network, output: id}}}", "outputs: {password: {type: string, sensitive: true}}",
			"approval: {mode: manual, bind: plan, requireDigest: true}", "externalFiles: [private.txt]",
			"env: {secrets: {TOKEN: secret}, passthrough: [POD_ONLY, RUNNER_ONLY]}",
			"hooks: {beforeApply: [[cue, count, hook]]}", "checks: [{name: gate, command: [cue, count, check]}]")
		testenv.LockProviders(t, tool.Program, filepath.Join(p.Dir, "database"))
		p.Write("app.yaml", harness.Manifest("Command", "app", `command: [sh, -c, 'cat $NYL_INPUTS; grep -q -i canary-in-an-output $NYL_INPUTS && cue count app']`,
			"values: {password: {fromUnit: {unit: database, output: password}}}"))
		p.Commit("Add the units")
		p.JSON(0, "reconcile", "-u", "network")

		local := p.Run("plan", "-u", "database", "--runner", "local", "-o", "json").Report().Units["database"]
		run := p.Start("reconcile", "--approve", "database="+local.ChangeDigest, "-o", "json")
		run.WaitFor("the apply", func() bool { return p.Runs("database") == 1 })
		secrets := []string{"canary-secret", "canary-in-a-file", "CANARY-IN-AN-OUTPUT", "canary-of-the-runner"}
		seen := cluster.Objects(t, p.ns.Name) + cluster.NodeLogs(t)
		p.Raise("searched")
		report := run.Wait().Want(0).Report().WantExecuted("database", "app")
		wantNone(t, "the cluster", seen+cluster.Objects(t, p.ns.Name)+cluster.NodeLogs(t), append(secrets, "canary-in-the-source")...)
		wantNone(t, "nyl's output", report.Result.String(), secrets...)
		if got := report.Units["database"].ChangeDigest; got != local.ChangeDigest || local.Changes.Create != 2 {
			t.Errorf("applied %s, and the local plan was %+v", got, local)
		}
		if journal := strings.Join(p.Journal(), " "); journal != "check check hook database app" || !strings.Contains(report.Result.Stderr, " 16 of-the-pod:\n") {
			t.Errorf("the journal is %q after %s", journal, report.Result)
		}
		p.wantNothingLeft()
	})
}

func TestEveryCommandRunsInPods(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := newPodProject(t)
		inPod := "hooks: {beforePlan: [[sh, -c, '" + onlyInAPod + " && cue count pod']]}"
		p.addUnit(tool, "a", `resource "terraform_data" "a" {}`, "runner: cluster", "approval: manual", "sync: {period: 1ms}", inPod)
		p.Commit("Add a")
		if planned := p.Run("plan", "-o", "json").Report().Units["a"]; planned.Changes.Create != 1 {
			t.Fatalf("the plan is %+v", planned)
		}
		terminal := p.StartOnTerminal("reconcile")
		terminal.WaitForText("[y/N]")
		terminal.Type("y\n")
		terminal.Wait().Want(0)
		p.JSON(0, "verify")
		p.JSON(0, "sync")
		p.Clone().JSON(0, "adopt").WantStates("a=current")
		must(t, os.Remove(filepath.Join(p.Dir, "a.yaml")))
		// The teardown has the recorded tree, and its check needs today's.
		p.Write("check.sh", onlyInAPod+" && cue count check\n")
		p.Write("environment.yaml", environment("default", "checks: [{name: gate, command: [sh, check.sh]}]"))
		p.Commit("Remove a")
		p.JSON(0, "teardown", "-u", "a", "--approve", "a", "--yes").WantExecuted("a")
		if p.Runs("pod") != 6 || p.Runs("check") != 1 || strings.Contains(string(p.backend.State("a")), "terraform_data") {
			t.Errorf("pods ran %v, and left the state %s", p.Journal(), p.backend.State("a"))
		}
		p.wantNothingLeft()
	})
}

func TestOneSignalInterruptsTheToolInThePodAndTheSecondKillsIt(t *testing.T) {
	t.Parallel()
	p := newPodProject(t)
	p.Write("a.yaml", harness.Manifest("Command", "a", "runner: cluster", `command: [sh, -c, 'trap "cue count interrupted" INT; cue count a; while :; do sleep .1; done']`))
	p.Commit("Add a")
	run := p.Start("reconcile", "-o", "json")
	run.WaitFor("the command", func() bool { return p.Runs("a") == 1 })
	run.Signal(syscall.SIGINT)
	run.WaitFor("the interrupt", func() bool { return p.Runs("interrupted") == 1 })
	run.Signal(syscall.SIGINT)
	run.Wait().Report().WantStates("a=uncertain").WantFinding("NYL-INTERRUPTED")
	p.wantNothingLeft()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
