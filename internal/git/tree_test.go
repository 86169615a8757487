package git_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/git"
	"nyl/internal/testenv"
)

// storeTree stores entries of the form "<mode> <name> <id>" unchecked, as an old or a hostile Git might.
func storeTree(origin *testenv.Repo, entries ...string) git.TreeID {
	var content []byte
	for _, entry := range entries {
		last := strings.LastIndexByte(entry, ' ')
		content, _ = hex.AppendDecode(append(content, entry[:last]+"\x00"...), []byte(entry[last+1:]))
	}
	file := filepath.Join(".git", "tree")
	origin.Write(file, string(content))
	return git.TreeID(origin.Git("hash-object", "-w", "--literally", "-t", "tree", file))
}

func TestTreesAreListedAsGitListsThem(t *testing.T) {
	origin, repo := openNew(t)
	for _, name := range []string{"a b", "a/b/c", "a.json", "a0", "z/\n", "twin/b/c", "b/c"} {
		origin.Write(name, "content")
	}
	commit := origin.Commit("first")
	blob, folder := origin.Git("rev-parse", "HEAD:a0"), origin.Git("rev-parse", "HEAD:a")
	odd := storeTree(origin, "100664 a "+blob, "100775 b "+blob, "100655 c "+blob, "120000 d "+blob, "160000 e "+commit,
		"040000 f "+folder, "40000 g "+string(storeTree(origin)), "644 h "+blob)

	for i := range 200 {
		origin.Write(fmt.Sprint("many/", i, "/a"), fmt.Sprint(i))
	}

	for _, tree := range []git.TreeID{git.TreeID(commit), odd, git.TreeID(origin.Commit("many folders"))} {
		want := strings.NewReplacer(" blob ", " ", " commit ", " ").Replace(origin.Git("ls-tree", "-r", "-z", string(tree)))
		for _, list := range []func(context.Context, git.TreeID) ([]git.Entry, error){repo.ListTree, repo.ReadTree} {
			entries, err := list(t.Context(), tree)
			var got strings.Builder
			for _, entry := range entries {
				fmt.Fprintf(&got, "%s %s\t%s\x00", entry.Mode, entry.Blob, entry.Path)
			}
			if got.String() != want || len(entries) < 7 || err != nil {
				t.Errorf("got  %q, %v\nwant %q", got.String(), err, want)
			}
		}
	}
}

func TestADamagedTreeIsRefused(t *testing.T) {
	origin, repo := openNew(t)
	origin.Write("a", "")
	origin.Commit("first")
	blob, absent := origin.Git("rev-parse", "HEAD:a"), strings.Repeat("1", 40)
	holding := func(folder git.TreeID) git.TreeID { return storeTree(origin, "40000 a "+string(folder)) }
	for tree, want := range map[git.TreeID]string{
		git.TreeID(blob):                                 git.ErrMissing.Error(),
		holding(git.TreeID(absent)):                      git.ErrMissing.Error(),
		holding(git.TreeID(blob)):                        "is a blob",
		holding(storeTree(origin, "file a "+blob)):       "malformed",
		holding(storeTree(origin, "100644 a "+blob[2:])): "malformed",
	} {
		if entries, err := repo.ReadTree(t.Context(), tree); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("read %v, %v; want %s", entries, err, want)
		}
		// ErrMissing would have a pinned source blame its remote for the clone's damage.
		if entries, err := repo.ListTree(t.Context(), tree); !git.Failed(err) || errors.Is(err, git.ErrMissing) {
			t.Errorf("listed %v, %v; want Git's own error", entries, err)
		}
	}
}

func TestAFolderIsTheTreeThatGitWouldMake(t *testing.T) {
	origin, repo := openNew(t)
	batch := repo.NewBatch(git.Committer{})
	var folder git.Folder
	for _, name := range []string{"a0", "gone", "a.json", "a b", "a0"} {
		folder.PutFile(name, batch.Blob([]byte("old")))
	}
	before, edited := batch.Tree(&folder), folder.Clone()
	edited.PutFolder("a", batch.TreeOfOneFile("b", []byte("new")))
	edited.PutFile("a0", batch.Blob([]byte("new")))
	edited.RemoveFile("gone")
	edited.RemoveFile("a")

	for name, content := range map[string]string{"a b": "old", "a.json": "old", "a/b": "new", "a0": "new"} {
		origin.Write(name, content)
	}
	origin.Commit("the same")
	if got, want := batch.Tree(&edited), origin.Git("rev-parse", "HEAD^{tree}"); string(got) != want {
		t.Errorf("got tree %s, want %s", got, want)
	}
	if batch.Tree(&folder) != before || folder.File("gone") == "" || edited.File("gone") != "" {
		t.Error("a folder and its clone share their entries")
	}
}
