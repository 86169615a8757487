// Package reconcile carries out the commands that run a graph of units: plan,
// reconcile, adopt, teardown, verify and sync. It asks lifecycle what each unit needs
// and approval whether a plan may pass, and records each attempt in the ledger.
//
// It promises that bad input is refused before anything runs, that an attempt is durable
// before its tool may change anything, and that it waits for no lease while it holds another.
package reconcile

import (
	"context"
	"sync"
	"time"

	"nyl/internal/engine"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// run is one pass over the selected units of an environment.
type run struct {
	env *engine.Environment
	// preview says that nothing is applied.
	preview  bool
	selected []unit.Name
	// mayRun holds the selected units that get a turn from their manifests.
	mayRun unit.Set
	// decidesAgain says that its survey is made again after the tasks. A halt takes that back.
	decidesAgain bool
	// refused says that reconcile would refuse this commit, so nothing may recommend it.
	refused bool

	graph    *graph
	gate     *gate
	executor *executor
	// tasks holds the turns of declared units, and teardowns those that destroy.
	tasks, teardowns map[unit.Name]*task
	// passed is set if units go after their producers. It is told of each that has no turn, once those have had theirs.
	passed func(unit.Name)

	mu    sync.Mutex
	turns map[unit.Name]*turn
}

// newRun adds an environment to a graph.
func newRun(g *graph, env *engine.Environment, preview bool) *run {
	r := &run{env: env, preview: preview, graph: g, gate: &gate{env: env}, tasks: map[unit.Name]*task{}, turns: map[unit.Name]*turn{}}
	r.executor, g.runs[env.Name] = &executor{env: env, graph: g, gate: r.gate, launcher: job.NewLauncher(env)}, r
	return r
}

// turnOf returns a selected unit's turn as it last ended, or as it stood before the run.
func (r *run) turnOf(name unit.Name) *turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.turns[name]
}

// newTask wraps a unit's turn with what every turn shares: the clock and the observer.
func (r *run) newTask(name unit.Name, take func() *turn) *task {
	id := r.env.ID(name)
	return r.graph.add(id, expectedDuration(r.env.Ledger.Get(name)), func() {
		started := time.Now()
		t := take()
		t.elapsed = time.Since(started)
		r.mu.Lock()
		if earlier := r.turns[name]; earlier != nil {
			t.executed = t.executed || earlier.executed
		}
		r.turns[name] = t
		r.mu.Unlock()
		r.env.Command.Engine.Observer.UnitEnded(id, report.NewUnit(t.account(r.env)))
	})
}

func expectedDuration(record *receipt.Record) time.Duration {
	const unknown = 10 * time.Second
	if record != nil && record.Receipt != nil {
		return max(record.Receipt.Finished.Sub(record.Receipt.Started), time.Millisecond)
	}
	return unknown
}

// halted returns what halted the run's tasks, if it had any.
func (r *run) halted(ctx context.Context) error {
	if len(r.tasks)+len(r.teardowns) == 0 {
		return nil
	}
	return r.executor.halted(ctx)
}

// decideNow decides a unit on what its producers offer at this point of the run.
func (r *run) decideNow(ctx context.Context, name unit.Name, refresh bool) engine.Standing {
	return r.env.Survey.Decide(ctx, name, refresh, func(producer unit.ID) lifecycle.Offer {
		if offer, hadTurn := r.graph.offerOf(producer); hadTurn && !r.env.Promotion.Pins(producer.Environment) {
			return offer
		}
		offer := r.env.Survey.Offer(ctx, producer)
		if offer.Supply == lifecycle.SupplyPending && !r.preview {
			return lifecycle.Offer{Why: offer.Why + " and is not selected"}
		}
		return offer
	})
}
