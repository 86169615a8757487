package receipt

import (
	"os"
	"path/filepath"
	"testing"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/testenv"
)

func renamedAt(t *testing.T, repo *testenv.Repo, repository string) *Store {
	t.Helper()
	at := open(t, repo, repository).at
	at.Project = "renamed"
	return must(Open(t.Context(), at))(t)
}

func TestAPartialCloneFindsTheStateThatItsConfigurationLost(t *testing.T) {
	thoroughOnly(t)
	t.Parallel()
	server, _, s := newSharedOver(t, overHTTP)
	write(t, s, put(record("a")))
	wantCode(t, readError(t, open(t, server.Clone("--single-branch"), "")), CodeDiverged)
	wantCode(t, readError(t, renamedAt(t, server.Clone(), "")), CodeForeign)
	shallow := server.Clone("--depth=1")
	wantCode(t, readError(t, renamedAt(t, shallow, "")), CodeForeign)

	// With the remote away it may read, but not start a state.
	server.GoAway()
	alone := open(t, shallow, "")
	wantUnits(t, alone)
	_, err := alone.Lock(t.Context(), prod, LockOptions{})
	wantCode(t, err, git.CodeUnreachable)
	server.ComeBack()
	wantUnits(t, openAt(t, shallow, Location{Offline: true}))
	_, err = alone.Lock(t.Context(), prod, LockOptions{})
	follow(t, shallow, findingOf(t, err, CodeDiverged).Hint)
	wantUnits(t, open(t, shallow, ""), "a")
}

func TestLocalStateNeedsTheRemoteOnlyToStartInAPartialClone(t *testing.T) {
	t.Parallel()
	server, full := newServerOver(t, overHTTP)
	shallow := server.Clone("--depth=1")
	write(t, open(t, shallow, ""), put(record("a")))
	server.GoAway()
	write(t, open(t, shallow, ""), put(record("b")))
	check(t, must(open(t, shallow, "").Lock(t.Context(), "dev", LockOptions{}))(t).Close())
	write(t, open(t, full, ""), put(record("a")))
}

func TestANewNameStartsNoSecondSharedState(t *testing.T) {
	t.Parallel()
	server, repo, s := newShared(t)
	reconciled := put(record("a"))
	reconciled.Header = &Header{SourceCommit: git.CommitID(repo.Git("rev-parse", "HEAD"))}
	write(t, s, reconciled)

	// The same repository at another address is no other repository.
	repo.Commit("later")
	moved := testenv.Clone(t, "file://"+repo.Dir, "--depth=1")
	wantCode(t, readError(t, renamedAt(t, moved, server.Bare.Dir)), CodeForeign)
	stranger := testenv.Clone(t, newProject(t).Dir)
	wantCode(t, readError(t, renamedAt(t, stranger, server.Bare.Dir)), CodeUninitialised)

	shallow := server.Clone("--depth=1")
	renamed := renamedAt(t, shallow, "origin")
	wantCode(t, readError(t, renamed), CodeForeign)
	_, err := renamed.Init(t.Context(), "ada", nil)
	follow(t, shallow, findingOf(t, err, CodeForeign).Hint)
	must(renamed.Init(t.Context(), "ada", nil))(t)
	server.Bare.Git("cat-file", "-e", "nyl-retired/main/prod:units/a.json")
}

func TestAStateThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	repo.Write("units/a.json", "{}")
	for header, want := range map[string]finding.Code{
		`{"formatVersion": 9, "project": "main", "folder": ".", "novelty": 1}`: CodeForeign,
		`<<<<<<<`: CodeDamaged,
	} {
		repo.Write("state.json", header)
		repo.Git("update-ref", localState, repo.Commit("by hand"))
		wantCode(t, readError(t, renamedAt(t, repo, "")), want)
	}

	repo.Write(filepath.Join(".git", localState), "")
	wantCode(t, readError(t, open(t, repo, "")), CodeDamaged)
	wantCode(t, readError(t, renamedAt(t, repo, "")), CodeDamaged)
}

func TestAFolderThatCannotBeReadIsNotTakenForVacated(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	write(t, openAt(t, repo, Location{Folder: "one"}), put(record("a")))
	check(t, os.MkdirAll(filepath.Join(repo.Dir, "one/nyl.toml"), 0o750))
	wantCode(t, readError(t, openAt(t, repo, Location{Folder: "two"})), CodeForeign)
}
