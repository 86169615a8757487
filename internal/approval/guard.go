package approval

import (
	"fmt"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
)

// Guard compares the native state that a plan saw with the recorded one. It
// returns a fault, or why the plan needs a reviewed digest, or neither.
func Guard(r *receipt.Record, scope driver.Scope, seen *driver.NativeState) (review string, fault finding.List) {
	recorded := r.Native
	if recorded == nil || seen == nil || seen.Lineage == recorded.Lineage && seen.Serial >= recorded.Serial {
		return "", nil
	}
	acknowledged := func(code finding.Code) bool {
		return r.Acknowledgement != nil && r.Acknowledgement.Finding == code && r.Acknowledgement.Scope == scope
	}
	// Some backends make a new, empty state during init, which would hide a lost one.
	if !seen.Exists() || seen.Lineage != recorded.Lineage && seen.Empty() {
		if acknowledged(CodeStateMissing) {
			return "", nil
		}
		return "", finding.List{finding.Errorf(CodeStateMissing,
			"the native state is missing from %s, so nothing was changed (recorded: lineage %s, serial %d, resources %d)",
			scope, recorded.Lineage, recorded.Serial, recorded.Resources)}
	}
	how := fmt.Sprintf("has lineage %s, not the recorded %s", seen.Lineage, recorded.Lineage)
	if seen.Lineage == recorded.Lineage {
		how = fmt.Sprintf("has serial %d, older than the recorded %d", seen.Serial, recorded.Serial)
	}
	if acknowledged(CodeStateReplaced) || r.Repair != nil {
		return "its native state " + how, nil
	}
	return "", finding.List{finding.Errorf(CodeStateReplaced, "the native state in %s %s, so nothing was changed", scope, how)}
}

// GuardCode returns the code of Guard's fault, if the findings hold one.
func GuardCode(findings finding.List) finding.Code {
	for _, f := range findings {
		if f.Code == CodeStateMissing || f.Code == CodeStateReplaced {
			return f.Code
		}
	}
	return ""
}
