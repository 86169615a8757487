package source

import "nyl/internal/finding"

const (
	// CodeNoProject says that no nyl.toml lies in or above the folder. Change
	// to the project's folder, or run `nyl init`.
	CodeNoProject finding.Code = "NYL-PROJECT-NOT-FOUND"
	// CodeGlob says that a glob is malformed. Correct it.
	CodeGlob finding.Code = "NYL-SOURCE-GLOB"
	// CodeLink says that an input is a symlink that loops, leaves the worktree,
	// or leads to nothing that Git holds. Point it at a tracked file, by a relative path.
	CodeLink finding.Code = "NYL-SOURCE-LINK"
	// CodeSubmodule says that an input is, or lies in, a submodule or a nested
	// repository. Pin that repository as the unit's source, or leave it out of `files`.
	CodeSubmodule finding.Code = "NYL-SOURCE-SUBMODULE"
	// CodeFilter says that an input has a Git filter such as LFS or git-crypt, so
	// that Git does not hold its real content. Store it plainly, or leave it out of `files`.
	CodeFilter finding.Code = "NYL-SOURCE-FILTER"
	// CodeChanged says that a file was edited while nyl was reading it. Run the command again.
	CodeChanged finding.Code = "NYL-SOURCE-CHANGED"
	// CodeUnsafePath says that a tree holds a path that can't be checked out
	// safely. Remove or rename it in the repository.
	CodeUnsafePath finding.Code = "NYL-SOURCE-UNSAFE-PATH"
	// CodeFetch says that a pinned source could not be had. Check the address, the
	// credentials and the revision; `nyl update source-locks` renews the pin.
	CodeFetch finding.Code = "NYL-SOURCE-FETCH"
	// CodeCheckout says that a unit's private checkout could not be made or
	// cleaned. Make room in the run folder, or set NYL_RUN_DIR to another.
	CodeCheckout finding.Code = "NYL-SOURCE-CHECKOUT"
)
