package receipt

import (
	"strings"
	"testing"

	"nyl/internal/git"
)

func TestOrderAndProtectionInShallowClones(t *testing.T) {
	t.Parallel()
	server, repo := newServer(t)
	first := git.CommitID(repo.Git("rev-parse", "HEAD"))
	second := git.CommitID(repo.Commit("second"))
	repo.Git("checkout", "-q", "-b", "feature")
	feature := git.CommitID(repo.Commit("feature"))
	repo.Git("checkout", "-q", "main")
	third := git.CommitID(repo.Commit("third"))
	repo.Git("push", "-q", "origin", "main", "feature", string(second)+":refs/heads/behind", "feature:refs/heads/x/refs/heads/main")
	gone := git.CommitID(strings.Repeat("1", 40))
	runner := func(branch string) *Store {
		return open(t, server.Clone("--depth=1", "--branch="+branch), "origin")
	}

	for _, c := range []struct {
		branch     string
		last, next git.CommitID
		rollback   bool
	}{
		{"main", first, third, false},
		{"behind", third, second, true},
		{"feature", third, feature, false},
		{"main", gone, third, false},
	} {
		if got := must(runner(c.branch).CheckOrder(t.Context(), c.last, c.next))(t); got != c.rollback {
			t.Errorf("%+v: got %v", c, got)
		}
	}

	check(t, runner("behind").CheckProtected(t.Context(), []string{"refs/heads/main"}, second))
	check(t, runner("main").CheckProtected(t.Context(), []string{"main"}, first))
	s := runner("feature")
	wantCode(t, s.CheckProtected(t.Context(), []string{"main", "absent"}, feature), CodeUnprotected)
	wantCode(t, open(t, repo, "").CheckProtected(t.Context(), []string{"main"}, git.CommitID(repo.Commit("unpushed"))), CodeUnprotected)

	server.GoAway()
	wantCode(t, s.CheckProtected(t.Context(), []string{"feature"}, feature), CodeUnreachable)
	_, err := s.CheckOrder(t.Context(), gone, feature)
	wantCode(t, err, CodeUnreachable)

	repo.Git("remote", "remove", "origin")
	alone := open(t, repo, "")
	check(t, alone.CheckProtected(t.Context(), []string{"main"}, second))
	wantCode(t, alone.CheckProtected(t.Context(), []string{"main"}, feature), CodeUnprotected)
	if !must(alone.CheckOrder(t.Context(), third, first))(t) {
		t.Error("a rollback passed in a clone with no remote")
	}
}

func TestAnAddressNamesItsRepositoryOverAnyTransport(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"https://example.com/acme/infra", "https://example.com/Acme/infra.git/", "git@example.com:acme/infra.git", "ssh://example.com:2222/acme/infra.git",
	} {
		if got := repositoryAt(url); got != "example.com/acme/infra" {
			t.Errorf("%s gave %s", url, got)
		}
	}
}
