// Package ancestry judges commits by their history: whether one is on a protected
// branch, and whether applying one would undo another. It fetches the history that
// a shallow clone lacks, and returns an error where it can't tell. It reads no records.
package ancestry

import (
	"context"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// CodeUnprotected says that a commit is on none of the protected branches. Merge it.
const CodeUnprotected finding.Code = "NYL-SOURCE-UNPROTECTED"

const branchPrefix = "refs/heads/"

// Checker judges the commits of one clone.
type Checker struct {
	Repo    *git.Repo
	Backoff git.Backoff
	// StateRepository is the setting state.repository. It is empty if the state stays in the clone.
	StateRepository string
	// StateBranches is the starts of the names of the branches that hold state. They are not source.
	StateBranches []string
	// StartedFrom returns the address of the repository that the shared state was initialised from, or "".
	StartedFrom func(context.Context) (string, error)
}
