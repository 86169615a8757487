package pullrequest

import "nyl/internal/finding"

const (
	// CodeConflict: the pull request can't be merged into its base. Resolve the conflict.
	CodeConflict finding.Code = "NYL-PR-CONFLICT"
	// CodeFork: the pull request comes from a fork, whose code is not planned before its merge.
	CodeFork finding.Code = "NYL-PR-FORK"
	// CodeOutdated: the pull request is no longer open, or got a new commit while it was planned.
	CodeOutdated finding.Code = "NYL-PR-OUTDATED"
	// CodeNone warns that a plan waits, and that there is no merged pull request to post it on.
	CodeNone finding.Code = "NYL-PR-NONE"
)
