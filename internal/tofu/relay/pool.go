package relay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"nyl/internal/parallel"
	"nyl/internal/tofu/relay/plugin"
	"nyl/internal/tofu/relay/rpc"
	"nyl/internal/tofu/relay/schema"
)

// pool starts and stops the processes of one provider.
//
// A tool opens several instances only to validate with them, and never tells a
// provider that it did not start that it is done with one. So such instances
// borrow spare processes, and an instance that is configured takes one for good.
type pool struct {
	source    string
	command   plugin.Command
	verified  os.FileInfo
	incidents *incidents

	mu sync.Mutex
	// mustAskSchema says that a new process is of no use until it has been asked for its schema.
	mustAskSchema bool
	// spares have had only stateless calls.
	spares   []*process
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
	// borrowers counts the stateless calls in flight, and reserved says that there
	// is one that wants no other beside it. The pool's mutex guards both.
	borrowers int
	reserved  bool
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
	p.spare(false)
}

// borrow returns a spare process for one stateless call, which may want to be
// alone in it. Follow it with giveBack.
func (p *pool) borrow(alone bool) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	borrowed := p.spare(alone)
	borrowed.borrowers++
	borrowed.reserved = alone
	return borrowed
}

// giveBack ends a loan. A process that is not reusable stops with its last loan.
func (p *pool) giveBack(borrowed *process, reusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !reusable {
		p.withdraw(borrowed)
	}
	borrowed.borrowers--
	borrowed.reserved = false
	if borrowed.borrowers == 0 && !slices.Contains(p.spares, borrowed) {
		p.beginStop(borrowed)
	}
}

// take returns a process that nobody else uses or will get. Follow it with stop.
func (p *pool) take() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.spare(true)
	p.withdraw(taken)
	return taken
}

func (p *pool) stop(taken *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beginStop(taken)
}

func (p *pool) dropSpares() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retire(func(*process) bool { return true })
}

// close drops the spare processes, and makes every later start fail.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.dropSpares()
}

// waitForStops returns when the processes that are being stopped have ended.
func (p *pool) waitForStops() {
	p.mu.Lock()
	p.retire((*process).dead)
	stopping := p.stopping
	p.stopping = nil
	p.mu.Unlock()
	for _, stopped := range stopping {
		<-stopped.ended
	}
}

// The methods from here to launch need the mutex.

// spare returns a spare process that can take a call, or one that is idle. It starts one if there is none.
func (p *pool) spare(idle bool) *process {
	p.retire((*process).dead)
	for _, spare := range p.spares {
		if spare.borrowers == 0 || !idle && !spare.reserved {
			return spare
		}
	}
	launched := p.launch()
	p.spares = append(p.spares, launched)
	return launched
}

// retire withdraws the chosen spares. One that is on loan stops when it is given back.
func (p *pool) retire(chosen func(*process) bool) {
	for _, spare := range slices.Clone(p.spares) {
		if !chosen(spare) {
			continue
		}
		if p.withdraw(spare); spare.borrowers == 0 {
			p.beginStop(spare)
		}
	}
}

func (p *pool) withdraw(spare *process) {
	p.spares = slices.DeleteFunc(p.spares, func(other *process) bool { return other == spare })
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
	askSchema := p.mustAskSchema
	parallel.Go(func() { p.run(ctx, launched, askSchema) })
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
