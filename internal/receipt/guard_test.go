package receipt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/testenv"
	"nyl/internal/unit"
)

func TestRewoundStateIsRestoredOrAccepted(t *testing.T) {
	t.Parallel()
	_, sharedRepo, shared := newShared(t)
	localRepo := newProject(t)
	for _, side := range []struct {
		repo           *testenv.Repo
		s              *Store
		rewind, remove []string
	}{
		{localRepo, open(t, localRepo, ""), []string{"update-ref", localState, localState + "^"}, []string{"update-ref", "-d", localState}},
		{sharedRepo, shared, []string{"push", "-f", "origin", "refs/nyl-seen/main/prod/shared^:" + sharedState}, []string{"push", "origin", ":" + sharedState}},
	} {
		write(t, side.s, put(record("a")), put(record("b")))
		side.repo.Git(side.rewind...)
		restore, _, _ := strings.Cut(findingOf(t, readError(t, side.s), CodeRewound).Hint, ";")
		follow(t, side.repo, restore)
		wantUnits(t, side.s, "a", "b")

		side.repo.Git(side.remove...)
		_, err := side.s.Lock(t.Context(), prod, LockOptions{})
		_, accept, _ := strings.Cut(findingOf(t, err, CodeRewound).Hint, ";")
		follow(t, side.repo, accept)
		wantUnits(t, side.s)
	}
}

func TestDeletedBranchIsNoNewEnvironment(t *testing.T) {
	t.Parallel()
	server, _, s := newShared(t)
	write(t, s, put(record("a")))
	server.Bare.Git("update-ref", "-d", sharedState)
	fresh := open(t, server.Clone("--depth=1"), "origin")
	wantCode(t, readError(t, fresh), CodeRewound)
	_, err := fresh.Init(t.Context(), "bob", nil)
	wantCode(t, err, CodeRewound)
	if later := must(fresh.Read(t.Context(), "later"))(t); later.Commit != "" {
		t.Errorf("got %+v", later)
	}
}

func TestUnreadableState(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t)
	const header = `{"formatVersion": 1, "project": "main", "environment": "prod", "folder": "."}`
	for _, c := range []struct {
		file, content string
		code          finding.Code
	}{
		{"state.json", `{"formatVersion": 3, "novelty": true}`, CodeFormat},
		{"state.json", `{}`, CodeDamaged},
		{"state.json", strings.Replace(header, "main", "other", 1), CodeForeign},
		{"units/a.json", `{"name": "a", "uid": "1", "kind": "Command", "hodl": {}}`, CodeDamaged},
		{"units/a.json", `{"name": "b", "uid": "1", "kind": "Command"}`, CodeDamaged},
		{"units/a.json", `{"name": "a", "kind": "Command"}`, CodeDamaged},
		{"units/a.json", `{"name": "a", "uid": "1", "kind": "Command"} {}`, CodeDamaged},
		{"units/a.json", ``, CodeDamaged},
		{"units/a.json", `{"name": "a", "uid": "1", "kind": "Command", "receipt": {"key": "k"}}`, CodeDamaged},
		{"state.json", strings.Replace(header, "}", `, "rules": {"checks": [{"name": "cost"}]}}`, 1), CodeDamaged},
		{"units/a.json.orig", `{}`, CodeDamaged},
	} {
		repo.Write("state.json", header)
		repo.Write(c.file, c.content)
		repo.Git("update-ref", localState, repo.Commit("by hand"))
		if found := findingOf(t, readError(t, open(t, repo, "")), c.code); c.code == CodeDamaged && !strings.Contains(found.Message, c.file) {
			t.Errorf("%s is not named: %v", c.file, found)
		}
		check(t, os.Remove(filepath.Join(repo.Dir, c.file)))
	}
}

func TestAFolderMayMoveButNotBeShared(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t)
	repo.Write("one/nyl.toml", "")
	repo.Write("two/nyl.toml", "")
	repo.Commit("two projects")
	write(t, openAt(t, repo, Location{Folder: "one"}), put(record("a")))
	two := openAt(t, repo, Location{Folder: "two"})
	wantCode(t, readError(t, two), CodeForeign)
	repo.Git("sparse-checkout", "set", "two")
	wantCode(t, readError(t, two), CodeForeign)
	repo.Git("sparse-checkout", "disable")
	check(t, os.RemoveAll(filepath.Join(repo.Dir, "one")))
	wantUnits(t, two, "a")
}

func TestUnrelatedRepositoriesCannotShareAProject(t *testing.T) {
	t.Parallel()
	state := testenv.TempDir(t)
	first := newProject(t)
	first.Git("init", "-q", "--bare", state)
	must(open(t, first, state).Init(t.Context(), "ada", nil))(t)
	wantUnits(t, open(t, testenv.Clone(t, first.Dir), state))
	wantCode(t, readError(t, open(t, newProject(t), state)), CodeForeign)
}

func TestInitPublishesLocalStateOnce(t *testing.T) {
	t.Parallel()
	server, repo := newServer(t)
	rival := server.Clone()
	write(t, open(t, rival, ""), put(record("rival")))
	tracked, untracked := commitSource(repo, "tracked"), commitSource(repo, "untracked")
	untracked.Untracked = true
	write(t, open(t, repo, ""), put(sent("a", tracked), sent("b", untracked)))

	s := open(t, repo, "origin")
	wantCode(t, readError(t, s), CodeUninitialised)
	for _, want := range [][]unit.EnvironmentName{{prod}, nil} {
		if got := must(s.Init(t.Context(), "ada", []unit.EnvironmentName{"dev"}))(t); !slices.Equal(got, want) {
			t.Fatalf("published %v, want %v", got, want)
		}
	}
	if objects := server.Bare.Git("rev-list", "--objects", "--all"); !strings.Contains(objects, string(tracked.Tree)) || strings.Contains(objects, string(untracked.Tree)) {
		t.Errorf("the server holds:\n%s", objects)
	}

	other := open(t, rival, "origin")
	_, err := other.Init(t.Context(), "bob", nil)
	wantCode(t, err, CodeDiverged)
	follow(t, rival, findingOf(t, readError(t, other), CodeDiverged).Hint)
	wantUnits(t, other, "a", "b")

	// With state.repository removed again, in an old clone and in a new one.
	for _, clone := range []*testenv.Repo{repo, server.Clone()} {
		alone := open(t, clone, "")
		follow(t, clone, findingOf(t, readError(t, alone), CodeDiverged).Hint)
		wantUnits(t, alone, "a", "b")
	}
}

func TestAbsentRemoteIsNotEmpty(t *testing.T) {
	t.Parallel()
	server, repo, s := newSharedOver(t, overHTTP)
	server.GoAway()
	wantCode(t, readError(t, s), git.CodeUnreachable)
	wantCode(t, readError(t, open(t, repo, "orign")), git.CodeUnreachable)
}

func TestAMisspeltProjectNameIsNoNewProject(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	s := open(t, repo, "")
	write(t, s, put(record("a")))
	named := func(folder string) *Store {
		return must(Open(t.Context(), Location{Repo: s.at.Repo, Project: "mian", Folder: folder}))(t)
	}
	wantUnits(t, named("another"))
	hint := findingOf(t, readError(t, named(".")), CodeForeign).Hint

	write(t, s, Change{Subject: "tear down", Delete: []unit.Name{"a"}})
	wantUnits(t, named("."))
	write(t, s, put(record("a")))
	follow(t, repo, hint)
	wantUnits(t, named("."))
}

func TestAShallowFetchOfTheStateIsNoRewind(t *testing.T) {
	t.Parallel()
	server, _, s := newShared(t)
	write(t, s, put(record("a")), put(record("b")))
	clone := server.Clone("--depth=1", "--no-single-branch")
	reader := open(t, clone, "origin")
	if entries := must(reader.History(t.Context(), prod, "", 0))(t); len(entries) != 2 {
		t.Errorf("got the history %v", entries)
	}
	write(t, s, put(record("c")), put(record("d")))
	clone.Git("fetch", "-q", "--depth=1")
	wantUnits(t, reader, "a", "b", "c", "d")
}

func TestAStateThatMovesOnIsReadOverTheOldProtocol(t *testing.T) {
	thoroughOnly(t)
	t.Parallel()
	server, _, s := newShared(t)
	reader := open(t, server.Clone("--config=protocol.version=0"), "origin")
	write(t, s, put(record("a")), put(record("b")))
	must(reader.Environments(t.Context()))(t)
	write(t, s, put(record("c")))
	wantUnits(t, reader, "a", "b")
}
