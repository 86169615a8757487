package ancestry

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/testenv"
)

// TestMain leaves git with no configuration and no proxy, as on a CI runner.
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
	if !finding.From(err, finding.Internal).Has(code) {
		t.Fatalf("got %v, want %s", err, code)
	}
}

func open(t *testing.T, clone *testenv.Repo, stateRepository string) *Checker {
	t.Helper()
	repo := must(git.Open(t.Context(), clone.Dir))(t)
	t.Cleanup(func() { _ = repo.Close() })
	return &Checker{
		Repo: repo, Backoff: git.Backoff(time.Millisecond), StateRepository: stateRepository, StateBranches: []string{"state/"},
		StartedFrom: func(context.Context) (string, error) { return "", nil },
	}
}

// newServerOver returns a server with one commit and an unrelated branch of state, and the clone that pushed them.
func newServerOver(t *testing.T, start transport) (*testenv.GitServer, *testenv.Repo) {
	t.Helper()
	server, repo := start(t), testenv.NewRepo(t)
	repo.Write("nyl.toml", "")
	repo.Commit("start")
	server.Authorize(repo, testenv.GitWriter)
	repo.Git("remote", "add", "origin", server.URL)
	repo.Git("push", "-q", "origin", "main", repo.Git("commit-tree", "-m", "state", "HEAD^{tree}")+":refs/heads/state/prod")
	return server, repo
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
