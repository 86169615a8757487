// Package finding holds coded errors and warnings. A finding says what is
// wrong, where, and how to go on; its code is part of the public contract.
//
// Each package declares the codes that it raises. Messages are lower case,
// name the cause, and leave the remedy to the hint.
package finding

import (
	"fmt"
	"strings"
)

// Code names a kind of finding, such as NYL-SOURCE-DIRTY.
type Code string

// Internal marks a fault that has no code of its own.
const Internal Code = "NYL-INTERNAL"

// Usage marks a flag or an argument that is wrong. The hint says what would be right.
const Usage Code = "NYL-USAGE"

// Severity says whether a finding stops the work.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Position is a place in a user's file. File is spelt as in a manifest: from
// the project folder, or with a leading slash from the worktree root.
type Position struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Finding is one coded error or warning.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint,omitempty"`
	Position
	// Field is a JSON pointer into a unit's spec. A driver sees no manifest, so
	// it names the field, and the engine turns that into a Position.
	Field string `json:"-"`
}

// Errorf makes a finding that stops the work.
func Errorf(code Code, format string, args ...any) Finding {
	return Finding{Code: code, Severity: SeverityError, Message: fmt.Sprintf(format, args...)}
}

// Warnf makes a finding that lets the work go on.
func Warnf(code Code, format string, args ...any) Finding {
	return Finding{Code: code, Severity: SeverityWarning, Message: fmt.Sprintf(format, args...)}
}

// Usagef makes a finding about a flag or an argument.
func Usagef(format string, args ...any) Finding { return Errorf(Usage, format, args...) }

// AsWarning returns the finding as one that lets the work go on.
func (f Finding) AsWarning() Finding {
	f.Severity = SeverityWarning
	return f
}

// WithHint adds the remedy.
func (f Finding) WithHint(format string, args ...any) Finding {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

// At places the finding in a file.
func (f Finding) At(p Position) Finding {
	f.Position = p
	return f
}

// InField places the finding in a unit's spec, by a pointer such as /varFiles/0.
func (f Finding) InField(pointer string) Finding {
	f.Field = pointer
	return f
}

func (f Finding) Error() string {
	var text strings.Builder
	if f.File != "" {
		text.WriteString(f.Position.String() + ": ")
	}
	fmt.Fprintf(&text, "%s [%s]", f.Message, f.Code)
	if f.Hint != "" {
		text.WriteString("\nhint: " + f.Hint)
	}
	return text.String()
}

// String keeps the embedded Position from speaking for the whole finding.
func (f Finding) String() string { return f.Error() }
