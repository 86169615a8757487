package ancestry

import (
	"context"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// Obtain fetches a commit that the clone lacks, as a shallow or an old one may.
func (c *Checker) Obtain(ctx context.Context, commit git.CommitID) error {
	history := c.Repo.History()
	if has, err := history.Has(ctx, string(commit)); has || err != nil {
		return err
	}
	remote, err := c.sourceRemote(ctx)
	if err != nil {
		return err
	}
	// A server may give out only its branches' tips.
	if remote != nil && remote.Deepen(ctx, git.KeepDepth, commit) != nil {
		if err := c.fetchAllBranches(ctx, remote); err != nil {
			return err
		}
	}
	if has, err := history.Has(ctx, string(commit)); has || err != nil {
		return err
	}
	return finding.Errorf(git.CodeRevision, "commit %.12s is neither in this clone nor on its remote", commit).
		WithHint("push it from the clone that has it, or name another with --source")
}

// fetchAllBranches brings the whole history of the remote's source branches.
func (c *Checker) fetchAllBranches(ctx context.Context, remote *git.Remote) error {
	return c.Backoff.Read(ctx, remote, func() error {
		branches, err := remote.Branches(ctx, branchPrefix)
		if tips := c.sourceTips(branches, branchPrefix); len(tips) > 0 {
			return fetchWholeHistory(ctx, remote, tips)
		}
		return err
	})
}
