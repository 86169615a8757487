package receipt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/git"
	"nyl/internal/testenv"
)

// faultyGit puts a git first on PATH that runs a shell case before the real one.
func faultyGit(t *testing.T, cases string) {
	t.Helper()
	bin := testenv.TempDir(t)
	script := "#!/bin/sh\ncase \"$*\" in\n" + cases + "\nesac\nexec '" + testenv.Tool(t, "git") + "' \"$@\"\n"
	check(t, os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestAnOldGitIsNamedOnlyAfterAWrite(t *testing.T) {
	repo := newProject(t)
	faultyGit(t, `*" version") echo git version 2.34.1; exit ;;`)
	s := open(t, repo, "")
	wantUnits(t, s)
	if warnings := s.Warnings(t.Context()); warnings != nil {
		t.Errorf("a reader got %v", warnings)
	}
	write(t, s, put(record("a")))
	if warnings := s.Warnings(t.Context()); !warnings.Has(git.CodeOld) {
		t.Errorf("a writer got %v", warnings)
	}
}

// Only Git 2.45 and later have reftable, so its failure is injected.
func TestAReftableLockIsNamedAndLeftAlone(t *testing.T) {
	thoroughOnly(t)
	_, repo, writer := newShared(t)
	write(t, writer, put(record("a")))
	repo.Git("update-ref", "-d", string(writer.refs.names().seen(prod)))
	local := newProject(t)
	const lockFile = ".git/reftable/tables.list.lock"
	repo.Write(lockFile, "")
	local.Write(lockFile, "")
	faultyGit(t, `*update-ref*) echo "fatal: cannot lock references" >&2; exit 128 ;;`)

	if hint := findingOf(t, lock(t, open(t, local, "")).Commit(t.Context(), put(record("a"))), CodeWrite).Hint; !strings.Contains(hint, lockFile) {
		t.Errorf("got the hint %q", hint)
	}
	must(os.Stat(filepath.Join(local.Dir, lockFile)))(t)
	reader := open(t, repo, "origin")
	wantUnits(t, reader, "a")
	if warnings := reader.Warnings(t.Context()); len(warnings) != 1 || !strings.Contains(warnings[0].Hint, lockFile) {
		t.Errorf("a reader of shared state got %v", warnings)
	}
}
