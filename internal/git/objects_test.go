package git_test

import (
	"errors"
	"io"
	"slices"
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

func TestReadTreeAgreesWithListTree(t *testing.T) {
	testenv.Use(t)
	origin := testenv.NewRepo(t)
	for _, name := range []string{"a b", "a/b/c", "a.json", "a0", "z/\n"} {
		origin.Write(name, name)
	}
	commit := git.TreeID(origin.Commit("first"))
	repo, err := git.Open(t.Context(), origin.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()

	want, _ := repo.ListTree(t.Context(), commit)
	if got, err := repo.ReadTree(t.Context(), commit); err != nil || len(want) != 5 || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
	if _, err := repo.ReadTree(t.Context(), git.TreeID(want[0].Blob)); !errors.Is(err, git.ErrMissing) {
		t.Errorf("a blob gives %v", err)
	}
}
