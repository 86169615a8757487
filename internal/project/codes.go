package project

import (
	"nyl/internal/finding"
)

const (
	// CodeFolder: a folder that nyl works in can't be used. Set NYL_RUN_DIR,
	// NYL_CACHE_DIR or NYL_STATE_DIR.
	CodeFolder finding.Code = "NYL-FOLDER"
	// CodeSourceDirty: inputs have uncommitted changes. Commit them, or pass --worktree.
	CodeSourceDirty finding.Code = "NYL-SOURCE-DIRTY"
	// CodeInputMissing: a file that a unit names is not in the tree. Commit it, or
	// list it in externalFiles.
	CodeInputMissing finding.Code = "NYL-INPUT-MISSING"
	// CodeInputIgnored: a file that a unit names is ignored by Git. Commit it, or
	// list it in externalFiles.
	CodeInputIgnored finding.Code = "NYL-INPUT-IGNORED"
	// CodeGlobEmpty: a glob matches no file. Correct it or remove it.
	CodeGlobEmpty finding.Code = "NYL-GLOB-EMPTY"
	// CodeExternalFile: an external file can't be read, or Git does not ignore it.
	CodeExternalFile finding.Code = "NYL-EXTERNAL-FILE"
)
