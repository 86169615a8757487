// Package reconcile carries out the commands that run a graph of units: plan,
// reconcile, adopt, teardown, verify and sync. It asks lifecycle what each unit needs
// and approval whether a plan may pass, and records each attempt in the ledger.
//
// It promises that bad input is refused before anything runs, and that an
// attempt is durable before its tool may change anything.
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
	// again is this command, less its approvals of single units.
	again report.Command

	graph    *graph
	gate     *gate
	executor *executor

	mu    sync.Mutex
	turns map[unit.Name]*turn
}

func newRun(env *engine.Environment, preview bool) *run {
	r := &run{env: env, preview: preview, graph: newGraph(env.Command), gate: &gate{env: env}, turns: map[unit.Name]*turn{}}
	r.executor = &executor{env: env, graph: r.graph, gate: r.gate, launcher: job.NewLauncher(env)}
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

// execute runs the tasks, and returns what halted them, if anything did.
func (r *run) execute(ctx context.Context) error {
	if !r.graph.run() {
		return nil
	}
	return r.executor.halted(ctx)
}

// decideNow decides a unit on what its producers offer at this point of the run.
func (r *run) decideNow(ctx context.Context, name unit.Name, refresh bool) engine.Standing {
	return r.env.Survey.Decide(ctx, name, refresh, func(producer unit.ID) lifecycle.Offer {
		if offer, hadTurn := r.graph.offerOf(producer); hadTurn {
			return offer
		}
		offer := r.env.Survey.Offer(ctx, producer)
		if offer.Supply == lifecycle.SupplyPending && !r.preview {
			return lifecycle.Offer{Why: offer.Why + " and is not selected"}
		}
		return offer
	})
}

// linkProducers makes each task wait for those of the unit's producers. A unit
// that has none of its own, and lies between two that do, gets a barrier that calls passed.
func (r *run) linkProducers(tasks map[unit.Name]*task, passed func(unit.Name)) {
	all := map[unit.Name]*task{}
	for _, name := range r.env.Declared.Units.Order {
		var after []*task
		for _, producer := range r.env.Needs(name) {
			if first := all[producer]; first != nil {
				after = append(after, first)
			}
		}
		t := tasks[name]
		if t == nil && len(after) > 0 {
			t = r.graph.addBarrier(r.env.ID(name), func() { passed(name) })
		}
		if t != nil {
			t.After, all[name] = append(t.After, after...), t
		}
	}
}
