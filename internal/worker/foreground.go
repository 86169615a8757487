package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/term"

	"nyl/internal/driver"
	"nyl/internal/parallel"
	"nyl/internal/secret"
)

// ErrKeyboard is the cause of a context that SIGINT ended. On a terminal, every
// process of the foreground group has had that signal already.
var ErrKeyboard = fmt.Errorf("interrupted from the keyboard: %w", context.Canceled)

// Streams is the user's own standard streams.
type Streams struct{ In, Out, Err *os.File }

// RunForeground runs a prepared command on the user's streams, and returns its
// status as a shell would give it. Its standard output is never touched; its
// errors are masked unless they go to a terminal. When ctx ends, the command
// gets one interrupt, and is awaited. The worker watches it, and stops it
// after Kill or when this process dies.
func (p *Process) RunForeground(ctx context.Context, command driver.Command, streams Streams, masker *secret.Masker) (int, error) {
	interactive := term.IsTerminal(int(streams.In.Fd()))
	cmd := exec.CommandContext(context.WithoutCancel(ctx), command.Path, command.Args...)
	cmd.Dir, cmd.Env = command.Dir, command.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	// Only the foreground group may read the terminal; any other command is kept
	// out of it, so that a signal to the group does not reach it twice.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !interactive}
	if !term.IsTerminal(int(streams.Err.Fd())) {
		cmd.Stderr = p.stderrPipe.writer
		defer p.stderrPipe.relay(masker.Lines(func(line string) { _, _ = fmt.Fprintln(streams.Err, line) }))()
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	p.send(order{Verb: verbAdopt, Foreground: newForegroundCommand(cmd.Process.Pid)})
	defer parallel.WhenDone(ctx, func() {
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

// stderrPipe is the pipe for a foreground command's errors. The worker has its
// reading end too, as standard input. If this process were the only reader and died,
// the tool's next write would kill it, with the state still locked.
type stderrPipe struct{ reader, writer *os.File }

// relay copies what arrives. The function that it returns waits for the rest.
func (s stderrPipe) relay(to io.WriteCloser) (finish func()) {
	copied := make(chan struct{})
	parallel.Go(func() {
		defer close(copied)
		_, _ = io.Copy(to, s.reader)
		_ = to.Close() // it only flushes
	})
	return func() {
		_ = s.writer.Close()
		select {
		case <-copied:
		case <-time.After(time.Second): // a grandchild keeps the pipe open
		}
	}
}

func (s stderrPipe) close() { _, _ = s.writer.Close(), s.reader.Close() }
