package driver

import (
	"io/fs"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// Discoverer is a Driver that can find units in a repository that declares none yet.
type Discoverer interface {
	// Discover returns its candidates in the order of their folders. It changes nothing.
	Discover(Survey) []Candidate
}

// Survey is a worktree to look through.
type Survey struct {
	Files Files
	// Paths is the files to consider, from the worktree root.
	Paths []string
	// Ignored reports whether Git ignores a path.
	Ignored func(path string) bool
	// Disk is the worktree with its ignored files, and Root its absolute path.
	Disk fs.FS
	Root string
}

// Evidence says how well a folder fits a kind. Of several kinds, the highest wins.
type Evidence int

// The grades of evidence.
const (
	// EvidenceNone says that the kind could run the folder, as others could.
	EvidenceNone Evidence = iota
	// EvidenceInstalled adds that the kind's tool is on this machine.
	EvidenceInstalled
	// EvidenceFiles says that the folder's files name the kind.
	EvidenceFiles
)

// Candidate is a unit that could be declared.
type Candidate struct {
	// Dir is the folder of its code, from the worktree root.
	Dir      string
	Evidence Evidence
	// Fields is its spec, less outputs, in the order for a manifest. Texts are literal.
	Fields []ProposedField
	// Outputs has no Type where that could not be decided.
	Outputs Outputs
	// Scope is its native state, and Reads those that its code reads by itself.
	Scope Scope
	Reads []StateRead
	// Findings is what could not be decided, each with its fix.
	Findings finding.List
}

// ProposedField is one field of a spec, with a line that explains it.
type ProposedField struct {
	Name    string
	Value   digest.Value
	Comment string
}

// StateRead is a place where code reads a native state. Scope is zero if only a run can tell which.
type StateRead struct {
	Scope    Scope
	Position finding.Position
}
