package tofu

import (
	"strings"

	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// checkWarnings makes a warning of each failing check block. mask must know the
// secrets of the plan or state that the checks come from.
func checkWarnings(checks []native.FailedCheck, mask func(string) string) finding.List {
	var warnings finding.List
	for _, check := range checks {
		text := check.Address + " fails"
		if len(check.Messages) > 0 {
			text += ": " + strings.Join(check.Messages, "; ")
		}
		warnings = append(warnings, finding.Warnf(CodeCheckBlock, "%s", clip(mask(text))).
			WithHint("a check block stops nothing; correct what it reports, or the check"))
	}
	return warnings
}
