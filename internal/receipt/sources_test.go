package receipt

import (
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/internal/unit"
)

func TestLocalSourcesLastAsLongAsTheirRecords(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	old, kept, untracked := commitSource(repo, "old"), commitSource(repo, "kept"), commitSource(repo, "untracked")
	untracked.Untracked = true
	s := open(t, repo, "")
	write(t, s, put(sent("a", old), sent("b", untracked)), put(sent("a", kept)))
	repo.Git("reset", "-q", "--hard", "HEAD~3")
	repo.Git("reflog", "expire", "--expire=now", "--all")
	repo.Git("gc", "-q", "--prune=now")
	s = open(t, repo, "")
	check(t, s.FetchSource(t.Context(), prod, kept))
	check(t, s.FetchSource(t.Context(), prod, untracked))
	wantCode(t, s.FetchSource(t.Context(), prod, old), CodeSourceLost)
	wantCode(t, lock(t, s).Commit(t.Context(), put(sent("c", old))), CodeSourceLost)
}

func TestSourcesOutliveAForcePush(t *testing.T) {
	t.Parallel()
	source, repo := newServer(t)
	state := cheapest(t)
	start := repo.Git("rev-parse", "HEAD")
	runner := func() (*testenv.Repo, *Store) {
		clone := source.Clone("--depth=1")
		clone.Git("checkout", "-q", "--detach")
		state.Authorize(clone, testenv.GitWriter)
		return clone, open(t, clone, state.URL)
	}
	doomed := commitSource(repo, "doomed")
	repo.Git("push", "-q", "origin", "main")
	clone, s := runner()
	must(s.Init(t.Context(), "ci", nil))(t)
	untracked := commitSource(clone, "untracked")
	untracked.Untracked = true
	write(t, s, put(sent("a", doomed), sent("b", untracked)))

	repo.Git("reset", "-q", "--hard", start)
	fresh := commitSource(repo, "fresh")
	repo.Git("push", "-q", "--force", "origin", "main")
	_, s = runner()
	write(t, s, put(sent("c", fresh)))

	clone, s = runner()
	check(t, s.FetchSource(t.Context(), prod, doomed))
	if content := clone.Git("show", string(doomed.Tree)+":main.tf"); content != "doomed" {
		t.Errorf("got %q", content)
	}
	if lost := findingOf(t, s.FetchSource(t.Context(), prod, untracked), CodeSourceLost); !strings.Contains(lost.Message, "untracked") {
		t.Errorf("got %v", lost)
	}
	write(t, s, Change{Subject: "tear down", Delete: []unit.Name{"a"}})
	if folders := state.Bare.Git("ls-tree", "--name-only", sharedTrees); folders != string(fresh.Tree) {
		t.Errorf("sources holds %s", folders)
	}
	state.Bare.Git("fsck", "--strict")
}

func TestSharedSourcesHaveABoundedHistory(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	batch := open(t, repo, "").refs.newBatch()
	trees := neededTrees(map[unit.Name]*Record{"a": sent("a", commitSource(repo, "a"))}).public
	var kept sourceRef
	for range maxChain + 2 {
		must(kept.hold(t.Context(), batch, trees))(t)
	}
	check(t, batch.Store(t.Context()))
	if count := repo.Git("rev-list", "--count", string(kept.tip)); count != "2" {
		t.Errorf("got %s commits", count)
	}
}

func TestAPartialCloneFetchesItsFilesInOneGo(t *testing.T) {
	thoroughOnly(t)
	t.Parallel()
	server, repo, s := newShared(t)
	server.Bare.Git("config", "uploadpack.allowFilter", "true")
	repo.Git("checkout", "-q", "-b", "unpushed")
	for _, r := range manyRecords("file", 20) {
		repo.Write("folder/"+string(r.Name), string(r.Name))
	}
	source := commitSource(repo, "one")
	write(t, s, put(append(manyRecords("unit", 20), sent("a", source))...))

	for _, filter := range []string{"blob:none", "tree:0"} {
		clone := server.Clone("--filter=" + filter)
		reader := open(t, clone, server.URL)
		must(reader.Environments(t.Context()))(t)
		// Whatever git fetched by itself would come from origin.
		clone.Git("remote", "set-url", "origin", testenv.TempDir(t))
		if records := must(reader.Read(t.Context(), prod))(t).Records; len(records) != 21 {
			t.Fatalf("%s: got %d records", filter, len(records))
		}
		check(t, reader.FetchSource(t.Context(), prod, source))
		clone.Git("archive", "--output=source.tar", string(source.Tree))
	}
}
