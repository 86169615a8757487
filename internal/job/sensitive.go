package job

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// addSensitive reads the sensitive outputs that a job refers to from their producers' native states.
func (l *Launcher) addSensitive(ctx context.Context, j *Job, spec *runner.Spec) error {
	byProducer := map[unit.ID][]unit.Reference{}
	for _, reference := range j.Sent.Spec.SensitiveReferences() {
		id := unit.ID{Environment: cmp.Or(reference.Environment, l.env.Name), Unit: reference.Unit}
		byProducer[id] = append(byProducer[id], reference)
	}
	if len(byProducer) > 0 {
		spec.Sensitive = unit.Bindings{}
	}
	for _, id := range slices.SortedFunc(maps.Keys(byProducer), unit.ID.Compare) {
		references := byProducer[id]
		published, err := l.readOutputs(ctx, j, *spec, id, references)
		if err != nil {
			faults := slices.Clone(finding.From(err, finding.Internal))
			for i := range faults {
				faults[i].Message = "the sensitive output " + references[0].String() + " can't be read: " + faults[i].Message
				faults[i].Field = string(references[0].At)
			}
			return faults
		}
		for _, reference := range references {
			if spec.Sensitive[reference.At], err = reference.Read(published); err != nil {
				return err
			}
		}
	}
	return nil
}

// readOutputs runs a producer from its record, with read access. It does so in the consumer's
// place and under the consumer's name, so that it waits for no run of the producer's.
func (l *Launcher) readOutputs(ctx context.Context, consumer *Job, place runner.Spec, id unit.ID, references []unit.Reference) (driver.Published, error) {
	theirs, err := l.launcherOf(ctx, id.Environment)
	if err != nil {
		return driver.Published{}, err
	}
	record := theirs.env.Ledger.Get(id.Unit)
	if record == nil || record.Sent == nil || slices.Contains(consumer.readers, id) {
		return driver.Published{}, finding.Errorf(engine.CodeValueMissing, "%s has no native state on record to read it from", id).
			WithHint("reconcile that unit first; to tear this one down without it, give teardown a --source in which the variable has another value")
	}
	j := Recorded(theirs.env, driver.OperationVerify, record)
	j.readers = append(slices.Clip(consumer.readers), id)
	spec := theirs.specOf(j, place.Attempt)
	spec.Lost, spec.Aside = place.Lost, place.Aside
	session, err := theirs.start(ctx, j, spec)
	if err != nil {
		return driver.Published{}, err
	}
	defer func() { _, _ = session.Close() }() // it applied nothing, and the consumer's own checkout follows
	var names []string
	for _, reference := range references {
		names = append(names, reference.Output)
	}
	stored, failure := session.ReadOutputs(names)
	if failure != nil {
		return driver.Published{}, failure
	}
	if _, fault := approval.Guard(record, record.Sent.Scope, &stored.State); fault != nil {
		return driver.Published{}, finding.Errorf(engine.CodeValueMissing, "%s", fault[0].Message).
			WithHint("see what is wrong with that state: %s", theirs.env.Line("verify").Unit(id.Unit))
	}
	for _, name := range names {
		if _, stays := stored.Values[name]; stays {
			continue
		}
		if declared, ok := record.Sent.Spec.Outputs[name]; !ok || !declared.TakesNull() {
			return driver.Published{}, finding.Errorf(engine.CodeValueMissing, "%s no longer has the output %q", id, name).
				WithHint("reconcile %s if it reads another output now; otherwise give %s that output again, and reconcile it", consumer.Name(), id.Unit)
		}
		stored.Values[name] = digest.Value{}
	}
	return driver.Published{Outputs: stored.Values}, nil
}

// launcherOf returns the launcher of an environment that a job reads from.
func (l *Launcher) launcherOf(ctx context.Context, name unit.EnvironmentName) (*Launcher, error) {
	if name == l.env.Name {
		return l, nil
	}
	l.opening.Lock()
	defer l.opening.Unlock()
	if l.others[name] == nil {
		env, err := l.env.Command.Environment(ctx, name)
		if err != nil {
			return nil, err
		}
		l.others[name] = NewLauncher(env)
	}
	return l.others[name], nil
}
