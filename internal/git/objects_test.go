package git_test

import (
	"errors"
	"io"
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
