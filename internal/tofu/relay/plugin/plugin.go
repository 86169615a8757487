// Package plugin runs a provider's executable as the tools do: with go-plugin's
// handshake and mutual TLS, its output drained, and a gentle stop before a kill.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"nyl/internal/parallel"
	"nyl/internal/tofu/relay/rpc"
)

// These are the calls of go-plugin itself, which every provider serves.
const (
	ShutdownMethod = "/plugin.GRPCController/Shutdown"
	StdioMethod    = "/plugin.GRPCStdio/StreamStdio"
	BrokerMethod   = "/plugin.GRPCBroker/StartStream"
)

// These times are the tools' own.
const (
	startTimeout = time.Minute
	stopTimeout  = 2 * time.Second
)

// outputTimeout is how long the output of a process that has ended is read,
// when a child of that process holds the pipes open.
const outputTimeout = time.Second

// Command says how to run a provider.
type Command struct {
	Executable string
	Dir        string
	Env        []string
}

// Process is a running provider. It must be stopped.
type Process struct {
	// Protocol is the major version of the provider protocol: 5 or 6.
	Protocol int

	cmd    *exec.Cmd
	conn   *http.ClientConn
	stderr *stderrFilter
	exited chan struct{}
}

// Crash is the error of a provider that ended, or failed to start, by itself.
type Crash struct {
	// Cause is one line, such as "exit status 2".
	Cause string
	// Stderr is the provider's panic, or what it said in place of starting. It is not masked.
	Stderr string
}

func (c *Crash) Error() string {
	if c.Stderr == "" {
		return c.Cause
	}
	return c.Cause + "\n" + c.Stderr
}

// Start returns when the provider takes calls. The context bounds only the start.
func Start(ctx context.Context, command Command) (*Process, error) {
	identity, err := newIdentity()
	if err != nil {
		return nil, err
	}
	greeting := make(chan string, 1)
	p := &Process{cmd: exec.Command(command.Executable), stderr: &stderrFilter{}, exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = command.Dir, slices.Concat(command.Env, handshakeVariables(identity))
	p.cmd.Stdout, p.cmd.Stderr = firstLine(greeting), &lineWriter{take: p.stderr.take}
	p.cmd.SysProcAttr, p.cmd.WaitDelay = processAttributes(), outputTimeout
	started := make(chan error)
	parallel.Go(func() { p.run(started) })
	if err := <-started; err != nil {
		return nil, err
	}

	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	select {
	case line := <-greeting:
		p.Protocol, p.conn, err = connect(starting, line, identity)
	case <-p.exited:
		err = errors.New(p.cmd.ProcessState.String())
	case <-starting.Done():
		err = fmt.Errorf("it sent no handshake within %s", startTimeout)
	}
	if err != nil {
		p.kill()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, &Crash{Cause: "it did not start: " + err.Error(), Stderr: p.stderr.text()}
	}
	p.stderr.started()
	parallel.Go(p.drainStdio)
	return p, nil
}

// run keeps to one thread, since Linux kills the process when the thread that started it ends.
func (p *Process) run(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	if started <- err; err == nil {
		_ = p.cmd.Wait() // ProcessState says how it ended
		close(p.exited)
	}
}

// drainStdio reads what the provider prints once it has started. go-plugin sends
// that through a call, and blocks the printing while nobody makes that call.
func (p *Process) drainStdio() {
	if response, err := rpc.Open(context.Background(), p.conn, StdioMethod, nil); err == nil {
		_, _ = io.Copy(io.Discard, response.Body) // it ends with the process
		_ = response.Body.Close()
	}
}

// RoundTrip sends a call over the one connection to the provider. It is never sent twice.
func (p *Process) RoundTrip(request *http.Request) (*http.Response, error) {
	return p.conn.RoundTrip(request)
}

// Alive reports whether the provider still takes calls.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.conn.Err() == nil
	}
}

// Stop returns when the process has ended. It returns a Crash if the provider
// had gone before it was asked to.
func (p *Process) Stop() *Crash {
	crashed := !p.Alive()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	_, _ = rpc.Call(ctx, p.conn, ShutdownMethod, nil) // a provider may hang up instead of answering
	_ = p.conn.Close()
	select {
	case <-p.exited:
	case <-ctx.Done():
		p.kill()
	}
	if !crashed {
		return nil
	}
	return &Crash{Cause: p.cmd.ProcessState.String(), Stderr: p.stderr.text()}
}

func (p *Process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended by itself
	<-p.exited
}
