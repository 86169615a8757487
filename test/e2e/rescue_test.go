package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"filippo.io/age"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// countedResource has a value, stateCanary, that stands nowhere but in its state.
const (
	countedResource = `
resource "terraform_data" "a" {
  input = sensitive(upper("only-in-the-state"))
  provisioner "local-exec" { command = "cue count create" }
}`
	stateCanary = "ONLY-IN-THE-STATE"
)

// watchedBackend is a state server that can stall requests, and remembers every state that it was sent.
type watchedBackend struct {
	*testenv.StateServer
	front string

	mu      sync.Mutex
	sent    [][]byte
	method  string
	release chan struct{}
	stalled atomic.Bool
}

func startWatchedBackend(t *testing.T) *watchedBackend {
	t.Helper()
	b := &watchedBackend{StateServer: testenv.StartStateServer(t)}
	behind, err := url.Parse(b.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.admit(r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { b.flow(); front.Close() })
	b.front = front.URL
	return b
}

// admit reports whether the client is still there when its request may go on.
func (b *watchedBackend) admit(r *http.Request) bool {
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	b.mu.Lock()
	method, release := b.method, b.release
	if r.Method == http.MethodPost && err == nil {
		b.sent = append(b.sent, body)
	}
	b.mu.Unlock()
	if r.Method == method {
		b.stalled.Store(true)
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}
	return err == nil && r.Context().Err() == nil
}

// stall keeps a method's requests waiting until flow. The function reports whether one has come.
func (b *watchedBackend) stall(method string) func() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.method, b.release = method, make(chan struct{})
	return b.stalled.Load
}

func (b *watchedBackend) flow() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.method != "" {
		close(b.release)
	}
	b.method = ""
}

func (b *watchedBackend) states() [][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.sent)
}

// declare writes the unit db, with its module, whose state is in this backend.
func (b *watchedBackend) declare(p *harness.Project, tool harness.Tool, module string, fields ...string) {
	const name = "db"
	p.WriteModule(name, module)
	p.Write(name+"/backend.tf", "terraform {\n  backend \"http\" {}\n}\n")
	settings := strings.ReplaceAll(b.Backend(name), b.URL, b.front)
	p.Write(name+".yaml", harness.Manifest(tool.Kind, name, append(fields, "source: {path: "+name+"}", "backend: "+settings)...))
}

// refusingProject has a unit whose backend takes no write, and a consumer.
func refusingProject(t *testing.T, tool harness.Tool, module string) (*harness.Project, *watchedBackend) {
	t.Helper()
	p, backend := harness.NewProject(t), startWatchedBackend(t)
	backend.declare(p, tool, module)
	p.Write("app.yaml", shellUnit("app", "cue count app", "dependsOn: [db]"))
	p.Commit("Add the units")
	backend.RejectWrites(true)
	return p, backend
}

// pasteRescueHint runs, in a shell, the commands that a report gives for pushing a rescued state back.
func pasteRescueHint(t *testing.T, p *harness.Project, report harness.Report, keyFile string) {
	t.Helper()
	_, script, _ := strings.Cut(report.WantFinding("NYL-STATE-RESCUED").Hint, "\n")
	shell := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(script, "KEY_FILE", keyFile))
	shell.Dir, shell.Env = p.Dir, p.Environ()
	if output, err := shell.CombinedOutput(); err != nil || bytes.Contains(output, []byte(stateCanary)) {
		t.Fatalf("%s\n%v\n%s", script, err, output)
	}
}

// wantPushedBack follows the printed commands, and checks that the graph then converges.
func wantPushedBack(t *testing.T, p *harness.Project, backend *watchedBackend, held harness.Report, keyFile string) {
	t.Helper()
	backend.RejectWrites(false)
	pasteRescueHint(t, p, held, keyFile)
	if state := backend.State("db"); !json.Valid(state) || !bytes.Contains(state, []byte(stateCanary)) {
		t.Fatalf("the backend holds %q", state)
	}
	db := p.JSON(2, "reconcile").WantStates("db=awaiting-approval").Units["db"]
	p.JSON(0, "reconcile", "--approve", "db="+db.ChangeDigest).WantStates("db=current", "app=current")
	wantRunCounts(t, p, map[string]int{"create": 1})
}

// wantNoClearState looks for the state in every object of a repository, and in what runs printed.
func wantNoClearState(t *testing.T, repo *testenv.Repo, results ...harness.Result) {
	t.Helper()
	if strings.Contains(repo.Git("cat-file", "--batch-all-objects", "--batch"), stateCanary) {
		t.Error("the state is in Git in clear")
	}
	for _, result := range results {
		if strings.Contains(result.String(), stateCanary) {
			t.Errorf("the state is shown by %s", result)
		}
	}
}

var stateFilePath = regexp.MustCompile(`/[^\s"\\` + "`" + `]+\.tfstate`)

func TestRefusedStateIsRescued(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p, backend := refusingProject(t, tool, countedResource)
		failed := p.JSON(3, "reconcile").WantStates("db=held", "app=blocked")
		wantNoClearState(t, p.Repo, failed.Result)
		for _, file := range stateFilePath.FindAllString(failed.Result.Stdout, -1) {
			if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("the report names %s, which is no private file: %v", file, err)
			}
		}

		backend.RejectWrites(false)
		p.JSON(2, "reconcile").WantStates("db=held").WantExecuted().WantFinding("NYL-STATE-RESCUED")
		wantPushedBack(t, p, backend, failed, "")
	})
}

func TestRefusedStateIsRescuedAfterNylWasKilled(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p, backend := refusingProject(t, tool, countedResource+`
			resource "terraform_data" "slow" {
			  depends_on = [terraform_data.a]
			  provisioner "local-exec" { command = "cue count slow wait go" }
			}`)
		run := startUntil(p, "slow")
		run.Signal(syscall.SIGKILL)
		run.Wait()

		held := p.JSON(2, "reconcile").WantStates("db=held", "app=blocked").WantExecuted()
		wantNoClearState(t, p.Repo, held.Result)
		p.Raise("go")
		wantPushedBack(t, p, backend, held, "")
	})
}

// stuckInUnlock starts a reconcile whose tool has written errored.tfstate, and not yet ended.
func stuckInUnlock(t *testing.T, tool harness.Tool) (*harness.Project, *watchedBackend, *harness.Process) {
	t.Helper()
	p, backend := refusingProject(t, tool, strings.Replace(countedResource, "count create", "count create wait go", 1))
	run := startUntil(p, "create")
	stalled := backend.stall("UNLOCK")
	p.Raise("go")
	run.WaitFor("the tool to unlock", stalled)
	return p, backend, run
}

func TestRefusedStateIsRescuedFromAKilledWorker(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p, backend, run := stuckInUnlock(t, harness.OpenTofu)
	_ = syscall.Kill(onlyWorkerOf(t, run), syscall.SIGKILL)
	held := run.Wait().Want(4).Report().WantStates("db=held")
	backend.flow()
	backend.Unlock("db")
	wantPushedBack(t, p, backend, held, "")
}

func TestRefusedStateIsRescuedAfterAllWereKilled(t *testing.T) {
	t.Parallel()
	p, backend, run := stuckInUnlock(t, harness.Terraform)
	workers := killWithWorkers(t, run)
	backend.flow()
	backend.Unlock("db")
	// A plan takes the checkout in which the state lies.
	p.Run("plan")
	p.JSON(2, "reconcile").WantStates("db=held").WantFinding("NYL-STATE-RESCUED", "state push")
	wantNothingLeft(t, p, workers...)
}

func TestUnpushedRescueCreatesNothingUnreviewed(t *testing.T) {
	t.Parallel()
	p, backend := refusingProject(t, harness.OpenTofu, countedResource)
	p.JSON(3, "reconcile")
	backend.RejectWrites(false)
	p.JSON(0, "resume", "-u", "db").WantFinding("NYL-STATE-RESCUED")
	p.JSON(2, "reconcile", "--approve", "db").WantStates("db=awaiting-approval").WantExecuted()
}

func newAgeKey(t *testing.T) (recipient, file string) {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	file = filepath.Join(t.TempDir(), "key.txt")
	if err == nil {
		err = os.WriteFile(file, []byte(identity.String()+"\n"), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return identity.Recipient().String(), file
}

func TestSealedStateOutlivesItsRunner(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	server, backend := testenv.StartGitServer(t), startWatchedBackend(t)
	recipient, key := newAgeKey(t)
	_, otherKey := newAgeKey(t)
	runner := harness.NewProject(t).In(server.Clone())
	runner.Write("nyl.toml", "[state]\nrepository = \"origin\"\n[rescue]\nage_recipients = [\""+recipient+"\"]\n")
	backend.declare(runner, harness.OpenTofu, countedResource)
	runner.Write("app.yaml", shellUnit("app", "cue count app", "dependsOn: [db]"))
	runner.Commit("Add the units")
	runner.Git("push", "origin", "HEAD")
	runner.JSON(0, "state", "init")
	backend.RejectWrites(true)
	logs := t.TempDir()
	failed := runner.Run("reconcile", "--unit-log-dir", logs).Want(3)
	if found, _ := exec.CommandContext(t.Context(), "grep", "-rlF", stateCanary, logs).Output(); len(found) > 0 {
		t.Errorf("the state is in %s", found)
	}

	laptop := runner.In(server.Clone())
	if err := os.RemoveAll(filepath.Join(runner.Dir, ".git", "nyl")); err != nil {
		t.Fatal(err)
	}
	if refused := laptop.Run("state", "rescue", "-u", "db", "--identity", otherKey).Want(1); refused.Stdout != "" {
		t.Errorf("a wrong key gave %s", refused)
	}
	held := laptop.JSON(0, "status").WantStates("db=held")
	wantPushedBack(t, laptop, backend, held, key)
	wantNoClearState(t, server.Bare, failed, held.Result, laptop.Run("history").Want(0))
	// Nor does the decrypted copy lie where the next commit would take it.
	laptop.Commit("Whatever is in the worktree")
	wantNoClearState(t, laptop.Repo)
}

// wrappedProject has a unit whose tool is a script, which runs the real one and then these lines.
func wrappedProject(t *testing.T, tool harness.Tool, after string) *harness.Project {
	t.Helper()
	p, wrappers := harness.NewProject(t), t.TempDir()
	startWatchedBackend(t).declare(p, tool, countedResource+"\noutput \"size\" { value = 7 }", "outputs: {size: {type: integer}}")
	p.Commit("Add db")
	script := "#!/bin/sh\n'" + testenv.Tool(t, tool.Program) + "' \"$@\" || exit\n" + after + "\n"
	if err := os.WriteFile(filepath.Join(wrappers, tool.Program), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	p.Setenv("PATH=" + wrappers + string(filepath.ListSeparator) + p.Getenv("PATH"))
	return p
}

func TestWarningAfterTheToolsJSON(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := wrappedProject(t, tool, `case "$1" in show|state|output) printf '\nWarning: this {version} is deprecated\n';; esac`)
		p.JSON(0, "reconcile").WantStates("db=current")
		if size := p.Run("get", "output", "db/size").Want(0).Stdout; size != "7\n" {
			t.Errorf("the output is %q", size)
		}
	})
}

func TestWarningAfterTheVersionIsNamed(t *testing.T) {
	t.Parallel()
	p := wrappedProject(t, harness.OpenTofu, "echo Warning: deprecated")
	p.JSON(3, "reconcile").WantFinding("NYL-TOFU-UNREADABLE", "not JSON alone", "wrapper")
}

func TestApplyWhoseStateCantBeReadIsNotForgotten(t *testing.T) {
	t.Parallel()
	p := wrappedProject(t, harness.Terraform, `case "$1" in apply) cue raise broken;; state) cue fail-if broken;; esac`)
	p.JSON(3, "reconcile").WantFinding("NYL-TOFU-FAILED", "the apply finished")
	p.Lower("broken")
	p.JSON(0, "reconcile").WantStates("db=current")
	wantRunCounts(t, p, map[string]int{"create": 1})
}
