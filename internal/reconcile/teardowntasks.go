package reconcile

import (
	"context"
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/ownership"
	"nyl/internal/receipt"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// teardowns is the part of a run that destroys.
type teardowns struct {
	run *run
	// adjust, if set, has the last word on each job.
	adjust func(context.Context, *job.Job) error
}

// addTasks gives each unit a task, after those of its consumers.
func (d teardowns) addTasks(ctx context.Context, names []unit.Name) {
	if len(names) == 0 {
		return
	}
	env := d.run.env
	ownership.WarnOfPreviews(ctx, env, names)
	consumers, records := map[unit.Name][]unit.Name{}, env.Ledger.All()
	for _, name := range slices.Sorted(maps.Keys(records)) {
		for _, producer := range records[name].Edges {
			consumers[producer] = append(consumers[producer], name)
		}
	}
	tasks := map[unit.Name]*task{}
	for _, name := range names {
		tasks[name] = d.run.newTask(name, func() *turn { return d.take(ctx, name, d.users(name, consumers[name], tasks)) })
	}
	d.run.teardowns = tasks
	for _, name := range names {
		for _, consumer := range consumers[name] {
			d.run.tearDownAfter(name, env.ID(consumer))
		}
	}
}

// linkReaders makes each teardown wait for its readers in the graph's other environments.
func (r *run) linkReaders() {
	for name := range r.teardowns {
		for _, reader := range r.gate.neighbours.Readers[name] {
			r.tearDownAfter(name, reader)
		}
	}
}

// tearDownAfter makes a teardown wait for the turn in which a consumer goes too, or gives up its dependency.
func (r *run) tearDownAfter(name unit.Name, consumer unit.ID) {
	theirs, t := r.graph.runs[consumer.Environment], r.teardowns[name]
	if theirs == nil {
		return
	}
	if first := theirs.teardowns[consumer.Unit]; first != nil {
		t.After = append(t.After, first)
	} else if first := theirs.tasks[consumer.Unit]; first != nil && r.env.Declared.Enabled(name) == nil {
		t.After = append(t.After, first)
	}
}

// readers returns the units of other environments whose resources may still lean on a unit's.
func (d teardowns) readers(name unit.Name) (readers []string) {
	r := d.run
	for _, id := range r.gate.neighbours.Readers[name] {
		if theirs := r.graph.runs[id.Environment]; theirs == nil || theirs.asReader(id.Unit, r.env.ID(name)).Uses(r.preview) {
			readers = append(readers, id.String())
		}
	}
	return readers
}

func (r *run) asReader(name unit.Name, producer unit.ID) lifecycle.Reader {
	u, record, t := r.env.Declared.Enabled(name), r.env.Ledger.Get(name), r.turnOf(name)
	return lifecycle.Reader{
		Declared: u != nil && slices.Contains(u.Spec.Reads(), producer),
		Recorded: record != nil && record.Sent != nil && slices.Contains(record.Sent.Spec.Reads(), producer),
		LetsGo:   t != nil && (u != nil || r.teardowns[name] != nil), Settled: t != nil && t.state().Settled(),
	}
}

// users returns the units whose resources may still lean on a unit's.
func (d teardowns) users(name unit.Name, consumers []unit.Name, tasks map[unit.Name]*task) []string {
	r, users := d.run, d.readers(name)
	for _, other := range consumers {
		t, theirs := r.turnOf(other), tasks[other]
		consumer := lifecycle.Consumer{
			Record: r.env.Ledger.Get(other), Declared: r.env.Declared.Enabled(other), Settled: t != nil && t.state().Settled(),
			GoesToo: theirs != nil, GoesLater: theirs != nil && !slices.Contains(tasks[name].After, theirs),
		}
		if consumer.Uses(name, r.preview) {
			users = append(users, string(other))
		}
	}
	return users
}

// take is a recorded unit's turn to be destroyed.
func (d teardowns) take(ctx context.Context, name unit.Name, users []string) *turn {
	r := d.run
	record := r.env.Ledger.Get(name)
	t := newTurn(r.env, name, lifecycle.Decision{Action: lifecycle.ActionTeardown, Reasons: r.turnOf(name).decision.Reasons})
	t.kind, t.needs = record.Kind, record.Edges
	j := job.Recorded(r.env, driver.OperationDestroy, record)
	j.Preview = r.preview
	o := newOutcome(j)
	switch {
	case len(users) > 0:
		inUse := d.inUse(name, users)
		o.addFindings(inUse)
		o.end(lifecycle.EndDenied, inUse.Message)
	case r.executor.halted(ctx) != nil, d.adjust != nil && r.executor.haltOn(d.adjust(ctx, j)):
	default:
		j.Inputs = receipt.Inputs{Key: teardownKey(record, j.Sent)}
		o = r.executor.perform(ctx, j, t)
	}
	t.advance(o)
	return t
}

func (d teardowns) inUse(name unit.Name, users []string) finding.Finding {
	f := finding.Errorf(CodeTeardownConsumers, "%s is still used by %s", name, words.Join(users))
	if len(d.readers(name)) > 0 {
		return f.WithHint("in the other environments, remove the references or the units that hold them, and reconcile there first")
	}
	return f.WithHint("reconcile them without the dependency, let go of a retained one with nyl state forget, or take them down too: %s",
		d.run.env.Line("teardown").Unit(name).With("--with-dependents"))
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
func earlierTeardownKey(j *job.Job) digest.Key {
	if r := j.Record; j.Operation == driver.OperationDestroy && r.Failure != nil && r.Failure.Destroying() && r.Sent.Source == j.Sent.Source {
		return r.Failure.Key
	}
	return ""
}
