package relay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"nyl/internal/tofu/relay/plugin"
	"nyl/internal/tofu/relay/rpc"
	"nyl/internal/tofu/relay/schema"
)

// pool starts and stops the processes of one provider.
//
// A tool opens several instances only to validate with them, and never tells a
// provider that it did not start that it is done with one. So such instances
// borrow one spare process, which the first instance to be configured then takes.
type pool struct {
	source    string
	command   plugin.Command
	verified  os.FileInfo
	incidents *incidents

	mu sync.Mutex
	// mustAskSchema says that a new process is of no use until it has been asked for its schema.
	mustAskSchema bool
	// spare has had only stateless calls. It may be nil.
	spare    *process
	stopping []*process
	closed   bool
}

// process is a provider process from the moment that it is wanted.
type process struct {
	// ready is closed once either running or err is set.
	ready   chan struct{}
	running *plugin.Process
	err     error

	cancel context.CancelFunc
	// ended is closed when the process has gone. If it went by itself, crash says how.
	ended chan struct{}
	crash *plugin.Crash
	// borrowers counts the stateless calls in flight. The pool's mutex guards it.
	borrowers int
}

func newPool(source string, command plugin.Command, incidents *incidents) (*pool, error) {
	verified, err := os.Stat(command.Executable)
	return &pool{source: source, command: command, verified: verified, incidents: incidents}, err
}

func (p *pool) setMustAskSchema(must bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mustAskSchema = must
}

func (p *pool) prestart() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ensureSpare()
}

// borrow returns the spare process for one stateless call. Follow it with giveBack.
func (p *pool) borrow() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ensureSpare()
	p.spare.borrowers++
	return p.spare
}

// giveBack ends a loan. A process that is not reusable stops with its last loan.
func (p *pool) giveBack(borrowed *process, reusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare == borrowed && !reusable {
		p.spare = nil
	}
	if borrowed.borrowers--; borrowed.borrowers == 0 && p.spare != borrowed {
		p.beginStop(borrowed)
	}
}

// take returns a process that nobody else uses or will get. Follow it with stop.
func (p *pool) take() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ensureSpare(); p.spare.borrowers > 0 {
		return p.launch()
	}
	taken := p.spare
	p.spare = nil
	return taken
}

func (p *pool) stop(taken *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beginStop(taken)
}

func (p *pool) dropSpare() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retireSpare()
}

// close drops the spare process, and makes every later start fail.
func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.retireSpare()
}

// waitForStops returns when the processes that are being stopped have ended.
func (p *pool) waitForStops() {
	p.mu.Lock()
	p.retireDeadSpare()
	stopping := p.stopping
	p.stopping = nil
	p.mu.Unlock()
	for _, stopped := range stopping {
		<-stopped.ended
	}
}

// The methods from here to launch need the mutex.

func (p *pool) ensureSpare() {
	if p.retireDeadSpare(); p.spare == nil {
		p.spare = p.launch()
	}
}

func (p *pool) retireDeadSpare() {
	if p.spare != nil && p.spare.dead() {
		p.retireSpare()
	}
}

func (p *pool) retireSpare() {
	if p.spare != nil && p.spare.borrowers == 0 {
		p.beginStop(p.spare)
	}
	p.spare = nil
}

func (p *pool) beginStop(unwanted *process) {
	unwanted.cancel()
	p.stopping = append(p.stopping, unwanted)
}

func (p *pool) launch() *process {
	ctx, cancel := context.WithCancel(context.Background())
	launched := &process{ready: make(chan struct{}), cancel: cancel, ended: make(chan struct{})}
	if p.closed {
		cancel()
	}
	go p.run(ctx, launched, p.mustAskSchema)
	return launched
}

// run is the whole life of a process, which lasts until the context ends.
func (p *pool) run(ctx context.Context, launched *process, askSchema bool) {
	defer close(launched.ended)
	launched.running, launched.err = p.start(ctx, askSchema)
	if launched.err != nil && !errors.Is(launched.err, context.Canceled) {
		p.incidents.crashed(p.source, launched.err)
	}
	if close(launched.ready); launched.err != nil {
		return
	}
	<-ctx.Done()
	if launched.crash = launched.running.Stop(); launched.crash != nil {
		p.incidents.crashed(p.source, launched.crash)
	}
}

func (p *pool) start(ctx context.Context, askSchema bool) (*plugin.Process, error) {
	if err := errors.Join(ctx.Err(), p.checkUnchanged()); err != nil {
		return nil, err
	}
	running, err := plugin.Start(ctx, p.command)
	if err != nil || !askSchema {
		return running, err
	}
	if _, err := rpc.Call(ctx, running, schema.Method(running.Protocol), nil); err != nil {
		if crash := running.Stop(); crash != nil {
			return nil, crash
		}
		return nil, fmt.Errorf("it did not give its schema: %w", err)
	}
	return running, nil
}

// checkUnchanged catches a package that is replaced while a plan waits for its approval.
func (p *pool) checkUnchanged() error {
	now, err := os.Stat(p.command.Executable)
	if err != nil {
		return err
	}
	if !os.SameFile(now, p.verified) || now.Size() != p.verified.Size() || !now.ModTime().Equal(p.verified.ModTime()) {
		return fmt.Errorf("%s has changed since it was verified", p.command.Executable)
	}
	return nil
}

// await returns the process once it takes calls.
func (p *process) await(ctx context.Context) (*plugin.Process, error) {
	select {
	case <-p.ready:
		return p.running, p.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *process) dead() bool {
	select {
	case <-p.ready:
		return p.err != nil || !p.running.Alive()
	default:
		return false
	}
}
