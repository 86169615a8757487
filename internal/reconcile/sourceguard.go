package reconcile

import (
	"context"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// guardProtected refuses a source that is not on the environment's protected
// branches. The recorded ones count too, so that a branch can't lift them for itself.
// It guards every command that applies, or that clears the way for a later apply.
func (e *environment) guardProtected(ctx context.Context) error {
	for _, refs := range [][]string{e.ledger.header.Rules.ProtectedRefs, e.declared.Rules.ProtectedRefs} {
		if len(refs) == 0 {
			continue
		}
		if e.options.Worktree {
			return finding.Errorf(CodeWorktreeProtected, "environment %s takes only commits of %s, so --worktree is refused", e.name, join(refs)).
				WithHint("commit the change, merge it, and run from there")
		}
		if _, err := e.protectedBy.get(strings.Join(refs, "\n"), func() (struct{}, error) {
			return struct{}{}, e.store.CheckProtected(ctx, refs, e.tree.Commit())
		}); err != nil {
			return err
		}
	}
	return nil
}

// guardOrder refuses a commit that is older than the last reconciled one:
// pipelines finish out of order.
func (e *environment) guardOrder(ctx context.Context) error {
	last, next := e.ledger.header.SourceCommit, e.tree.Commit()
	if last == "" || next == "" || last == next {
		return nil
	}
	rollback, err := e.precedes.get(last, func() (bool, error) { return e.store.CheckOrder(ctx, last, next) })
	if err != nil || !rollback {
		return err
	}
	return finding.Errorf(CodeSourceRollback, "commit %s is an ancestor of %s, which was already reconciled", abbreviate(next), abbreviate(last)).
		WithHint("run from the newer commit; or pass --allow-rollback to go back on purpose")
}

func abbreviate(commit git.CommitID) string { return string(commit[:min(len(commit), 12)]) }
