package lifecycle

import (
	"fmt"
	"maps"

	"nyl/internal/driver"
	"nyl/internal/receipt"
)

// OutputMarks stands in for a unit's sensitive outputs, whose values may not be recorded
// even as a hash. An output's mark moves with each run that changes it.
type OutputMarks struct {
	// Named holds the marks that differ from Rest. One is empty while a change of its output is pending.
	Named map[string]string
	Rest  string
}

// Of returns an output's mark.
func (m OutputMarks) Of(output string) string {
	if mark, ok := m.Named[output]; ok {
		return mark
	}
	return m.Rest
}

// outputMarksOf returns a record's marks. An output that is not followed moves with every change of its unit.
func outputMarksOf(r *receipt.Record) OutputMarks {
	marks := OutputMarks{Rest: markOf(r)}
	if len(r.OutputRevisions) > 0 {
		marks.Named = map[string]string{}
	}
	for name, revision := range r.OutputRevisions {
		marks.Named[name] = fmt.Sprintf("%s/%d", r.UID, revision)
	}
	return marks
}

// plannedOutputMarks returns the marks that will stand once a plan is applied.
func plannedOutputMarks(plan driver.Plan, r *receipt.Record) OutputMarks {
	if r == nil || r.Sent == nil || stateMoved(plan, r) {
		return OutputMarks{}
	}
	marks := outputMarksOf(r)
	if marks.Named == nil && len(plan.OutputChanges) > 0 {
		marks.Named = map[string]string{}
	}
	for name := range plan.OutputChanges {
		marks.Named[name] = ""
	}
	return marks
}

// FollowOutputs makes a record note from now on when each of these outputs changes. No mark
// moves by that. Only the outputs that have a reader are followed, since it takes a newer state format.
func FollowOutputs(r *receipt.Record, outputs []string) *receipt.Record {
	next := *r
	if len(outputs) > 0 {
		next.OutputRevisions = map[string]int{}
	}
	for _, name := range outputs {
		next.OutputRevisions[name] = r.Revision
	}
	maps.Copy(next.OutputRevisions, r.OutputRevisions)
	return &next
}

// revisedOutputs returns a record's OutputRevisions once a plan is under way as the given revision.
// An output changes in the state also when the apply then fails, so the intent counts.
func revisedOutputs(r *receipt.Record, plan driver.Plan, revision int) map[string]int {
	revisions := maps.Clone(r.OutputRevisions)
	for name := range revisions {
		if _, changes := plan.OutputChanges[name]; changes || stateMoved(plan, r) {
			revisions[name] = revision
		}
	}
	return revisions
}
