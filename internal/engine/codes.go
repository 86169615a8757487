package engine

import (
	"nyl/internal/finding"
)

const (
	// CodePublishPending warns that a unit's Secret is yet to be written or deleted. Reconcile.
	CodePublishPending finding.Code = "NYL-PUBLISH-PENDING"
	// CodeStateEphemeral: in CI, local state goes with the job. Set state.repository.
	CodeStateEphemeral finding.Code = "NYL-STATE-EPHEMERAL"
	// CodeEnvironmentLeft: an environment that is no longer declared still has
	// units. Tear them down, move them or forget them.
	CodeEnvironmentLeft finding.Code = "NYL-ENVIRONMENT-LEFT"
	// CodeSourceRollback: the commit is older than the last reconciled one. Pull,
	// or pass --allow-rollback.
	CodeSourceRollback finding.Code = "NYL-SOURCE-ROLLBACK"
	// CodeWorktreeProtected: --worktree was given in an environment with
	// protectedRefs. Merge the change first.
	CodeWorktreeProtected finding.Code = "NYL-SOURCE-WORKTREE-REFUSED"
	// CodePreviewDown: the preview is not up. Run nyl preview up.
	CodePreviewDown finding.Code = "NYL-PREVIEW-DOWN"
	// CodePreviewName: a preview would pass for another environment. Choose another ID.
	CodePreviewName finding.Code = "NYL-PREVIEW-NAME"
	// CodeUnitState: the unit is not in a state that the command works on.
	CodeUnitState finding.Code = "NYL-UNIT-STATE"
	// CodeValueMissing: no such value is recorded. Declare it, and reconcile.
	CodeValueMissing finding.Code = "NYL-VALUE-MISSING"
)
