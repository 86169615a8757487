package receipt

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/testenv"
	"nyl/internal/unit"
)

const prod unit.EnvironmentName = "prod"

const (
	localState  = "refs/nyl/main/prod/state"
	sharedState = "refs/heads/nyl-state/main/prod/state"
	sharedLease = "refs/heads/nyl-state/main/prod/lease"
	sharedTrees = "refs/heads/nyl-state/main/prod/sources"
)

// TestMain leaves git with no identity and no configuration, as on a CI runner.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || strings.HasSuffix(strings.ToLower(name), "_proxy") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	m.Run()
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code finding.Code) {
	t.Helper()
	_ = findingOf(t, err, code)
}

func findingOf(t *testing.T, err error, code finding.Code) finding.Finding {
	t.Helper()
	found := finding.From(err, finding.Internal)
	if !found.Has(code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	return found[0]
}

func openAt(t testing.TB, repo *testenv.Repo, at Location) *Store {
	t.Helper()
	at.Repo = must(git.Open(t.Context(), repo.Dir))(t)
	t.Cleanup(func() { _ = at.Repo.Close() })
	at.Project, at.Backoff = "main", cmp.Or(at.Backoff, git.Backoff(time.Millisecond))
	return must(Open(t.Context(), at))(t)
}

func open(t testing.TB, repo *testenv.Repo, repository string) *Store {
	t.Helper()
	return openAt(t, repo, Location{Repository: repository})
}

func newProject(t testing.TB) *testenv.Repo {
	t.Helper()
	repo := testenv.NewRepo(t)
	repo.Write("nyl.toml", "# "+repo.Dir+"\n")
	repo.Commit("start")
	return repo
}

// newServer returns a server that holds a project, and the clone that pushed it.
func newServer(t testing.TB) (*testenv.GitServer, *testenv.Repo) {
	t.Helper()
	return newServerOver(t, cheapest)
}

func newServerOver(t testing.TB, start transport) (*testenv.GitServer, *testenv.Repo) {
	t.Helper()
	server, repo := start(t), newProject(t)
	server.Authorize(repo, testenv.GitWriter)
	repo.Git("remote", "add", "origin", server.URL)
	repo.Git("push", "-q", "origin", "main")
	return server, repo
}

// newShared is newServer with initialised state.
func newShared(t testing.TB) (*testenv.GitServer, *testenv.Repo, *Store) {
	t.Helper()
	return newSharedOver(t, cheapest)
}

func newSharedOver(t testing.TB, start transport) (*testenv.GitServer, *testenv.Repo, *Store) {
	t.Helper()
	server, repo := newServerOver(t, start)
	s := open(t, repo, "origin")
	must(s.Init(t.Context(), "ada", nil))(t)
	return server, repo, s
}

func lock(t testing.TB, s *Store) *Writer {
	t.Helper()
	w := must(s.Lock(t.Context(), prod, LockOptions{Who: "ada", Command: "reconcile"}))(t)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func holderOf(t *testing.T, s *Store) *Holder {
	t.Helper()
	return must(s.leases.holderIn(t.Context(), prod, must(s.snapshots.listChecked(t.Context()))(t)))(t)
}

func record(name unit.Name) *Record { return &Record{Name: name, UID: "u1", Kind: "Command"} }

func sent(name unit.Name, source Source) *Record {
	r := record(name)
	r.Sent = &Sent{Source: source}
	return r
}

func put(records ...*Record) Change { return Change{Subject: "put", Put: records} }

// write makes the changes in a run of their own.
func write(t testing.TB, s *Store, changes ...Change) {
	t.Helper()
	w := lock(t, s)
	for _, change := range changes {
		check(t, w.Commit(t.Context(), change))
	}
	check(t, w.Close())
}

func wantUnits(t *testing.T, s *Store, want ...unit.Name) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(must(s.Read(t.Context(), prod))(t).Records)); !slices.Equal(got, want) {
		t.Fatalf("got units %v, want %v", got, want)
	}
}

func readError(t *testing.T, s *Store) error {
	t.Helper()
	_, err := s.Read(t.Context(), prod)
	return err
}

// commitSource commits a file, and returns that source.
func commitSource(repo *testenv.Repo, content string) Source {
	repo.Write("main.tf", content)
	return Source{Commit: git.CommitID(repo.Commit(content)), Tree: git.TreeID(repo.Git("rev-parse", "HEAD^{tree}")), Folder: "."}
}

// follow runs the git commands of a hint's text.
func follow(t *testing.T, repo *testenv.Repo, hint string) {
	t.Helper()
	commands := regexp.MustCompile("git ((?:push|update-ref) [^`&]*)").FindAllStringSubmatch(hint, -1)
	if commands == nil {
		t.Fatalf("no command in %q", hint)
	}
	for _, command := range commands {
		repo.Git(strings.Fields(command[1])...)
	}
}

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

func manyRecords(prefix string, count int) []*Record {
	records := make([]*Record, count)
	for i := range records {
		records[i] = record(unit.Name(fmt.Sprintf("%s-%d", prefix, i)))
	}
	return records
}

// transport starts a server that clones reach in some way.
type transport func(testing.TB) *testenv.GitServer

// overHTTP is for the tests that break the connection, count pushes or use accounts.
var overHTTP transport = testenv.StartGitServer

// cheapest is HTTP in a thorough run. A quick run uses a file URL, which takes a third of the processes.
func cheapest(t testing.TB) *testenv.GitServer {
	t.Helper()
	server := overHTTP(t)
	server.URL = testenv.ByEffort("file://"+server.Bare.Dir, server.URL)
	return server
}

// thoroughOnly skips, in a quick run, a test of a rare setup that starts many processes.
func thoroughOnly(t *testing.T) {
	t.Helper()
	if testenv.ByEffort(true, false) {
		t.Skip("runs when NYL_TEST_THOROUGH is set")
	}
}
