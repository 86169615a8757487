package reconcile

import (
	"cmp"
	"context"
	"time"

	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// Sync verifies the units whose time has come, and repairs their drift where their sync policy allows.
func (e *Engine) Sync(ctx context.Context, o Options) *Report {
	report, _ := e.syncOnce(ctx, o)
	return report
}

// Watch syncs until ctx ends, reading the project afresh each time. It hands
// over the report of each round that did something, or went wrong. Being
// stopped is no failure, unless it leaves a unit uncertain.
func (e *Engine) Watch(ctx context.Context, o Options, each func(*Report)) ExitCode {
	// The longest pause bounds how late a changed manifest or a freed lease is noticed.
	const shortestPause, longestPause = time.Second, 15 * time.Second
	for ctx.Err() == nil {
		report, next := e.syncOnce(ctx, o)
		if ctx.Err() != nil && len(report.Units) == 0 {
			break
		}
		if len(report.Units) > 0 || report.ExitCode != ExitDone {
			each(report)
		}
		for _, entry := range report.Units {
			if ctx.Err() != nil && entry.Executed && entry.State == lifecycle.StateUncertain {
				return ExitUncertain
			}
		}
		pause := longestPause
		if !next.IsZero() {
			pause = min(max(next.Sub(e.Now()), shortestPause), longestPause)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return ExitDone
}

// syncOnce also returns when the next check is due, or zero if it does not know.
func (e *Engine) syncOnce(ctx context.Context, o Options) (report *Report, next time.Time) {
	report = e.inEnvironment(ctx, "sync", o, func(env *environment) error {
		r := env.newRun(false)
		names, err := r.prepareSync(ctx)
		if err == nil && len(names) > 0 {
			if err = env.lock(ctx); err == nil {
				names, err = r.prepareSync(ctx)
			}
		}
		if err == nil {
			err = r.execute(ctx, r.syncTasks(ctx, names))
			r.conclude(exitOfFinding)
		} else {
			clear(env.report.Units)
		}
		next = r.nextCheck()
		if err == nil && len(names) == 0 {
			env.report.Sayf("no unit's check is due")
		}
		return err
	})
	return report, next
}

// prepareSync returns the units whose time has come, and reports on those alone.
func (r *run) prepareSync(ctx context.Context) ([]unit.Name, error) {
	now := r.Now()
	names, err := r.prepareVerify(ctx, func(name unit.Name) bool {
		due, scheduled := r.checkTime(name)
		return scheduled && !due.After(now)
	})
	if err != nil {
		return nil, err
	}
	for name := range r.report.Units {
		if due, scheduled := r.checkTime(name); !scheduled || due.After(now) {
			delete(r.report.Units, name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	r.outdated = r.guardOrder(ctx) != nil
	// The manifests say what may be repaired, so they are held to the same rules as in a reconcile.
	return names, cmp.Or(r.guardProtected(ctx), r.refuseDirty(r.dirtyConfiguration()))
}

func (r *run) checkTime(name unit.Name) (due time.Time, scheduled bool) {
	u, record := r.declared.Units[name], r.ledger.get(name)
	if u == nil || u.Governing.Sync == nil || record == nil {
		return time.Time{}, false
	}
	due, err := lifecycle.NextCheck(*u.Governing.Sync, record)
	return due, err == nil // the schedule was checked with its manifest
}

func (r *run) nextCheck() (next time.Time) {
	for _, name := range r.selected {
		due, scheduled := r.checkTime(name)
		if scheduled && lifecycle.Unverifiable(r.standings[name].Decision, r.ledger.get(name)) == "" && (next.IsZero() || due.Before(next)) {
			next = cmp.Or(due, r.Now())
		}
	}
	return next
}

func (r *run) syncTasks(ctx context.Context, names []unit.Name) []*task {
	tasks := map[unit.Name]*task{}
	all := make([]*task, len(names))
	for i, name := range names {
		all[i] = r.newTask(ctx, name, func(ctx context.Context) *UnitReport { return r.syncUnit(ctx, name) })
		tasks[name] = all[i]
	}
	return append(all, r.linkProducers(tasks)...)
}

// syncUnit is a unit's turn in a sync. It is decided now, because a producer's
// repair may have left it due, and then its recorded source must not be applied.
func (r *run) syncUnit(ctx context.Context, name unit.Name) *UnitReport {
	now := r.decideNow(ctx, name, false)
	entry := r.reportOn(name, now.Decision)
	policy := unit.PolicyObserve
	if sync := r.governing(name).Sync; sync != nil {
		policy = sync.Policy
	}
	if r.verify(ctx, r.ledger.get(name), entry) && now.State.Settled() && policy != unit.PolicyObserve && r.halted(ctx) == nil {
		j := r.recordedJob(driver.OperationApply, r.ledger.get(name), entry)
		j.ceiling, j.current = policy, true
		r.perform(ctx, j)
		switch entry.State {
		case lifecycle.StateBlocked:
			entry.State = lifecycle.StateDrifted
		case lifecycle.StateAwaitingApproval:
			entry.Next = r.approveRepair(name)
		default:
			entry.exit = exitOfState(entry)
		}
	}
	if entry.Executed {
		r.provide(name, r.offerAfter(name, now, entry, nil))
	} else {
		r.provide(name, lifecycle.OfferOf(now.Decision, r.ledger.get(name)))
	}
	return entry
}

// approveRepair returns the command that approves a waiting repair: sync itself takes no approvals.
func (r *run) approveRepair(name unit.Name) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	value := r.approvable[name]
	delete(r.approvable, name)
	return r.command("reconcile").unit(name).with("--refresh", "--approve", value).String()
}
