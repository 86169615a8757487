package ledger

import (
	"context"
	"path/filepath"

	"nyl/internal/driver"
	"nyl/internal/durable"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// Rescues is where a clone keeps the native states that backends refused. nyl never deletes one.
type Rescues struct {
	Folder string
	// Recipients are the age keys for which a copy goes into the shared state too.
	Recipients []string
}

// File returns where the state that an attempt left is kept.
func (r Rescues) File(id receipt.AttemptID) string {
	return filepath.Join(r.Folder, string(id)+driver.StateFileSuffix)
}

// fileOf keeps a state that came sealed from passing for one that can be pushed.
func (r Rescues) fileOf(id receipt.AttemptID, state []byte) string {
	if receipt.IsSealed(state) {
		return r.File(id) + ".age"
	}
	return r.File(id)
}

func (r Rescues) store(id receipt.AttemptID, state []byte) error {
	if err := durable.WriteFile(r.fileOf(id, state), state, 0o600); err != nil {
		return finding.Errorf(runner.CodeStateRescued, "a backend refused a native state, and its copy can't be filed: %v", err).
			WithHint("it is the only record of real resources, and stays with its attempt under nyl/attempts in the Git folder; make room, and run nyl again")
	}
	return nil
}

// putWithRescue adds a record to a change. With a rescued state, it first keeps
// that safe, and the record holds the unit.
func (a Attempts) putWithRescue(change *receipt.Change, r *receipt.Record, id receipt.AttemptID, state []byte) error {
	if state == nil {
		change.Put = append(change.Put, r)
		return nil
	}
	if err := a.Rescues.store(id, state); err != nil {
		return err
	}
	if len(a.Rescues.Recipients) > 0 && !receipt.IsSealed(state) {
		var err error
		if state, err = receipt.Seal(state, a.Rescues.Recipients); err != nil {
			return err
		}
	}
	rescue := receipt.Rescue{Attempt: id, At: a.Now(), Sealed: receipt.IsSealed(state)}
	if rescue.Sealed {
		change.Rescued = map[unit.Name][]byte{r.Name: state}
	}
	change.Subject += ", state rescued, unit held"
	change.Put = append(change.Put, lifecycle.Rescue(r, rescue))
	return nil
}

// RecordRescue holds a unit for a state that was rescued outside its open attempt.
func (a Attempts) RecordRescue(ctx context.Context, from runner.Attempt, state []byte) (err error) {
	name := from.Unit.Unit
	change := receipt.Change{Subject: string(name) + ": the backend refused a state"}
	switch r := a.Ledger.Get(name); {
	case r == nil:
		if err = a.Rescues.store(from.ID, state); err == nil {
			a.Warn(finding.Warnf(runner.CodeStateRescued, "a native state of %s, which is no longer recorded, was rescued to %s", name, a.Rescues.fileOf(from.ID, state)))
		}
	case r.Rescue == nil || r.Rescue.Attempt != from.ID:
		if err = a.putWithRescue(&change, r, from.ID, state); err == nil {
			err = a.Ledger.Commit(ctx, change)
		}
	}
	if err == nil {
		a.Runner.Discard(from)
	}
	return err
}
