package command

import (
	"fmt"
	"os/exec"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/secret"
)

// Forecast implements driver.Forecaster.
func (kind) Forecast(request driver.Request, masker *secret.Masker) (driver.Plan, bool) {
	s, faults := readSpec(request.Fields, driver.Files{Project: request.Folders.Project})
	if faults != nil || request.Operation != driver.OperationApply || !s.Values.IsZero() && s.Values.Type() != digest.TypeObject {
		return driver.Plan{}, false
	}
	// Inspect has found a program of the source tree already.
	step := s.step(request.Operation)
	if !step.inTree() {
		if _, err := exec.LookPath(step.args[0]); err != nil {
			return driver.Plan{}, false
		}
	}
	return step.plan(masker), true
}

// plan is all that can be said of a step before it runs.
func (s step) plan(masker *secret.Masker) driver.Plan {
	return driver.Plan{Opaque: true, Text: fmt.Sprintf("runs %s\n", masker.MaskValue(digest.Strings(s.args)))}
}
