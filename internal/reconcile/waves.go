package reconcile

import (
	"context"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// procedure is what a command does in one environment. Each step is taken in all environments
// before the next, and an error ends the work in its own environment alone.
//
// The first three only read. They are taken again after a lock, on the records as they are then.
type procedure interface {
	// base returns the run that it fills in.
	base() *run
	// survey decides every unit, selects some, and refuses a source that may not be applied.
	survey(context.Context) error
	// consider says whether a selected unit gets a turn. Its producers have been considered, in whichever environment.
	consider(context.Context, unit.Name)
	// preflight checks the units that get a turn, and reports whether the run has anything to write.
	preflight(context.Context) (writes bool, err error)
	// addTasks puts the turns into the graph.
	addTasks(context.Context) error
	// finish follows the last task, also if the run was halted.
	finish(context.Context) error
}

// carryOut takes a procedure through some environments, and returns those that got as far as their tasks.
//
// They run as one graph, in one wave. Only if the user will wait for a lease that is busy does its environment
// go into a later wave, with those that read it. So a command never waits for a lease while it holds
// another, which could deadlock two runs, and it keeps nothing waiting that can go ahead.
func carryOut[P procedure](ctx context.Context, all engine.Environments, newProcedure func(*graph, *engine.Environment) P) (ran []P) {
	c := all.Command()
	for pending, awaited := all.Names(), unit.EnvironmentName(""); len(pending) > 0; {
		w := &wave[P]{command: c, graph: newGraph(c)}
		ran = append(ran, w.carryOut(ctx, pending, awaited, newProcedure)...)
		pending, awaited = w.postponed, w.busy
	}
	return ran
}

// wave is the environments that run as one graph.
type wave[P procedure] struct {
	command *engine.Command
	graph   *graph
	// opened is all that the wave began with, and active those that have neither stopped nor been postponed.
	opened engine.Environments
	active []P
	// postponed is left for the next wave, which first waits for the lease of busy.
	postponed []unit.EnvironmentName
	busy      unit.EnvironmentName
}

func (w *wave[P]) carryOut(ctx context.Context, names []unit.EnvironmentName, awaited unit.EnvironmentName, newProcedure func(*graph, *engine.Environment) P) []P {
	defer func() {
		for _, env := range w.opened {
			env.Unlock()
		}
	}()
	if awaited != "" {
		names = slices.DeleteFunc(names, func(name unit.EnvironmentName) bool { return name == awaited })
		w.await(ctx, awaited)
	}
	for _, name := range names {
		w.open(ctx, name)
	}
	for _, env := range w.opened {
		w.active = append(w.active, newProcedure(w.graph, env))
	}
	for writers := w.prepare(ctx); len(writers) > 0; writers = w.prepare(ctx) {
		w.lock(ctx, writers)
	}
	w.each(func(p P) error { return p.addTasks(ctx) })
	w.execute(ctx)
	return w.active
}

func (w *wave[P]) open(ctx context.Context, name unit.EnvironmentName) *engine.Environment {
	env, err := w.command.Environment(ctx, name)
	if w.command.Stop(name, err); err != nil {
		return nil
	}
	w.opened = append(w.opened, env)
	return env
}

// await waits for a lease, while the command holds none. All else is read afresh afterwards.
func (w *wave[P]) await(ctx context.Context, name unit.EnvironmentName) {
	w.command.ForgetAllBut("")
	env := w.open(ctx, name)
	if env == nil {
		return
	}
	if err := env.Lock(ctx); err != nil {
		w.command.Stop(name, err)
		env.Unlock()
		w.command.ForgetAllBut("")
		w.opened = nil
	}
}

// each takes a step in every active environment.
func (w *wave[P]) each(step func(P) error) {
	for _, p := range slices.Clone(w.active) {
		if err := step(p); err != nil {
			w.command.Stop(p.base().env.Name, err)
			w.remove(p.base().env)
		}
	}
}

func (w *wave[P]) remove(env *engine.Environment) {
	w.active = slices.DeleteFunc(w.active, func(p P) bool { return p.base().env == env })
	w.graph.leave(env.Name)
	env.Unlock()
}

// prepare finds the work, and returns the environments that are yet to be locked for it. One with nothing to do takes no lock, and so writes nothing.
func (w *wave[P]) prepare(ctx context.Context) (writers engine.Environments) {
	w.each(func(p P) error { return p.survey(ctx) })
	byName, selected := map[unit.EnvironmentName]P{}, map[unit.EnvironmentName]unit.Set{}
	var all engine.Environments
	for _, p := range w.active {
		r := p.base()
		all, byName[r.env.Name], selected[r.env.Name] = append(all, r.env), p, unit.SetOf(r.selected)
	}
	w.graph.order = all.Units()
	for _, id := range w.graph.order {
		if selected[id.Environment][id.Unit] {
			byName[id.Environment].consider(ctx, id.Unit)
		}
	}
	w.each(func(p P) error {
		writes, err := p.preflight(ctx)
		if env := p.base().env; writes && err == nil && !env.Ledger.Locked() {
			writers = append(writers, env)
		}
		return err
	})
	return writers
}

// lock waits for no lease, unless its environment is the wave's only one.
func (w *wave[P]) lock(ctx context.Context, writers engine.Environments) {
	take := (*engine.Environment).TryLock
	if len(w.opened) == 1 {
		take = (*engine.Environment).Lock
	}
	for _, env := range writers {
		if slices.Contains(w.postponed, env.Name) {
			continue
		}
		switch err := take(env, ctx); {
		case w.command.WouldWait() && finding.From(err, finding.Internal).Has(receipt.CodeBusy):
			w.busy = env.Name
			w.postpone(env)
		case err != nil:
			w.command.Stop(env.Name, err)
			w.remove(env)
		}
	}
	// An environment's decisions rest on the records of those that it reads.
	for _, env := range w.opened {
		env.Survey.Reset()
	}
}

func (w *wave[P]) postpone(env *engine.Environment) {
	w.postponed = append(w.postponed, env.Name)
	w.remove(env)
	for _, other := range w.opened {
		if w.graph.runs[other.Name] != nil && slices.Contains(other.Upstream(), env.Name) {
			w.postpone(other)
		}
	}
}

// execute runs the tasks, and then finishes each environment.
func (w *wave[P]) execute(ctx context.Context) {
	w.graph.run()
	for _, p := range w.active {
		r := p.base()
		if err := r.halted(ctx); err != nil {
			w.command.Stop(r.env.Name, err)
			r.decidesAgain = false
		}
		// All are dropped before any is made again, since each may rest on the others.
		if r.decidesAgain {
			r.env.Survey.Reset()
		}
	}
	for _, p := range w.active {
		w.command.Stop(p.base().env.Name, p.finish(ctx))
	}
}
