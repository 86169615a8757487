package reconcile

import (
	"cmp"
	"context"
	"time"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Sync verifies the units whose time has come, and repairs their drift where their sync policy allows.
func Sync(ctx context.Context, e *engine.Engine, o engine.Options) *report.Report {
	return syncOnce(ctx, e, o).report
}

// round is the result of one sync.
type round struct {
	report *report.Report
	// turns is the units whose time had come, and checked says that any of them ran.
	turns   map[unit.Name]*turn
	checked bool
	// next is when the next check is due, or zero if that is not known.
	next time.Time
}

// syncRun is a run of sync.
type syncRun struct {
	run *run
	env *engine.Environment
}

func syncOnce(ctx context.Context, e *engine.Engine, o engine.Options) (result round) {
	result.report = e.InEnvironment(ctx, "sync", o, func(env *engine.Environment) error {
		s := syncRun{run: newRun(env, false), env: env}
		names, err := s.prepare(ctx)
		if err == nil && len(names) > 0 {
			if err = env.Lock(ctx); err == nil {
				names, err = s.prepare(ctx)
			}
		}
		if err != nil {
			return err
		}
		if len(s.run.turns) == 0 {
			env.Command.Report.Sayf("no unit's check is due")
		}
		s.addTasks(ctx, names)
		err = s.run.execute(ctx)
		end := s.run.checksConclusion(ctx)
		end.approveAlone = s.approveRepair
		s.run.conclude(end)
		result.turns, result.checked, result.next = s.run.turns, len(names) > 0, s.nextCheck(ctx)
		return err
	})
	return result
}

// prepare returns the units whose time has come.
func (s syncRun) prepare(ctx context.Context) ([]unit.Name, error) {
	now, guard := s.env.Command.Engine.Now(), s.env.Source
	names, err := s.run.prepareChecks(ctx, func(name unit.Name) bool {
		due, scheduled := s.checkTime(name)
		return scheduled && !due.After(now)
	})
	if err != nil || len(names) == 0 {
		return nil, err
	}
	outdated, err := guard.IsRollback(ctx)
	if err != nil {
		return nil, err
	}
	s.env.DistrustManifests(outdated)
	// The manifests say what may be repaired, so they are held to the same rules as in a reconcile.
	return names, cmp.Or(guard.RequireProtected(ctx), guard.RequireCommittedConfiguration())
}

func (s syncRun) checkTime(name unit.Name) (due time.Time, scheduled bool) {
	u, record := s.env.Declared.Enabled(name), s.env.Ledger.Get(name)
	if u == nil || u.Governing.Sync == nil || record == nil {
		return time.Time{}, false
	}
	due, err := lifecycle.NextCheck(*u.Governing.Sync, record)
	return due, err == nil // the schedule was checked with its manifest
}

func (s syncRun) nextCheck(ctx context.Context) (next time.Time) {
	for _, name := range s.run.selected {
		due, scheduled := s.checkTime(name)
		if scheduled && lifecycle.Unverifiable(s.env.Survey.Of(ctx, name).Decision, s.env.Ledger.Get(name)) == "" && (next.IsZero() || due.Before(next)) {
			next = cmp.Or(due, s.env.Command.Engine.Now())
		}
	}
	return next
}

func (s syncRun) addTasks(ctx context.Context, names []unit.Name) {
	tasks := map[unit.Name]*task{}
	for _, name := range names {
		tasks[name] = s.run.newTask(name, func() *turn { return s.take(ctx, name) })
	}
	// A repair can leave a unit due that has no turn itself, and its consumers must learn of that.
	s.run.linkProducers(tasks, func(name unit.Name) {
		s.run.graph.offer(s.env.ID(name), lifecycle.OfferOf(s.run.decideNow(ctx, name, false).Decision, s.env.Ledger.Get(name)))
	})
}

// take is a unit's turn in a sync. It is decided now, because a producer's
// repair may have left it due, and then its recorded source must not be applied.
func (s syncRun) take(ctx context.Context, name unit.Name) *turn {
	x, before := s.run.executor, s.run.decideNow(ctx, name, false).Decision
	t, policy := newTurn(s.env, name, before), unit.PolicyObserve
	if sync := s.env.Governing(name).Sync; sync != nil {
		policy = sync.Policy
	}
	checked := x.verify(ctx, t, false)
	if t.advance(checked); checked.result.Ending == lifecycle.EndDrifted && before.State.Settled() && policy != unit.PolicyObserve && x.halted(ctx) == nil {
		j := job.Recorded(s.env, driver.OperationApply, s.env.Ledger.Get(name))
		j.Ceiling, j.Current = policy, true
		repaired := x.perform(ctx, j, t)
		repaired.result.Repair = true
		t.advance(repaired)
	}
	offer := lifecycle.OfferOf(before, s.env.Ledger.Get(name))
	if t.executed {
		offer = lifecycle.OfferAfter(before.State, t.state(), nil, s.env.Ledger.Get(name))
	}
	s.run.graph.offer(s.env.ID(name), offer)
	return t
}

// approveRepair returns the command that approves a waiting repair: sync itself takes no approvals.
func (s syncRun) approveRepair(t *turn) report.Command {
	return s.env.Line("reconcile").Unit(t.name).With("--refresh", "--approve", t.approval)
}
