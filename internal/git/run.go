package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"nyl/internal/lazy"
)

// Call is one run of git, in the worktree's root.
type Call struct {
	Args  []string
	Stdin []byte
	// Env holds NAME=value pairs that are added to the environment.
	Env []string
	// Unattended keeps git from asking for a credential, even on a terminal.
	Unattended bool
	// Warnings, if set, gets what a run that succeeds has printed on standard error.
	Warnings *strings.Builder
}

// Error is a run of git that ended with a status other than zero.
// No field holds the credentials of a URL.
type Error struct {
	Args           []string
	Status         int
	Stdout, Stderr string
}

func (e *Error) Error() string {
	args := e.Args
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	cause := strings.TrimSpace(e.Stderr)
	if cause == "" {
		cause = fmt.Sprintf("exit status %d", e.Status)
	}
	return fmt.Sprintf("git %s: %s", strings.Join(args[:min(1, len(args))], ""), cause)
}

// Run runs git and returns its standard output. It runs no hook and starts no
// housekeeping.
//
// Git runs in a session of its own, out of reach of the terminal's Ctrl-C, so
// that an interrupted run can still record its outcome; only ctx stops it.
// If it fails there for want of a credential, nothing has happened yet, and on
// a terminal it is run again in the foreground, where it can ask.
func (r *Repo) Run(ctx context.Context, call Call) ([]byte, error) {
	out, err := run(ctx, r.detached(ctx, call), call)
	if failed, ok := errors.AsType[*Error](err); ok && !call.Unattended && wantsPrompt().MatchString(failed.Stderr) && onTerminal() {
		return run(ctx, r.command(ctx, call), call)
	}
	return out, err
}

var wantsPrompt = lazy.Regexp(`terminal prompts disabled|Permission denied \(|Host key verification failed`)

func onTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

var complaint = lazy.Regexp(`(?m)^(error|fatal): `)

// answeredNo reports whether git answered a question with status 1. Some versions
// end with that status too when they can't read an object, and say so.
func answeredNo(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Status == 1 && !complaint().MatchString(failed.Stderr)
}

// output runs git for an answer in text, less its last line break.
func (r *Repo) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.Run(ctx, Call{Args: args})
	return strings.TrimSuffix(string(out), "\n"), err
}

var withoutSideEffects = []string{
	"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "fetch.writeCommitGraph=false",
}

// stopGrace is how long git has to remove its lock files once it is told to stop.
const stopGrace = 5 * time.Second

func (r *Repo) command(ctx context.Context, call Call) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.executable, slices.Concat(withoutSideEffects, call.Args)...)
	cmd.Dir = r.Root
	cmd.Env = slices.Concat(r.environ, call.Env)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

func (r *Repo) detached(ctx context.Context, call Call) *exec.Cmd {
	cmd := r.command(ctx, call)
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The whole group, so that a transport helper does not outlive git.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

func run(ctx context.Context, cmd *exec.Cmd, call Call) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if call.Stdin != nil {
		cmd.Stdin = bytes.NewReader(call.Stdin)
	}
	err := cmd.Run()
	// Success counts even if ctx ended meanwhile, or a shared ssh connection keeps the pipes open.
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		if call.Warnings != nil {
			call.Warnings.WriteString(Redact(stderr.String()))
		}
		return stdout.Bytes(), nil
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("git was stopped: %w", ctx.Err())
	}
	if cmd.ProcessState == nil {
		return nil, fmt.Errorf("can't start git: %w", err)
	}
	failed := &Error{Status: cmd.ProcessState.ExitCode(), Stdout: Redact(stdout.String()), Stderr: Redact(stderr.String())}
	for _, arg := range call.Args {
		failed.Args = append(failed.Args, Redact(arg))
	}
	return nil, failed
}
