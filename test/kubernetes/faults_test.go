//go:build kubernetes

package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"nyl/internal/testenv"
	"nyl/test/cluster"
	"nyl/test/harness"
)

// blockedModule stops in the middle of its apply, until the flag go is raised.
const blockedModule = `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "cue count create wait go" }
}`

// share commits the project with its state on a Git server, and returns what makes fresh clones of it.
func (p podProject) share(config string) (clone func() *harness.Project) {
	server := testenv.StartGitServer(p.t)
	server.Authorize(p.Repo, testenv.GitWriter)
	p.Git("remote", "add", "origin", server.URL)
	p.Write("nyl.toml", "[state]\nrepository = 'origin'\n"+config)
	p.Commit("Add the units")
	p.Git("push", "--quiet", "origin", "HEAD")
	p.Run("state", "init").Want(0)
	return func() *harness.Project { return p.In(server.Clone()) }
}

// killDuringApply kills a reconcile once its tool is at work, and frees its lease.
func (p podProject) killDuringApply() {
	p.t.Helper()
	run := p.Start("reconcile")
	run.WaitFor("the apply", func() bool { return p.Runs("create") == 1 })
	run.SignalGroup(syscall.SIGKILL)
	run.Wait()
	p.Run("lease", "break", "--reason", "the runner is gone").Want(0)
}

// It is not parallel with the other tests, since it restarts the kubelet.
func TestDroppedConnectionsInterruptNothing(t *testing.T) {
	const stages, lines = 4, 500
	var projects []podProject
	var networks []*faultyNetwork
	var runs []*harness.Process
	for _, tool := range testenv.OneOrAll(t, harness.Tools) {
		p := newPodProject(t)
		script := fmt.Sprintf("for s in $(seq %d); do seq $((s*1000)) $((s*1000+%d)) | sed s/^/line-/; cue wait go-$s; done", stages, lines-1)
		p.addUnit(tool, "a", `resource "terraform_data" "a" {
		  provisioner "local-exec" { command = "cue count create; `+script+`" }
		}`, "runner: cluster")
		p.Commit("Add a")
		networks = append(networks, startFaultyNetwork(p))
		projects, runs = append(projects, p), append(runs, p.Start("reconcile", "-o", "json"))
	}
	everywhere := func(fault func(*faultyNetwork)) func() {
		return func() {
			for _, network := range networks {
				fault(network)
			}
		}
	}
	cut := everywhere((*faultyNetwork).cut)
	for i, fault := range []func(){cut, everywhere((*faultyNetwork).freeze), func() { cluster.RestartKubelet(t) }, cut} {
		last := fmt.Sprintf("line-%d\n", (i+1)*1000+lines-1)
		for _, run := range runs {
			run.WaitFor(last, func() bool { return strings.Contains(run.Stderr(), last) })
		}
		fault()
		for _, p := range projects {
			p.Raise(fmt.Sprint("go-", i+1))
		}
	}
	var want []string
	for i := range stages * lines {
		want = append(want, fmt.Sprint("line-", (i/lines+1)*1000+i%lines))
	}
	for i, p := range projects {
		result := runs[i].Wait().Want(0).Report().WantStates("a=current").Result
		if got := regexp.MustCompile(`line-\d+`).FindAllString(result.Stderr, -1); !slices.Equal(got, want) || p.Runs("create") != 1 {
			t.Errorf("%d applies gave %d lines, and not each once and in order: %s", p.Runs("create"), len(got), result)
		}
		p.wantNothingLeft()
	}
}

func TestAFreshCloneWaitsForTheApplyOfAKilledRunnerAndRecordsIt(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := newPodProject(t)
		p.addUnit(tool, "a", blockedModule, "runner: cluster")
		clone := p.share("")
		p.killDuringApply()

		blind := clone()
		blind.Unsetenv("KUBECONFIG")
		blind.JSON(1, "reconcile", "--runner", "local").WantFinding("NYL-RUNNER-UNCOLLECTED", p.ns.Name, "nyl recover")

		next := clone().Start("reconcile", "--runner", "local", "-o", "json")
		next.WaitFor("its wait", func() bool { return strings.Contains(next.Stderr(), "waiting for the Job") })
		p.Raise("go")
		next.Wait().Want(0).Report().WantStates("a=current").WantExecuted()
		if p.Runs("create") != 1 || p.backend.Locked("a") {
			t.Errorf("the journal is %v", p.Journal())
		}
		p.wantNothingLeft()
	})
}

func TestTheRefusedStateOfAnEvictedPodIsRescuedByAFreshClone(t *testing.T) {
	t.Parallel()
	const canary = "ONLY-IN-THE-STATE"
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := newPodProject(t)
		p.Write("a/bulk", strings.Repeat("0123456789", 115_000))
		p.addUnit(tool, "a", `resource "terraform_data" "large" { input = sensitive([upper("only-in-the-state"), file("bulk")]) }
		resource "terraform_data" "a" {
		  depends_on = [terraform_data.large]
		  provisioner "local-exec" { command = "cue count create wait go" }
		}`, "runner: cluster")
		identity, err := age.GenerateX25519Identity()
		must(t, err)
		sealed, config := tool == harness.Terraform, ""
		if sealed {
			config = fmt.Sprintf("[rescue]\nage_recipients = [%q]\n", identity.Recipient())
		}
		clone := p.share(config)
		p.killDuringApply()
		p.backend.RejectWrites(true)
		cluster.Evict(t, p.ns.Name, p.pod())
		harness.WaitFor(t, "the pod to go", func() bool { return len(p.ns.Names("pods")) == 0 })
		if secrets := p.ns.Names("secrets"); len(secrets) != 3 || strings.Contains(cluster.Objects(t, p.ns.Name), canary) == sealed {
			t.Fatalf("the state, sealed: %t, is not as it should be in %v", sealed, secrets)
		}
		wantNone(t, "the node's logs", cluster.NodeLogs(t), canary)

		fresh := clone()
		fresh.Run("reconcile", "-o", "json").Report().WantStates("a=held").WantExecuted().WantFinding("NYL-STATE-RESCUED")
		p.wantNothingLeft()
		files, err := filepath.Glob(filepath.Join(fresh.Dir, ".git/nyl/rescued/main/default/*.tfstate"))
		must(t, err)
		var state string
		if key := filepath.Join(t.TempDir(), "key"); sealed {
			must(t, os.WriteFile(key, []byte(identity.String()), 0o600))
			state = clone().Run("state", "rescue", "-u", "a", "--identity", key).Want(0).Stdout
		} else if len(files) == 1 {
			state = fresh.Read(strings.TrimPrefix(files[0], fresh.Dir))
		}
		if !strings.Contains(state, canary) || len(state) < 2_300_000 || !strings.HasSuffix(strings.TrimSpace(state), "}") {
			t.Errorf("the rescued state has %d bytes; the files are %v", len(state), files)
		}
	})
}

func TestAKilledRunnerAndContainerLeaveTheUnitUncertainAndLocked(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := newPodProject(t)
		p.addUnit(tool, "a", blockedModule, "runner: cluster")
		clone := p.share("")
		p.killDuringApply()
		cluster.KillContainer(t, p.ns.Name, p.pod())

		fresh := clone()
		fresh.Run("status", "-o", "json").Report().WantStates("a=uncertain")
		fresh.Run("reconcile", "-o", "json").Report().WantExecuted().WantFinding("NYL-TOFU-STATE-LOCKED")
		fresh.Run("status", "-o", "json").Report().WantStates("a=uncertain")
		if p.Runs("create") != 1 || !p.backend.Locked("a") {
			t.Errorf("the journal is %v", p.Journal())
		}
		p.wantNothingLeft()
	})
}

func (p podProject) startCommand() *harness.Process {
	p.t.Helper()
	p.Write("a.yaml", harness.Manifest("Command", "a", "runner: cluster", "command: [cue, count, create, wait, go]"))
	p.Commit("Add a")
	run := p.Start("reconcile", "-o", "json")
	run.WaitFor("the command", func() bool { return p.Runs("create") == 1 })
	return run
}

func TestALiveRunnerSaysWhatBecameOfItsPod(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault       func(t testing.TB, namespace, pod string)
		state, text string
	}{
		"evicted": {cluster.Evict, "a=failed", "the cluster stopped the pod"},
		"killed":  {cluster.KillContainer, "a=uncertain", "status 137"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPodProject(t)
			run := p.startCommand()
			c.fault(t, p.ns.Name, p.pod())
			run.Wait().Report().WantStates(c.state).WantFinding("NYL-RUNNER-POD-ENDED", c.text)
			p.wantNothingLeft()
		})
	}
}

func TestWithNoConnectionTheToolIsInterruptedAndTheNextRunCollects(t *testing.T) {
	t.Parallel()
	p := newPodProject(t, "reconnectTimeout: 8s")
	network := startFaultyNetwork(p)
	run := p.startCommand()
	network.down.Store(true)
	run.Wait().Report().WantStates("a=uncertain").WantFinding("NYL-RUNNER-CLUSTER", "is not known")

	network.down.Store(false)
	p.Run("reconcile", "-o", "json").Report().WantStates("a=failed").WantExecuted().WantFinding("NYL-INTERRUPTED")
	p.wantNothingLeft()
}

func TestRecoverGivesUpAJobThatIsOutOfReachAndASweepRemovesIt(t *testing.T) {
	t.Parallel()
	p := newPodProject(t)
	run := p.startCommand()
	run.SignalGroup(syscall.SIGKILL)
	run.Wait()
	p.Unsetenv("KUBECONFIG")
	p.JSON(1, "reconcile").WantFinding("NYL-RUNNER-UNCOLLECTED", "nyl recover -u a --retry --reason 'its cluster is gone'")
	p.JSON(0, "recover", "-u", "a", "--retry", "--reason", "its cluster is gone").WantFinding("NYL-RUNNER-UNCOLLECTED", "gives up")

	p.Setenv("KUBECONFIG=" + p.ns.Kubeconfig)
	next := p.Start("reconcile", "-o", "json")
	next.WaitFor("the second run", func() bool { return p.Runs("create") == 2 })
	p.Raise("go")
	next.Wait().Want(0).Report().WantStates("a=current")
	p.wantNothingLeft()
}
