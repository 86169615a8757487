package ancestry

import (
	"testing"

	"nyl/internal/git"
)

func TestProtectionInShallowClones(t *testing.T) {
	t.Parallel()
	server, repo := newServerOver(t, overHTTP)
	first := git.CommitID(repo.Git("rev-parse", "HEAD"))
	second := git.CommitID(repo.Commit("second"))
	repo.Git("checkout", "-q", "-b", "feature")
	feature := git.CommitID(repo.Commit("feature"))
	repo.Git("checkout", "-q", "main")
	repo.Commit("third")
	repo.Git("push", "-q", "origin", "main", "feature", string(second)+":refs/heads/behind", "feature:refs/heads/x/refs/heads/main")
	runner := func(branch string) *Checker {
		return open(t, server.Clone("--depth=1", "--branch="+branch), "origin")
	}

	check(t, runner("behind").CheckProtected(t.Context(), []string{"refs/heads/main"}, second))
	check(t, runner("main").CheckProtected(t.Context(), []string{"main"}, first))
	s := runner("feature")
	wantCode(t, s.CheckProtected(t.Context(), []string{"main", "absent"}, feature), CodeUnprotected)
	wantCode(t, open(t, repo, "").CheckProtected(t.Context(), []string{"main"}, git.CommitID(repo.Commit("unpushed"))), CodeUnprotected)

	server.GoAway()
	wantCode(t, s.CheckProtected(t.Context(), []string{"feature"}, feature), git.CodeUnreachable)

	repo.Git("remote", "remove", "origin")
	alone := open(t, repo, "")
	check(t, alone.CheckProtected(t.Context(), []string{"main"}, second))
	wantCode(t, alone.CheckProtected(t.Context(), []string{"main"}, feature), CodeUnprotected)
}
