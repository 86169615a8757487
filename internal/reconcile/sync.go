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

// round is the result of one sync, or of another step of a watch.
type round struct {
	report *report.Report
	// worked says that its report is news, whatever was told before. In a sync, a unit was checked.
	worked bool
	// next is when the next check is due, or zero if that is not known.
	next time.Time
}

// syncRun is a run of sync.
type syncRun struct {
	verification
	// now is the moment at which it chose its units.
	now time.Time
}

func syncOnce(ctx context.Context, e *engine.Engine, o engine.Options) (result round) {
	result.report = e.InEnvironments(ctx, "sync", o, func(all engine.Environments) error {
		ran := carryOut(ctx, all, func(g *graph, env *engine.Environment) *syncRun {
			return &syncRun{verification: verification{run: newRun(g, env, false), env: env}}
		})
		end := checksConclusion(all)
		end.approveAlone = approveRepair
		end.write(runsOf(ran)...)
		for _, s := range ran {
			result.worked, result.next = result.worked || len(s.names) > 0, s.nextCheck(ctx, result.next)
		}
		return nil
	})
	return result
}

func (s *syncRun) survey(ctx context.Context) error {
	s.now = s.env.Command.Engine.Now()
	return s.verification.survey(ctx)
}

// consider passes over a unit whose time has not come.
func (s *syncRun) consider(ctx context.Context, name unit.Name) {
	if due, scheduled := s.checkTime(name); scheduled && !due.After(s.now) {
		s.verification.consider(ctx, name)
	}
}

func (s *syncRun) preflight(ctx context.Context) (writes bool, err error) {
	if writes, err = s.verification.preflight(ctx); err != nil || !writes {
		return false, err
	}
	guard := s.env.Source
	outdated, err := guard.IsRollback(ctx)
	if err != nil {
		return false, err
	}
	// A commit that is not proven must not loosen a sync policy before it is promoted. After an error the verdict is closed.
	verdict, _ := s.env.Promotion.Verdict(ctx)
	s.env.DistrustManifests(outdated || !verdict.Open())
	// The manifests say what may be repaired, so they are held to the same rules as in a reconcile.
	return true, cmp.Or(guard.RequireProtected(ctx), guard.RequireCommittedConfiguration())
}

func (s *syncRun) checkTime(name unit.Name) (due time.Time, scheduled bool) {
	u, record := s.env.Declared.Enabled(name), s.env.Ledger.Get(name)
	if u == nil || u.Governing.Sync == nil || record == nil {
		return time.Time{}, false
	}
	due, err := lifecycle.NextCheck(*u.Governing.Sync, record)
	return due, err == nil // the schedule was checked with its manifest
}

// nextCheck returns when the next check is due, here or else at the given time, which may be zero.
func (s *syncRun) nextCheck(ctx context.Context, next time.Time) time.Time {
	for _, name := range s.run.selected {
		due, scheduled := s.checkTime(name)
		if scheduled && lifecycle.Unverifiable(s.env.Survey.Of(ctx, name).Decision, s.env.Ledger.Get(name)) == "" && (next.IsZero() || due.Before(next)) {
			next = cmp.Or(due, s.env.Command.Engine.Now())
		}
	}
	return next
}

func (s *syncRun) addTasks(ctx context.Context) error {
	r := s.run
	if len(r.turns) == 0 {
		s.env.Report().Sayf("no unit's check is due")
	}
	for _, name := range s.names {
		r.tasks[name] = r.newTask(name, func() *turn { return s.take(ctx, name) })
	}
	// A repair can leave a unit due that has no turn itself, and its consumers must learn of that.
	r.passed = func(name unit.Name) {
		r.graph.offer(s.env.ID(name), lifecycle.OfferOf(r.decideNow(ctx, name, false).Decision, s.env.Ledger.Get(name)))
	}
	return nil
}

// take is a unit's turn in a sync. It is decided now, because a producer's
// repair may have left it due, and then its recorded source must not be applied.
func (s *syncRun) take(ctx context.Context, name unit.Name) *turn {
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
		x.publish(ctx, t, false)
	}
	offer := lifecycle.OfferOf(before, s.env.Ledger.Get(name))
	if t.executed {
		offer = lifecycle.OfferAfter(before.State, t.state(), nil, s.env.Ledger.Get(name))
	}
	s.run.graph.offer(s.env.ID(name), offer)
	return t
}

// approveRepair returns the command that approves a waiting repair: sync itself takes no approvals.
func approveRepair(env *engine.Environment, t *turn) report.Command {
	return env.Line("reconcile").Unit(t.name).With("--refresh", "--approve", t.approval)
}
