package relay

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"nyl/internal/tofu/relay/rpc"
)

var errInstanceEnded = errors.New("the provider instance has ended")

// refusal is the reason why the relay does not pass a call on.
type refusal string

func (r refusal) Error() string { return string(r) }

// instance is one provider instance: a tool opens a connection for each.
type instance struct {
	pool *pool
	// pid is the process at the other end. It is foreign if that is not the tool.
	pid     int
	foreign bool

	mu sync.Mutex
	// own is nil until a call needs a process to itself. It is never replaced.
	own        *process
	configured bool
	// loans are the stateless calls in flight on a spare process.
	loans map[*loan]bool
	ended bool
	// borrowing lets end wait until the loans are given back.
	borrowing sync.WaitGroup
}

// loan is one call's use of a spare process.
type loan struct {
	*process
	interrupted bool
}

// serve answers a call. After an error the call has no status yet.
func (i *instance) serve(w http.ResponseWriter, r *http.Request) error {
	role := roleOf(r.URL.Path)
	switch role {
	case idling:
		// gRPC closes a connection that has had no call in flight for half an hour,
		// and opens another for the next call. That would lose the configured process.
		<-r.Context().Done()
		return nil
	case shuttingDown:
		i.release()
		rpc.Reply(w, nil)
		return nil
	}
	own, borrowed, err := i.route(role)
	switch {
	case err != nil:
		return err
	case own != nil:
		return forward(w, r, own)
	case borrowed != nil:
		err := forward(w, r, borrowed.process)
		i.giveBack(borrowed, err == nil)
		return err
	}
	i.interruptLoans(r.Context(), r.URL.Path)
	rpc.Reply(w, nil)
	return nil
}

// route chooses the process for a call. An interrupt gets none if the instance has none.
func (i *instance) route(role role) (own *process, borrowed *loan, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch {
	case i.ended:
		return nil, nil, errInstanceEnded
	case role == configuring && i.configured:
		return nil, nil, refusal("a provider instance was configured a second time")
	case role == operating && !i.configured:
		return nil, nil, refusal("a provider instance was used before it was configured")
	case i.own != nil, role == interrupting:
	case role == stateless, role == validatingProvider:
		borrowed = &loan{process: i.pool.borrow(role == validatingProvider)}
		i.loans[borrowed] = true
		i.borrowing.Add(1)
	default:
		i.own = i.pool.take()
	}
	i.configured = i.configured || role == configuring
	return i.own, borrowed, nil
}

// giveBack keeps a process from being used again if it was interrupted or may still be at work.
func (i *instance) giveBack(borrowed *loan, finished bool) {
	defer i.borrowing.Done()
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.loans, borrowed)
	i.pool.giveBack(borrowed.process, finished && !borrowed.interrupted)
}

// interruptLoans passes an interrupt to the spare processes that are at work for this instance.
func (i *instance) interruptLoans(ctx context.Context, method string) {
	working := map[*process]bool{}
	i.mu.Lock()
	for borrowed := range i.loans {
		borrowed.interrupted, working[borrowed.process] = true, true
	}
	i.mu.Unlock()
	for spare := range working {
		if running, err := spare.await(ctx); err == nil {
			_, _ = rpc.Call(ctx, running, method, nil) // the tools only log a failure
		}
	}
}

// release begins to stop the instance's process, and fails all later calls.
func (i *instance) release() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !i.ended && i.own != nil {
		i.pool.stop(i.own)
	}
	i.ended = true
}

// end follows the closing of the connection, which cancels the calls in flight.
func (i *instance) end() {
	i.release()
	i.borrowing.Wait()
}

func forward(w http.ResponseWriter, r *http.Request, to *process) error {
	running, err := to.await(r.Context())
	if err != nil {
		return err
	}
	return rpc.Forward(w, r, running)
}
