package reconcile

import (
	"context"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// teardown is the part of a run that destroys.
type teardown struct {
	units []unit.Name
	// applies is the run's other tasks: a consumer may have to give up its dependency first.
	applies map[unit.Name]*task
	// adjust, if set, has the last word on each job.
	adjust func(context.Context, *job) error
}

// teardownTasks returns a task for each unit, after those of its consumers.
func (r *run) teardownTasks(ctx context.Context, t teardown) []*task {
	consumers := map[unit.Name][]unit.Name{}
	records := r.ledger.all()
	for _, name := range sortedKeys(records) {
		for _, producer := range records[name].Edges {
			consumers[producer] = append(consumers[producer], name)
		}
	}
	tasks := map[unit.Name]*task{}
	all := make([]*task, len(t.units))
	for i, name := range t.units {
		all[i] = r.newTask(ctx, name, func(ctx context.Context) *UnitReport {
			return r.tearDown(ctx, name, r.liveConsumers(name, consumers[name], tasks), t.adjust)
		})
		tasks[name] = all[i]
	}
	for _, name := range t.units {
		for _, consumer := range consumers[name] {
			if first := tasks[consumer]; first != nil {
				tasks[name].after = append(tasks[name].after, first)
			} else if first := t.applies[consumer]; first != nil && r.declared.Units[name] == nil {
				tasks[name].after = append(tasks[name].after, first)
			}
		}
	}
	return all
}

// liveConsumers returns the units whose resources may still lean on a unit's.
func (r *run) liveConsumers(name unit.Name, consumers []unit.Name, teardowns map[unit.Name]*task) []string {
	live := slices.Clone(r.readers[name])
	for _, consumer := range consumers {
		record := r.ledger.get(consumer)
		if record == nil || record.Sent == nil || !slices.Contains(record.Edges, name) {
			continue
		}
		u, goesToo := r.declared.Units[consumer], teardowns[consumer]
		switch {
		case goesToo != nil && !slices.Contains(teardowns[name].after, goesToo):
			// Their recorded edges form a cycle, so one has to go first.
		case r.preview && (goesToo != nil || u != nil && !slices.Contains(u.Needs(), name)):
		case u != nil && !slices.Contains(u.Needs(), name) && r.isSettled(consumer):
		default:
			live = append(live, string(consumer))
		}
	}
	return live
}

// isSettled reports whether this run has found a unit current.
func (r *run) isSettled(name unit.Name) bool {
	entry := r.entryOf(name)
	return entry != nil && entry.State.Settled()
}

// tearDown is a recorded unit's turn to be destroyed.
func (r *run) tearDown(ctx context.Context, name unit.Name, consumers []string, adjust func(context.Context, *job) error) *UnitReport {
	record, entry := r.ledger.get(name), r.entryOf(name)
	entry = &UnitReport{
		Kind: record.Kind, State: lifecycle.StatePendingTeardown, Needs: record.Edges, Next: r.again.String(),
		Reasons: slices.Clone(entry.Reasons), Findings: finding.List{},
	}
	if len(consumers) > 0 {
		f := finding.Errorf(CodeTeardownConsumers, "%s is still used by %s", name, join(consumers)).
			WithHint("reconcile them without the dependency, let go of a retained one with nyl state forget, or take them down too: %s",
				r.command("teardown").unit(name).with("--with-dependents"))
		if len(r.readers[name]) > 0 {
			f = f.WithHint("in the other environments, remove the references or the units that hold them, and reconcile there first")
		}
		entry.State, entry.Next = lifecycle.StateBlocked, ""
		entry.Reasons, entry.Findings = append(entry.Reasons, f.Message), finding.List{f}
		return entry
	}
	if r.halted(ctx) != nil {
		entry.Reasons = append(entry.Reasons, stoppedFirst)
		return entry
	}
	j := r.recordedJob(driver.OperationDestroy, record, entry)
	if adjust != nil && !r.keep(adjust(ctx, j)) {
		return entry
	}
	j.inputs = receipt.Inputs{Key: teardownKey(record, j.sent)}
	r.perform(ctx, j)
	return entry
}

// teardownKey stands for the code that a destroy plan runs: the receipt's key,
// or where that is not of this source, a digest of what is sent.
func teardownKey(r *receipt.Record, sent receipt.Sent) digest.Key {
	if r.Receipt != nil && !r.Superseded && r.Sent.Source == sent.Source {
		return r.Receipt.Key
	}
	return digest.Key(digest.Of(digest.Array(
		sent.Bound.Fill(sent.Spec.Fields), digest.String(string(sent.Source.Tree)), digest.String(string(sent.Source.Remote)),
	)))
}

// earlierTeardownKey returns the key of a failed teardown that a job takes up again from the same source.
func earlierTeardownKey(j *job) digest.Key {
	if r := j.record; j.operation == driver.OperationDestroy && r.Failure != nil && r.Failure.Destroying() && r.Sent.Source == j.sent.Source {
		return r.Failure.Key
	}
	return ""
}
