package git_test

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"testing"

	"nyl/internal/git"
	"nyl/internal/testenv"
)

func TestReadsStayInStepAfterAFault(t *testing.T) {
	testenv.Use(t)
	origin := testenv.NewRepo(t)
	origin.Write("a b", "content")
	origin.Commit("first")
	clone, linked := testenv.Clone(t, "file://"+origin.Dir, "--depth=1"), testenv.TempDir(t)
	clone.Git("worktree", "add", "--detach", linked)
	repo, err := git.Open(t.Context(), linked)
	if err != nil || repo.Root != linked || repo.CommonDir != clone.Dir+"/.git" {
		t.Fatalf("opened %+v: %v", repo, err)
	}
	defer repo.Close()

	blob, refusal := repo.Format.HashBlob([]byte("content")), errors.New("refused")
	if err := repo.StreamBlobs(t.Context(), []git.BlobID{blob, blob}, func(int, int64, io.Reader) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("a failed visit gives %v", err)
	}
	if _, err := repo.ReadBlobs(t.Context(), []git.BlobID{"HEAD:no 1", blob}); !errors.Is(err, git.ErrMissing) {
		t.Errorf("a missing blob gives %v", err)
	}
	if _, _, err := repo.ResolveCommit(t.Context(), "HEAD~1"); !errors.Is(err, git.ErrMissing) {
		t.Errorf("a missing commit gives %v", err)
	}
	if content, err := repo.ReadObject(t.Context(), "HEAD:a b"); string(content) != "content" {
		t.Errorf("read %q: %v", content, err)
	}
}

func TestHeadIsReadAfresh(t *testing.T) {
	origin, repo := openNew(t)
	if _, _, err := repo.Head(t.Context()); !errors.Is(err, git.ErrMissing) {
		t.Fatalf("before the first commit: %v", err)
	}
	for i, then := range [][]string{{"status"}, {"pack-refs", "--all"}, {"gc", "--prune=now"}, {"checkout", "--detach", "HEAD~1"}, {"checkout", "-b", "other"}} {
		origin.Write("a", strconv.Itoa(i))
		origin.Commit("next")
		origin.Git(then...)
		commit, tree, err := repo.Head(t.Context())
		if got, want := fmt.Sprintf("%s\n%s", commit, tree), origin.Git("rev-parse", "HEAD", "HEAD^{tree}"); got != want || err != nil {
			t.Errorf("after %v: got %s, %v; want %s", then, got, err, want)
		}
	}
}

func openNew(t *testing.T) (*testenv.Repo, *git.Repo) {
	testenv.Use(t)
	origin := testenv.NewRepo(t)
	repo, err := git.Open(t.Context(), origin.Dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = repo.Close() })
	return origin, repo
}
