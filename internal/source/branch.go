package source

import (
	"context"
	"maps"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// followRefs keep a followed branch's newest commit from being pruned, and the next fetch small.
const followRefs = "refs/nyl-follow/"

// FetchTip brings the newest commit of REMOTE/BRANCH into the clone. It moves
// none of the user's refs, and touches no working tree.
func FetchTip(ctx context.Context, repo *git.Repo, follow string) (git.CommitID, error) {
	remote, branch, err := splitRemoteBranch(ctx, repo, follow)
	if err != nil {
		return "", err
	}
	ref, kept := git.RefName("refs/heads/"+branch), git.RefName(followRefs+follow)
	var tip git.CommitID
	err = git.DefaultBackoff.Read(ctx, remote, func() error {
		branches, err := remote.Branches(ctx, string(ref))
		if tip = branches[ref]; tip == "" || err != nil {
			return err
		}
		known, err := repo.ListRefs(ctx, string(kept))
		if known[kept] == tip || err != nil {
			return err
		}
		if err := remote.Deepen(ctx, git.KeepDepth, tip); err != nil {
			return err
		}
		if err := remote.FetchFiles(ctx, tip); err != nil {
			return err
		}
		return repo.UpdateRefs(ctx, git.RefUpdate{Name: kept, New: tip, Unchecked: true})
	})
	if faults := finding.From(err, finding.Internal); faults.Has(git.CodeUnreachable) {
		return "", faults[0].WithHint("check the network and Git's credentials")
	}
	if err == nil && tip == "" {
		err = finding.Usagef("%s has no branch %q", remote.URL(), branch).WithHint("push it, or give --follow another")
	}
	return tip, err
}

// splitRemoteBranch takes the longest remote that fits, since both names may hold slashes.
func splitRemoteBranch(ctx context.Context, repo *git.Repo, follow string) (*git.Remote, string, error) {
	remotes, err := repo.Remotes(ctx)
	if err != nil {
		return nil, "", err
	}
	names := slices.Sorted(maps.Keys(remotes))
	for _, name := range slices.Backward(names) {
		if branch, ok := strings.CutPrefix(follow, name+"/"); ok && branch != "" {
			return remotes[name].Unattended(), branch, nil
		}
	}
	hint := "add one with git remote add"
	if len(names) > 0 {
		hint = "write it as REMOTE/BRANCH, such as " + names[0] + "/main"
	}
	return nil, "", finding.Usagef("--follow %q names no branch of one of this clone's remotes", follow).WithHint("%s", hint)
}
