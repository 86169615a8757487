package ancestry

import (
	"context"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// Merge is a branch's tip with a commit merged into it.
type Merge struct {
	Base git.CommitID
	// Commit is empty if there are Conflicts.
	Commit    git.CommitID
	Conflicts []string
}

// MergeInto merges a commit into a branch as the remote has it now. The result is on no ref.
func (c *Checker) MergeInto(ctx context.Context, branch string, head git.CommitID) (m Merge, err error) {
	remote, err := c.sourceRemote(ctx)
	if err != nil {
		return m, err
	}
	if remote == nil {
		return m, finding.Errorf(git.CodeUnreachable, "this clone has no remote from which to fetch %s", branch).WithHint("add it with `git remote add origin URL`")
	}
	err = c.Backoff.Read(ctx, remote, func() error {
		branches, err := remote.Branches(ctx, branchPrefix+branch)
		if m.Base = branches[git.RefName(branchPrefix+branch)]; err != nil || m.Base == "" {
			return err
		}
		return remote.Deepen(ctx, git.KeepDepth, m.Base, head)
	})
	if err == nil && m.Base == "" {
		err = finding.Errorf(git.CodeRevision, "%s has no branch %s", remote.URL(), branch).WithHint("run this in a clone of the pull request's repository")
	}
	// A cut in the history can hide the merge base, or offer an older one that conflicts.
	for _, depth := range fetchDepths {
		if err == nil && depth != git.KeepDepth {
			err = c.Backoff.Read(ctx, remote, func() error { return remote.Deepen(ctx, depth, m.Base, head) })
		}
		if err == nil {
			m.Commit, m.Conflicts, err = c.merge(ctx, m.Base, head)
		}
		if err != nil || m.Commit != "" {
			return m, err
		}
	}
	if len(m.Conflicts) == 0 {
		err = finding.Errorf(git.CodeRevision, "commit %.12s shares no history with %s", head, branch).WithHint("rebase the pull request onto that branch")
	}
	return m, err
}

// merge returns nothing if the clone knows no merge base.
func (c *Checker) merge(ctx context.Context, base, head git.CommitID) (git.CommitID, []string, error) {
	history := c.Repo.History()
	switch bases, err := history.MergeBases(ctx, base, head); {
	case err != nil || len(bases) == 0:
		return "", nil, err
	case bases[0] == base:
		return head, nil, nil
	default:
		return history.Merge(ctx, base, head)
	}
}

// Lineage returns a commit and those before it on its branch, newest first, up to a number. It fetches what a shallow clone lacks.
func (c *Checker) Lineage(ctx context.Context, tip git.CommitID, most int) ([]git.CommitID, error) {
	history := c.Repo.History()
	for known := 0; ; {
		log, err := history.Log(ctx, tip, "", most)
		if err != nil {
			return nil, err
		}
		commits := make([]git.CommitID, len(log))
		for i, entry := range log {
			commits[i] = entry.Commit
		}
		if len(commits) == most || len(commits) == known {
			return commits, nil
		}
		known = len(commits)
		remote, err := c.sourceRemote(ctx)
		if err != nil || remote == nil {
			return commits, err
		}
		if err := c.Backoff.Read(ctx, remote, func() error { return remote.Deepen(ctx, git.RecentHistory, tip) }); err != nil {
			return nil, err
		}
	}
}
