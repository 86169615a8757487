package source

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// pinRefs keeps fetched commits from Git's garbage collection.
const pinRefs = "refs/nyl-pins/"

// Remote returns the tree of a pinned commit of another repository. It fetches
// the commit into repo's object store, unless it is there already.
func Remote(ctx context.Context, repo *git.Repo, repository, revision, commit string) (*Tree, error) {
	revision, commit = cmp.Or(revision, "HEAD"), strings.ToLower(commit)
	if err := cmp.Or(git.CheckURL(repository), git.CheckRevision(revision)); err != nil {
		return nil, err
	}
	if !repo.Format.IsID(commit) {
		return nil, finding.Errorf(CodeFetch, "%q is not a full %s commit id", commit, repo.Format).
			WithHint("run `nyl update source-locks`; both repositories must use the same object format")
	}
	t, err := AtRevision(ctx, repo, commit)
	// Not every server gives out a commit by its id, but the revision may lead to it.
	var fetchErr error
	for _, wanted := range []string{commit, revision} {
		if errors.Is(err, git.ErrMissing) {
			fetchErr = fetch(ctx, repo, repository, wanted, pinRefs+commit)
			t, err = AtRevision(ctx, repo, commit)
		}
	}
	switch {
	case !errors.Is(err, git.ErrMissing):
		return t, err
	case fetchErr != nil:
		return nil, unreachable(repository, fetchErr)
	}
	return nil, finding.Errorf(CodeFetch, "repository %q has no commit %s", repository, commit).
		WithHint("run `nyl update source-locks` to pin what %q names now", revision)
}

// fetch takes the whole history, since a shallow fetch would make the user's
// clone shallow. It keeps the pack whole, so that no commit arrives without its files.
func fetch(ctx context.Context, repo *git.Repo, repository, wanted, ref string) error {
	_, err := repo.Run(ctx, git.Call{Args: []string{
		"-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--refmap=", "--", repository, "+" + wanted + ":" + ref,
	}})
	return err
}

// ResolveRemote returns the commit that a revision names in another repository now.
func ResolveRemote(ctx context.Context, repo *git.Repo, repository, revision string) (git.CommitID, error) {
	revision = cmp.Or(revision, "HEAD")
	if err := cmp.Or(git.CheckURL(repository), git.CheckRevision(revision)); err != nil {
		return "", err
	}
	if repo.Format.IsID(revision) {
		return git.CommitID(revision), nil
	}
	const peeled = "^{}"
	out, err := repo.Run(ctx, git.Call{Args: []string{"ls-remote", "--", repository, revision, revision + peeled}})
	if err != nil {
		return "", unreachable(repository, err)
	}
	refs := map[string]git.CommitID{}
	for line := range strings.SplitSeq(string(out), "\n") {
		id, ref, _ := strings.Cut(line, "\t")
		refs[ref] = git.CommitID(id)
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} { // Git's own order
		if commit := cmp.Or(refs[prefix+revision+peeled], refs[prefix+revision]); commit != "" {
			return commit, nil
		}
	}
	return "", finding.Errorf(CodeFetch, "repository %q has no branch or tag %q", repository, revision).
		WithHint("correct source.revision")
}

func unreachable(repository string, err error) error {
	if _, ok := errors.AsType[*git.Error](err); !ok {
		return err
	}
	return finding.Errorf(CodeFetch, "can't fetch from repository %q: %v", repository, err).
		WithHint("check the address, the revision and your credentials with `git ls-remote`")
}
