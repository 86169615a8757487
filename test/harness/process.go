package harness

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Result is what a finished run of nyl left.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 if a signal ended it

	t    testing.TB
	args []string
}

func (r Result) String() string {
	return fmt.Sprintf("nyl %s: exit %d\n[stdout]\n%s[stderr]\n%s", strings.Join(r.args, " "), r.Status, r.Stdout, r.Stderr)
}

// Want ends the test unless the run had this exit status.
func (r Result) Want(status int) Result {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("want exit %d from %s", status, r)
	}
	return r
}

// Run runs nyl in the worktree and waits for it.
func (p *Project) Run(args ...string) Result {
	p.t.Helper()
	return p.Start(args...).Wait()
}

// RunWithInput is Run with a text on standard input.
func (p *Project) RunWithInput(input string, args ...string) Result {
	p.t.Helper()
	return p.start(strings.NewReader(input), args).Wait()
}

// JSON runs nyl with -o json, and returns the Report of a run with this exit status.
func (p *Project) JSON(status int, args ...string) Report {
	p.t.Helper()
	return p.Run(append(args[:len(args):len(args)], "-o", "json")...).Want(status).Report()
}

// Process is a run of nyl in the background.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr *os.File // files, since waiting on a pipe would wait for orphaned workers too
	done           chan struct{}
}

// Start starts nyl in a process session of its own, with no terminal. If it
// still runs when the test ends, it is stopped.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	return p.start(nil, args)
}

func (p *Project) start(input io.Reader, args []string) *Process {
	p.t.Helper()
	cmd := exec.Command(Binary(p.t), args...)
	cmd.Stdin = input
	r := &Process{t: p.t, cmd: cmd, stdout: outputFile(p.t), stderr: outputFile(p.t), done: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, p.environ, r.stdout, r.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	must(p.t, cmd.Start())
	go func() {
		defer close(r.done)
		_ = cmd.Wait() // the status is read from cmd.ProcessState
	}()
	p.t.Cleanup(r.stop)
	return r
}

func outputFile(t testing.TB) *os.File {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

// Pid returns nyl's process id.
func (r *Process) Pid() int { return r.cmd.Process.Pid }

// Stdout returns what nyl has written there so far.
func (r *Process) Stdout() string { return readFile(r.t, r.stdout.Name()) }

// Stderr returns what nyl has written there so far.
func (r *Process) Stderr() string { return readFile(r.t, r.stderr.Name()) }

// Exited reports whether nyl has ended.
func (r *Process) Exited() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Signal signals nyl alone, unless it has ended.
func (r *Process) Signal(signal syscall.Signal) {
	_ = r.cmd.Process.Signal(signal) // fails only if it has ended
}

// SignalGroup signals nyl's process group, as Ctrl-C on a terminal does.
func (r *Process) SignalGroup(signal syscall.Signal) {
	if !r.Exited() {
		_ = syscall.Kill(-r.Pid(), signal) // fails only if it has just ended
	}
}

// WaitFor returns once the condition holds. It fails the test, with nyl's
// output, if nyl ends first.
func (r *Process) WaitFor(what string, condition func() bool) {
	r.t.Helper()
	WaitFor(r.t, what, func() bool {
		r.t.Helper()
		exited, holds := r.Exited(), condition()
		if exited && !holds {
			r.t.Fatalf("while waiting for %s: %s", what, r.Wait())
		}
		return holds
	})
}

// Wait waits for nyl to end, but not for workers that outlive it.
func (r *Process) Wait() Result {
	r.t.Helper()
	if !r.endsWithin(patience) {
		r.Signal(syscall.SIGQUIT) // Go prints every goroutine's stack
		r.endsWithin(patience)
		r.t.Fatalf("%s hangs:\n%s", r.cmd, r.Stderr())
	}
	return Result{Stdout: r.Stdout(), Stderr: r.Stderr(), Status: r.cmd.ProcessState.ExitCode(), t: r.t, args: r.cmd.Args[1:]}
}

func (r *Process) endsWithin(limit time.Duration) bool {
	select {
	case <-r.done:
		return true
	case <-time.After(limit):
		return false
	}
}

// stop lets nyl end its own workers, which a signal from here would not reach.
func (r *Process) stop() {
	r.Signal(syscall.SIGTERM)
	r.Signal(syscall.SIGCONT)
	if !r.endsWithin(10 * time.Second) {
		r.SignalGroup(syscall.SIGKILL)
		<-r.done
	}
}
