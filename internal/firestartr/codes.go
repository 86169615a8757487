package firestartr

import (
	"nyl/internal/finding"
	"nyl/internal/proposal"
)

const (
	// CodeRefused marks a claim that gets no unit, such as one whose state key is
	// unknown. Remove the cause and run the command again, which then adds it.
	CodeRefused finding.Code = "NYL-FIRESTARTR-REFUSED"
	// CodeInput marks a project that has no claim, or a --rendered that can't be read.
	CodeInput finding.Code = "NYL-FIRESTARTR-INPUT"
)

// refusal says why a claim gets no unit.
func refusal(at finding.Position, format string, args ...any) finding.Finding {
	return finding.Errorf(CodeRefused, format, args...).At(at)
}

// remark is written beside a document, and disables nothing.
func remark(at finding.Position, format string, args ...any) finding.Finding {
	return finding.Warnf(proposal.CodeUndecided, format, args...).At(at)
}

// obstacle disables the unit that it is written beside.
func obstacle(at finding.Position, format string, args ...any) finding.Finding {
	return finding.Errorf(proposal.CodeUndecided, format, args...).At(at)
}
