package report

import (
	"time"

	"nyl/internal/git"
)

// Watch is where a watch that follows a branch stands.
type Watch struct {
	// Follow is REMOTE/BRANCH, and Commit its tip as of LastFetch, the last that succeeded.
	Follow    string
	Commit    git.CommitID
	LastFetch time.Time
	// LastReconcile is when the last reconcile ended, and Exit how.
	LastReconcile time.Time
	Exit          ExitCode
	// Status is the latest status of Commit, or nil.
	Status *Report
}
