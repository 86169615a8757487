package tofu

import (
	"fmt"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// rescuer saves a state that the backend refused from going with the checkout.
type rescuer struct{ unit *unitRun }

// keepUnsavedState rescues the state if a failed apply could not save it, and
// returns the failure that says so.
func (r rescuer) keepUnsavedState(failed *callError) *driver.Failure {
	if failed == nil {
		return nil
	}
	content, err := r.rescue(failed.state)
	if state, _ := native.ParseState(content); state != nil {
		r.unit.masks.learnState(state)
	}
	refused := finding.Errorf(CodeStateUnsaved, "the backend refused the new state")
	switch {
	case err != nil:
		refused.Message += ", and " + err.Error()
	case content != nil:
		return &driver.Failure{Findings: finding.List{refused.WithHint("repair the backend, and push the rescued state before anything else runs")}}
	case failed.says("Failed to persist state to backend"):
		refused.Message += ", and " + r.unit.kind.Executable + " left no copy of it"
	default:
		return nil
	}
	// The tool prints the state only when it could not write that file.
	if err != nil && failed.state == nil {
		refused = refused.WithHint("copy %s to a safe place before any other nyl command: it is the only record of what was changed", r.unit.erroredState())
	} else {
		refused = refused.WithHint("import what the apply created, with `nyl hold %[1]s --reason …` and `nyl exec %[1]s --reason … -- import ADDRESS ID`", r.unit.selection())
	}
	return &driver.Failure{Findings: finding.List{refused}, Uncertain: true, NonRetryable: true}
}

// rescue moves an unsaved state to the rescue file and returns it, or nil if
// there is none. A printed one is preferred: the tool's file is then no good.
func (r rescuer) rescue(printed []byte) ([]byte, error) {
	content, err := driver.RescueState(r.unit.erroredState(), r.unit.request.Folders.RescueFile, printed)
	if err != nil {
		return content, fmt.Errorf("it could not be rescued: %w", err)
	}
	return content, nil
}
