package source

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/testenv"
)

type fixture struct {
	*testenv.Repo
	t    testing.TB
	repo *git.Repo
}

// newFixture writes files that each hold their own name.
func newFixture(t testing.TB, names ...string) fixture {
	testenv.Use(t)
	f := fixture{Repo: testenv.NewRepo(t), t: t}
	f.repo = must(git.Open(t.Context(), f.Dir))
	t.Cleanup(func() { check(f.repo.Close()) })
	for _, name := range names {
		f.Write(name, name)
	}
	return f
}

func (f fixture) at(name string) string    { return filepath.Join(f.Dir, name) }
func (f fixture) link(name, target string) { check(os.Symlink(target, f.at(name))) }
func (f fixture) working() *Tree           { return must(Working(f.t.Context(), f.repo)) }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func wantCode(t *testing.T, err error, code finding.Code) {
	t.Helper()
	if !finding.From(err, finding.Internal).Has(code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestSnapshotIsWhatACommitWouldStore(t *testing.T) {
	f := newFixture(t, "same", "gone", "chmod", "hidden", "to-link", "to-folder", "folder/x", "moved", "uncached")
	f.Write("crlf", "a\r\n")
	f.Commit("first")
	f.Git("config", "core.autocrlf", "true")
	f.Git("update-index", "--assume-unchanged", "hidden")
	f.Git("mv", "moved", "renamed")
	f.Git("rm", "--cached", "uncached")
	for _, name := range []string{"gone", "to-link", "to-folder", "folder"} {
		check(os.RemoveAll(f.at(name)))
	}
	check(os.Chmod(f.at("chmod"), 0o755))
	f.link("to-link", "same")
	f.link("folder", "to-folder")
	for _, name := range []string{"hidden", "crlf", "to-folder/x", "né \"w\"\n"} {
		f.Write(name, "b\r\n")
	}
	index := must(os.ReadFile(f.at(".git/index")))

	tree := f.working()
	want := []string{"chmod", "crlf", "folder", "folder/x", "gone", "hidden", "moved", "né \"w\"\n", "renamed", "to-folder", "to-folder/x", "to-link"}
	if got := tree.Differences(); !slices.Equal(got, want) {
		t.Errorf("differences are %q, want %q", got, want)
	}
	if got := string(must(tree.ReadFile("folder/x"))); got != "b\n" {
		t.Errorf("read %q, want the stored line ends", got)
	}
	part := must(tree.Snapshot(t.Context(), []string{"gone", "same"}))
	if got := f.Git("diff-tree", "--name-only", "HEAD", string(part.Tree)); got != "gone" || part.Untracked {
		t.Errorf("a partial snapshot differs in %q: %+v", got, part)
	}
	whole := must(tree.Snapshot(t.Context(), want))
	if !slices.Equal(index, must(os.ReadFile(f.at(".git/index")))) {
		t.Error("the index was written")
	}
	f.Git("update-index", "--no-assume-unchanged", "hidden")
	f.Commit("second")
	if got := f.Git("rev-parse", "HEAD^{tree}"); got != string(whole.Tree) || !whole.Untracked {
		t.Errorf("committed %s, snapshot %+v", got, whole)
	}
}

func TestALostTreeIsNotTakenForNoCommit(t *testing.T) {
	for _, lost := range []string{"HEAD^{tree}", "HEAD:folder"} {
		f := newFixture(t, "folder/x")
		f.Commit("first")
		id := f.Git("rev-parse", lost)
		check(os.Remove(f.at(filepath.Join(".git", "objects", id[:2], id[2:]))))
		if _, err := Working(t.Context(), f.repo); !git.Failed(err) {
			t.Errorf("without %s: %v", lost, err)
		}
	}
}

func TestTrackedAndUntrackedFilesAreToldApart(t *testing.T) {
	f := newFixture(t, "? tracked", "tracked.log")
	f.Commit("first")
	for name, content := range map[string]string{".gitignore": "*.log", "ignored.log": "", "H 100644 0\tnew": ""} {
		f.Write(name, content)
	}
	tree := f.working()
	if got, want := tree.Paths(), []string{".gitignore", "? tracked", "H 100644 0\tnew", "tracked.log"}; !slices.Equal(got, want) {
		t.Errorf("the files are %q, want %q", got, want)
	}
	if got, want := tree.Differences(), []string{".gitignore", "H 100644 0\tnew"}; !slices.Equal(got, want) {
		t.Errorf("differences are %q, want %q", got, want)
	}
}

func TestUnbornSHA256(t *testing.T) {
	f := newFixture(t, "sub/nyl.toml", "sub/deep/a")
	check(os.RemoveAll(f.at(".git")))
	f.Git("init", "--object-format=sha256")
	t.Setenv("GIT_DIR", f.at("elsewhere"))
	repo, folder, err := FindProject(t.Context(), f.at("sub/deep"))
	check(err)
	defer repo.Close()
	tree := must(Working(t.Context(), repo))
	snapshot := must(tree.Snapshot(t.Context(), tree.Differences()))
	f.Commit("first")
	if folder != "sub" || tree.Base() != nil || string(snapshot.Tree) != f.Git("rev-parse", "HEAD^{tree}") {
		t.Errorf("folder %q, snapshot %+v", folder, snapshot)
	}
	_, _, err = FindProject(t.Context(), f.Dir)
	wantCode(t, err, CodeNoProject)
}

func TestSparseCheckoutDeletesNothing(t *testing.T) {
	f := newFixture(t, "in/a", "out/b")
	f.Commit("first")
	f.Git("sparse-checkout", "set", "in")
	if got := f.working().Differences(); got != nil {
		t.Errorf("differences: %q", got)
	}
}

func TestEditWhileReadingIsRefused(t *testing.T) {
	f := newFixture(t, "a")
	tree := f.working()
	must(tree.Match("a", nil))
	f.Write("a", "edited")
	_, err := tree.Snapshot(t.Context(), []string{"a"})
	wantCode(t, err, CodeChanged)
}

func TestRemoteIsFetchedOnce(t *testing.T) {
	f := newFixture(t)
	server := testenv.StartGitServer(t)
	origin := server.Clone()
	origin.Write("main.tf", "pinned")
	commit := origin.Commit("first")
	origin.Git("tag", "-am", "v1", "v1")
	origin.Git("push", "origin", "v1")
	_, err := Remote(t.Context(), f.repo, server.URL, "v1", commit)
	wantCode(t, err, CodeFetch)
	server.Authorize(f.Repo, testenv.GitReader)
	if got := must(ResolveRemote(t.Context(), f.repo, server.URL, "v1")); string(got) != commit {
		t.Errorf("v1 is %s, want %s", got, commit)
	}
	for range 2 {
		if got := must(must(Remote(t.Context(), f.repo, server.URL, "v1", commit)).ReadFile("main.tf")); string(got) != "pinned" {
			t.Errorf("read %q", got)
		}
		server.GoAway()
	}
}

func BenchmarkCleanWorkingView(b *testing.B) {
	f := newFixture(b)
	f.Git("read-tree", "--reset", "-u", string(largeTree(f)))
	f.Commit("first")
	for b.Loop() {
		f.working().Differences()
	}
}
