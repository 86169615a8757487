package reconcile

import "nyl/internal/finding"

const (
	// CodeUsage: a flag or an argument is wrong. The hint says what would be right.
	CodeUsage finding.Code = "NYL-USAGE"
	// CodeFolder: a folder that nyl works in can't be used. Set NYL_RUN_DIR,
	// NYL_CACHE_DIR or NYL_STATE_DIR.
	CodeFolder finding.Code = "NYL-FOLDER"
	// CodeStateEphemeral: in CI, local state goes with the job. Set state.repository.
	CodeStateEphemeral finding.Code = "NYL-STATE-EPHEMERAL"
	// CodeEnvironmentLeft: an environment that is no longer declared still has
	// units. Tear them down, move them or forget them.
	CodeEnvironmentLeft finding.Code = "NYL-ENVIRONMENT-LEFT"

	// CodeSourceDirty: inputs have uncommitted changes. Commit them, or pass --worktree.
	CodeSourceDirty finding.Code = "NYL-SOURCE-DIRTY"
	// CodeSourceRollback: the commit is older than the last reconciled one. Pull,
	// or pass --allow-rollback.
	CodeSourceRollback finding.Code = "NYL-SOURCE-ROLLBACK"
	// CodeWorktreeProtected: --worktree was given in an environment with
	// protectedRefs. Merge the change first.
	CodeWorktreeProtected finding.Code = "NYL-SOURCE-WORKTREE-REFUSED"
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

	// CodeFilesLeft warns that an apply wrote files into the checkout, which go with it.
	CodeFilesLeft finding.Code = "NYL-SOURCE-FILES-LEFT"
	// CodeScopeConflict: two units have one native state. Give one another
	// backend, or for a rename use state mv.
	CodeScopeConflict finding.Code = "NYL-SCOPE-CONFLICT"
	// CodeCheckFailed: a check objects to the plan. Change the unit, or the check.
	CodeCheckFailed finding.Code = "NYL-CHECK-FAILED"
	// CodeReviewFile: the file of --approve-plan is not this environment's plan report.
	CodeReviewFile finding.Code = "NYL-APPROVAL-FILE"
	// CodeTeardownConsumers: other units still use the unit. Tear them down first,
	// or reconcile them without the dependency.
	CodeTeardownConsumers finding.Code = "NYL-TEARDOWN-CONSUMERS"
	// CodeTeardownRemains: the unit has no teardown, so what it made stays behind.
	CodeTeardownRemains finding.Code = "NYL-TEARDOWN-REMAINS"
	// CodeStateRescued: a backend refused a native state, and nyl kept a copy. Push it back.
	CodeStateRescued finding.Code = "NYL-STATE-RESCUED"
	// CodeUnitState: the unit is not in a state that the command works on.
	CodeUnitState finding.Code = "NYL-UNIT-STATE"
	// CodeValueStale: the unit is not current. Reconcile it, or pass --allow-stale.
	CodeValueStale finding.Code = "NYL-VALUE-STALE"
	// CodeValueMissing: no such value is recorded. Declare it, and reconcile.
	CodeValueMissing finding.Code = "NYL-VALUE-MISSING"
)

func usagef(format string, args ...any) finding.Finding {
	return finding.Errorf(CodeUsage, format, args...)
}
