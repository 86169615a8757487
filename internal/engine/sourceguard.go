package engine

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/project"
	"nyl/internal/report"
	"nyl/internal/words"
)

// SourceGuard judges whether the command's tree may be applied in an environment.
type SourceGuard struct {
	env       *Environment
	protected parallel.Memo[string, struct{}]
	rollsBack parallel.Memo[git.CommitID, bool]
}

// RequireProtected refuses a source that is not on the environment's protected
// branches. The recorded ones count too, so that a branch can't lift them for itself.
// It guards every command that applies, or that clears the way for a later apply.
func (g *SourceGuard) RequireProtected(ctx context.Context) error {
	e, c := g.env, g.env.Command
	for _, refs := range [][]string{e.Ledger.Header().Rules.ProtectedRefs, e.Declared.Units.Rules.ProtectedRefs} {
		if len(refs) == 0 {
			continue
		}
		if c.Options.Worktree {
			return finding.Errorf(CodeWorktreeProtected, "environment %s takes only commits of %s, so --worktree is refused", e.Name, words.Join(refs)).
				WithHint("commit the change, merge it, and run from there")
		}
		if _, err := g.protected.Get(strings.Join(refs, "\n"), func() (struct{}, error) {
			return struct{}{}, c.Ancestry.CheckProtected(ctx, refs, c.Project.Tree.Commit())
		}); err != nil {
			return err
		}
	}
	return nil
}

// IsRollback reports whether this commit lacks what was last reconciled:
// pipelines finish out of order, and branches fork before the newest change.
func (g *SourceGuard) IsRollback(ctx context.Context) (bool, error) {
	last, next := g.commits()
	// A preview follows its branch, which may be rebased at any time.
	if last == "" || next == "" || last == next || g.env.Preview != nil {
		return false, nil
	}
	return g.rollsBack.Get(last, func() (bool, error) { return g.env.Command.Ancestry.CheckOrder(ctx, last, next) })
}

func (g *SourceGuard) commits() (last, next git.CommitID) {
	return g.env.Ledger.Header().SourceCommit, g.env.Command.Project.Tree.Commit()
}

// RefuseRollback returns the error for a rollback that was not asked for.
func (g *SourceGuard) RefuseRollback(ctx context.Context) error {
	if rollback, err := g.IsRollback(ctx); err != nil || !rollback {
		return err
	}
	last, next := g.commits()
	// With local state no pipelines race, so whoever names an older commit means it.
	// Someone who names a commit of a forked branch may not know what it lacks.
	if c := g.env.Command; c.Options.Source != "" && !c.Store.Shared() {
		if older, err := c.Project.Repo.History().Reaches(ctx, last, next); older || err != nil {
			return err
		}
	}
	return finding.Errorf(CodeSourceRollback, "commit %.12s lacks %.12s, which was already reconciled", next, last).
		WithHint("run from the newer commit, or merge it into this one; or pass --allow-rollback to go back on purpose")
}

// WarnOfRollback is for the commands that only read. It reports whether reconcile would refuse this commit.
func (g *SourceGuard) WarnOfRollback(ctx context.Context) bool {
	err := g.RefuseRollback(ctx)
	g.env.Report().Warn(finding.From(err, finding.Internal)...)
	return err != nil
}

// RequireCommitted keeps an uncommitted edit to the configuration or an input from being deployed, or ignored, in silence.
func (g *SourceGuard) RequireCommitted() error { return g.refuseDirty(g.env.Declared.Dirty()) }

// RequireCommittedConfiguration is for the commands that run recorded sources, and so read no input.
func (g *SourceGuard) RequireCommittedConfiguration() error {
	return g.refuseDirty(g.env.Command.Project.DirtyConfiguration())
}

func (g *SourceGuard) refuseDirty(dirty []string) error {
	c := g.env.Command
	if len(dirty) == 0 || c.Options.Worktree {
		return nil
	}
	return finding.Errorf(project.CodeSourceDirty, "these files have uncommitted changes: %s", c.Project.ListPaths(dirty)).
		WithHint("commit them; or pass --worktree to use them as they are, or --source HEAD to leave them out")
}

// RefuseReviewAsInput finds a review file that lies among a unit's files, where
// writing it has changed the very key that it was to approve.
func (g *SourceGuard) RefuseReviewAsInput(reviewFile string) error {
	review, err := os.Stat(reviewFile)
	if err != nil {
		return nil // there is none, or reading it will say why
	}
	for _, file := range g.env.Declared.Dirty() {
		if input, err := os.Stat(filepath.Join(g.env.Command.Project.Repo.Root, file)); err == nil && os.SameFile(input, review) {
			return finding.Errorf(project.CodeSourceDirty, "the review file %s is among a unit's files", g.env.Command.Project.Files.Display(file)).
				WithHint("add it to .gitignore or keep it elsewhere, and plan again")
		}
	}
	return nil
}

// WarnIfDirty is for the commands that read the working copies without being asked to.
func (g *SourceGuard) WarnIfDirty() {
	c := g.env.Command
	if dirty := g.env.Declared.Dirty(); len(dirty) > 0 && !c.Options.Worktree {
		g.env.Report().Warn(finding.Warnf(project.CodeSourceDirty, "this includes uncommitted changes: %s", c.Project.ListPaths(dirty)).
			WithHint("commit them before you reconcile, or pass --worktree to it"))
	}
}

// Flags returns the flags that name this command's tree, and its --runner. withUncommitted says
// that they should take in the uncommitted inputs, where those may be applied.
func (g *SourceGuard) Flags(withUncommitted bool) []string {
	e, o := g.env, g.env.Command.Options
	dirty := withUncommitted && len(e.Declared.Dirty()) > 0 && len(e.Rules().ProtectedRefs) == 0
	return report.Command{}.Option("--source", o.Source).Flag("--worktree", o.Worktree || dirty).Option("--runner", string(o.Runner))
}
