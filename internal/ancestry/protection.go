package ancestry

import (
	"context"
	"path"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// CheckProtected refuses a commit that none of the branches reaches on the
// remote, or, in a clone with no remote, locally. With no branches listed, any commit passes.
func (c *Checker) CheckProtected(ctx context.Context, refs []string, commit git.CommitID) error {
	if len(refs) == 0 {
		return nil
	}
	remote, err := c.sourceRemote(ctx)
	if err != nil {
		return err
	}
	var reached bool
	where := "in this clone"
	if remote == nil {
		var branches git.Refs
		if branches, err = c.Repo.ListRefs(ctx, branchPrefix); err == nil {
			reached, err = c.anyReaches(ctx, matching(branches, refs), commit)
		}
	} else {
		where = "in " + remote.URL()
		err = c.Backoff.Read(ctx, remote, func() (err error) {
			reached, err = c.reachedOnRemote(ctx, remote, refs, commit)
			return err
		})
	}
	if reached || err != nil {
		return err
	}
	return finding.Errorf(CodeUnprotected, "commit %.12s is not on a protected branch (%s) %s", commit, strings.Join(refs, ", "), where).
		WithHint("merge and push it, and run from there; `nyl plan` works from any commit")
}

// fetchDepths lists the fetches that look for a commit on a branch, the cheapest first.
var fetchDepths = []git.Depth{git.KeepDepth, git.RecentHistory, git.WholeHistory}

func (c *Checker) reachedOnRemote(ctx context.Context, remote *git.Remote, refs []string, commit git.CommitID) (bool, error) {
	branches, err := remote.Branches(ctx, branchPrefix)
	tips := matching(branches, refs)
	if err != nil || len(tips) == 0 || commit == "" {
		return false, err
	}
	if ok, err := c.anyReaches(ctx, tips, commit); ok || err != nil {
		return ok, err
	}
	for _, depth := range fetchDepths {
		if err := remote.Deepen(ctx, depth, tips...); err != nil {
			return false, err
		}
		if ok, err := c.anyReaches(ctx, tips, commit); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

// matching returns the tips of the branches that a name, a full ref or a glob selects.
func matching(branches git.Refs, patterns []string) []git.CommitID {
	var tips []git.CommitID
	for ref, tip := range branches {
		for _, pattern := range patterns {
			if ok, _ := path.Match(branchPrefix+strings.TrimPrefix(pattern, branchPrefix), string(ref)); ok {
				tips = append(tips, tip)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(tips)))
}

func (c *Checker) anyReaches(ctx context.Context, tips []git.CommitID, commit git.CommitID) (bool, error) {
	for _, tip := range tips {
		if ok, err := c.Repo.History().Reaches(ctx, tip, commit); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

// fetchWholeHistory fetches commits with all their history.
func fetchWholeHistory(ctx context.Context, remote *git.Remote, commits []git.CommitID) error {
	if err := remote.Deepen(ctx, git.WholeHistory, commits...); err != nil {
		return err
	}
	return remote.Deepen(ctx, git.KeepDepth, commits...)
}

// sourceTips returns the tips of the branches below a prefix, less nyl's own.
func (c *Checker) sourceTips(refs git.Refs, prefix string) []git.CommitID {
	var tips []git.CommitID
	for ref, tip := range refs {
		if !slices.ContainsFunc(c.StateBranches, func(start string) bool { return strings.HasPrefix(string(ref), prefix+start) }) {
			tips = append(tips, tip)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(tips)))
}
