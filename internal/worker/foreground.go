package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/term"

	"nyl/internal/driver"
	"nyl/internal/secret"
)

// ErrKeyboard is the cause of a context that SIGINT ended. On a terminal, every
// process of the foreground group has had that signal already.
var ErrKeyboard = errors.New("interrupted from the keyboard")

// Streams is the user's own standard streams.
type Streams struct{ In, Out, Err *os.File }

// RunForeground runs a prepared command on the user's streams, and returns its
// status as a shell would give it. Its standard output is never touched; its
// errors are masked unless they go to a terminal. When ctx ends, the command
// gets one interrupt, and is awaited. The worker stands guard over it: Kill
// reaches it, and so does the death of this process.
func (p *Process) RunForeground(ctx context.Context, command driver.Command, streams Streams, masker *secret.Masker) (int, error) {
	interactive := term.IsTerminal(int(streams.In.Fd()))
	cmd := exec.CommandContext(context.WithoutCancel(ctx), command.Path, command.Args...)
	cmd.Dir, cmd.Env = command.Dir, command.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	// Only the foreground group may read the terminal; any other command is kept
	// out of it, so that a signal to the group does not reach it twice.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !interactive}
	cmd.WaitDelay = time.Second // for a grandchild that keeps the pipe open
	if !term.IsTerminal(int(streams.Err.Fd())) {
		lines := masker.Lines(func(line string) { _, _ = fmt.Fprintln(streams.Err, line) })
		defer func() { _ = lines.Close() }()
		cmd.Stderr = lines
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	p.send(order{Verb: verbAdopt, Ward: wardOf(cmd.Process.Pid)})
	defer context.AfterFunc(ctx, func() {
		p.send(order{Verb: verbInterrupt}) // so that the worker never adds a second
		if !interactive || !errors.Is(context.Cause(ctx), ErrKeyboard) {
			_ = cmd.Process.Signal(os.Interrupt) // it may have ended by itself
		}
	})()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
