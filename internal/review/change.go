package review

import (
	"slices"
	"time"

	"nyl/internal/git"
)

// Change is the last time that a unit was applied or torn down. The zero Change is that of a new unit.
type Change struct {
	// Commit is empty if it is not known.
	Commit git.CommitID
	At     time.Time
}

// Covers reports whether the change already held a merge, whose approvals are then used up. Otherwise a revert
// would bring them back. branch has the commits, newest first. Only where it can't tell do the clocks decide.
func (c Change) Covers(branch []git.CommitID, merge git.CommitID, mergedAt time.Time) bool {
	if changed, merged := slices.Index(branch, c.Commit), slices.Index(branch, merge); changed >= 0 && merged >= 0 {
		return merged >= changed
	}
	return !c.At.IsZero() && !mergedAt.After(c.At)
}
