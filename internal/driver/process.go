package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"nyl/internal/parallel"
)

const (
	// outputGrace is how long output is still read after a child has ended. A
	// process that it left behind may hold the pipe open for ever.
	outputGrace = 250 * time.Millisecond
	// largestPipe is the most that a pipe can hold.
	largestPipe = 1 << 20
)

// Child is a program to run. No shell sees its arguments, and its standard input is empty.
type Child struct {
	// Args is the program and its arguments. A program with a slash starts at
	// Dir; any other is looked for on PATH.
	Args []string
	Dir  string
	// Env is NAME=value pairs laid over this process's environment.
	Env []string
	// Output gets standard output and standard error, in order. Nil drops them.
	Output io.Writer
}

// Exit is how a child ended.
type Exit struct {
	// Status is the exit status, or -1 after death by Signal.
	Status int
	Signal syscall.Signal
	// Interrupted says that Run asked the child to stop. Status 0 may then mean
	// only that it obeyed.
	Interrupted bool
}

// Success reports whether the child did its work: it exited with status 0, unasked.
func (e Exit) Success() bool { return e == Exit{} }

// Signaled reports whether a signal ended the child, which then had no say in how it stopped.
func (e Exit) Signaled() bool { return e.Signal != 0 }

// String completes a sentence that starts with the child's name.
func (e Exit) String() string {
	switch {
	case e.Interrupted:
		return "was interrupted"
	case e.Signaled():
		return fmt.Sprintf("was ended by a signal (%s)", e.Signal)
	default:
		return fmt.Sprintf("exited with status %d", e.Status)
	}
}

// Run runs a child to its end. When ctx ends, the child's process group gets
// one SIGINT, as from a terminal, and Run goes on waiting.
//
// An error means that the child never started: ctx had ended, or the program is
// missing or can't be executed.
func Run(ctx context.Context, child Child) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	if len(child.Args) == 0 {
		return Exit{}, errors.New("no program is named")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return Exit{}, err
	}
	defer reader.Close()

	cmd := exec.Command(child.Args[0], child.Args[1:]...) // CommandContext would kill the child, not wait for it
	cmd.Dir = child.Dir
	cmd.Env = append(cmd.Environ(), child.Env...)
	cmd.Stdout, cmd.Stderr = writer, writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err = cmd.Start()
	_ = writer.Close()
	if err != nil {
		return Exit{}, err
	}

	relayed := make(chan struct{})
	parallel.Go(func() {
		defer close(relayed)
		relay(child.Output, reader)
	})
	stop := parallel.WhenDone(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) })
	_ = cmd.Wait() // ProcessState says all that the error would
	exit := exitOf(cmd.ProcessState)
	exit.Interrupted = !stop()
	_ = reader.SetReadDeadline(time.Now().Add(outputGrace))
	<-relayed
	return exit, nil
}

// relay copies until the pipe closes or its deadline passes. It reads on when
// the writer fails, or the child would block.
func relay(to io.Writer, pipe *os.File) {
	if to == nil {
		to = io.Discard
	}
	_, err := io.Copy(to, pipe)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		_, _ = io.Copy(io.Discard, pipe)
		return
	}
	if err != nil {
		// Behind a slow writer, the child's last words are still in the pipe.
		rest := make([]byte, largestPipe)
		_ = pipe.SetReadDeadline(time.Now().Add(outputGrace))
		n, _ := pipe.Read(rest)
		_, _ = to.Write(rest[:n])
	}
}

func exitOf(state *os.ProcessState) Exit {
	if state == nil {
		return Exit{Status: -1}
	}
	exit := Exit{Status: state.ExitCode()}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Signal = status.Signal()
	}
	return exit
}
