package git

import "nyl/internal/finding"

const (
	// CodeNotInstalled says that there is no git executable. Install Git and put it on PATH.
	CodeNotInstalled finding.Code = "NYL-GIT-NOT-INSTALLED"
	// CodeOld warns that this Git lacks something that nyl relies on. Upgrade Git.
	CodeOld finding.Code = "NYL-GIT-OLD"
	// CodeNoRepository says that a folder lies in no worktree that Git will
	// use. Change to the project's folder, or run `git init`.
	CodeNoRepository finding.Code = "NYL-GIT-NO-REPOSITORY"
	// CodeRevision says that a revision is malformed or names no commit. Correct it, or fetch it.
	CodeRevision finding.Code = "NYL-GIT-REVISION"
	// CodeUnreachable says that a remote can't be read. Check its address, the
	// network and Git's credentials.
	CodeUnreachable finding.Code = "NYL-STATE-UNREACHABLE"
	// CodeURL says that a repository's address is malformed, holds a credential or would
	// run a command. Give a plain address, and leave credentials to Git's own helpers.
	CodeURL finding.Code = "NYL-GIT-URL"
)
