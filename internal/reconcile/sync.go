package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// Sync verifies the units whose time has come, and repairs their drift where their sync policy allows.
func (e *Engine) Sync(ctx context.Context, o Options) *Report { return e.syncOnce(ctx, o).Report }

// round is the result of one sync.
type round struct {
	*Report
	// checked says that units had their turn.
	checked bool
	// next is when the next check is due, or zero if that is not known.
	next time.Time
}

func (e *Engine) syncOnce(ctx context.Context, o Options) (result round) {
	result.Report = e.inEnvironment(ctx, "sync", o, func(env *environment) error {
		r := env.newRun(false)
		names, err := r.prepareSync(ctx)
		if err == nil && len(names) > 0 {
			if err = env.lock(ctx); err == nil {
				names, err = r.prepareSync(ctx)
			}
		}
		if err != nil {
			clear(env.report.Units)
			return err
		}
		if result.checked = len(names) > 0; result.checked {
			err = r.execute(ctx, r.syncTasks(ctx, names))
		} else if len(env.report.Units) == 0 {
			env.report.Sayf("no unit's check is due")
		}
		r.conclude(exitOfFinding)
		result.next = r.nextCheck()
		return err
	})
	return result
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
	if r.outdated, err = r.isRollback(ctx); err != nil {
		return nil, err
	}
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
	// A repair can leave a unit due that has no turn itself, and its consumers must learn of that.
	joints := r.linkProducers(tasks)
	for _, joint := range joints {
		joint.do = func() {
			r.provide(joint.name, lifecycle.OfferOf(r.decideNow(ctx, joint.name, false).Decision, r.ledger.get(joint.name)))
		}
	}
	return slices.Concat(all, joints)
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
