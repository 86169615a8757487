package reconcile

import (
	"context"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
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

// isRollback reports whether this commit lacks what was last reconciled:
// pipelines finish out of order, and branches fork before the newest change.
func (e *environment) isRollback(ctx context.Context) (bool, error) {
	last, next := e.ledger.header.SourceCommit, e.tree.Commit()
	if last == "" || next == "" || last == next {
		return false, nil
	}
	return e.precedes.get(last, func() (bool, error) { return e.store.CheckOrder(ctx, last, next) })
}

func (e *environment) rollbackFinding() finding.Finding {
	return finding.Errorf(CodeSourceRollback, "commit %s lacks %s, which was already reconciled", abbreviate(e.tree.Commit()), abbreviate(e.ledger.header.SourceCommit)).
		WithHint("run from the newer commit, or merge it into this one; or pass --allow-rollback to go back on purpose")
}

// namesOldSource reports whether a rollback needs no flag: with local state no
// pipelines race, and whoever names an older commit means it.
func (e *environment) namesOldSource() bool { return e.options.Source != "" && !e.store.Shared() }

// warnOfRollback is for the commands that only read. Where reconcile would refuse
// this commit, they say so, and recommend nothing that would undo newer work.
func (e *environment) warnOfRollback(ctx context.Context) {
	if e.namesOldSource() {
		return
	}
	switch rollback, err := e.isRollback(ctx); {
	case err != nil:
		e.warn(finding.From(err, finding.Internal)...)
	case rollback:
		e.warn(e.rollbackFinding())
	default:
		return
	}
	e.report.Next = ""
	for _, entry := range e.report.Units {
		if entry.State == lifecycle.StatePendingTeardown || entry.State == lifecycle.StateDue || entry.State == lifecycle.StateAwaitingApproval {
			entry.Next = ""
		}
	}
}

func abbreviate(commit git.CommitID) string { return string(commit[:min(len(commit), 12)]) }
