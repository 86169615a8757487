package ancestry

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/git"
	"nyl/internal/testenv"
)

// forkedHistory is first, second and third on main, with two branches from second and the branch fresh from third.
type forkedHistory struct {
	server                                      *testenv.GitServer
	repo                                        *testenv.Repo
	first, second, third, feature, other, fresh git.CommitID
}

func newForkedHistory(t *testing.T, start transport) forkedHistory {
	t.Helper()
	var h forkedHistory
	h.server, h.repo = newServerOver(t, start)
	h.first, h.second = git.CommitID(h.repo.Git("rev-parse", "HEAD")), git.CommitID(h.repo.Commit("second"))
	on := func(branch string) git.CommitID {
		h.repo.Git("checkout", "-q", "-B", branch, string(h.second))
		return git.CommitID(h.repo.Commit(branch))
	}
	h.feature, h.other, h.third = on("feature"), on("other"), on("main")
	h.repo.Git("checkout", "-q", "-b", "fresh")
	h.fresh = git.CommitID(h.repo.Commit("fresh"))
	h.repo.Git("checkout", "-q", "main")
	h.repo.Commit("fourth")
	h.repo.Git("push", "-q", "origin", "main", "feature", "other", "fresh", string(h.second)+":refs/heads/behind")
	return h
}

func wantOrder(t *testing.T, s *Checker, last, next git.CommitID, rollback bool) {
	t.Helper()
	if got := must(s.CheckOrder(t.Context(), last, next))(t); got != rollback {
		t.Errorf("from %.7s to %.7s: got rollback %v", last, next, got)
	}
}

var goneCommit = git.CommitID(strings.Repeat("1", 40))

func TestOrderInEveryKindOfClone(t *testing.T) {
	t.Parallel()
	h := newForkedHistory(t, cheapest)
	for _, c := range []struct {
		name, branch, depth, repository string
		last, next                      git.CommitID
		rollback                        bool
	}{
		{"forward", "feature", "--depth=1", "origin", h.first, h.feature, false},
		{"an ancestor", "behind", "--depth=1", "origin", h.other, h.second, true},
		{"last is gone", "feature", "--depth=1", "origin", goneCommit, h.feature, false},
		{"last is on another branch", "feature", "--depth=1", "origin", h.other, h.feature, false},
		{"last forked later, shallow", "feature", "--depth=1", "origin", h.fresh, h.feature, true},
		{"last forked earlier, shallow", "fresh", "--depth=1", "origin", h.feature, h.fresh, false},
		{"forked, shallow, shared", "feature", "--depth=1", "origin", h.third, h.feature, true},
		{"forked, shallow, local", "feature", "--depth=1", "", h.third, h.feature, true},
		{"forked, one branch, local", "feature", "--single-branch", "", h.third, h.feature, true},
		{"forked, full, shared", "feature", "--no-single-branch", "origin", h.third, h.feature, true},
		{"forked, full, local", "feature", "--no-single-branch", "", h.third, h.feature, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantOrder(t, open(t, h.server.Clone(c.depth, "--branch="+c.branch), c.repository), c.last, c.next, c.rollback)
		})
	}

	h.server.Bare.Git("symbolic-ref", "HEAD", "refs/heads/other")
	wantOrder(t, open(t, h.repo, "origin"), h.third, h.feature, false)
	wantOrder(t, open(t, h.repo, "origin"), h.other, h.feature, true)
	h.server.Bare.Git("symbolic-ref", "HEAD", "refs/heads/unborn")
	wantOrder(t, open(t, h.repo, "origin"), h.third, h.feature, true)
}

func TestOrderWithoutTheRemote(t *testing.T) {
	t.Parallel()
	h := newForkedHistory(t, overHTTP)
	shallow := h.server.Clone("--depth=1", "--branch=feature")
	h.server.GoAway()
	cannotTell := func(s *Checker, last git.CommitID) {
		t.Helper()
		_, err := s.CheckOrder(t.Context(), last, h.feature)
		wantCode(t, err, git.CodeUnreachable)
	}
	shared, local := open(t, h.repo, "origin"), open(t, h.repo, "")
	wantOrder(t, shared, h.first, h.feature, false)
	cannotTell(shared, h.other)
	wantOrder(t, local, h.third, h.feature, true)
	wantOrder(t, local, h.other, h.feature, false)
	cannotTell(open(t, shallow, ""), h.third)

	shallow.Git("remote", "remove", "origin")
	cannotTell(open(t, shallow, ""), h.third)
	h.repo.Git("remote", "remove", "origin")
	wantOrder(t, local, h.third, h.first, true)
	wantOrder(t, local, h.third, h.feature, true)
	wantOrder(t, local, h.other, h.feature, false)
	wantOrder(t, local, h.fresh, h.feature, true)
	wantOrder(t, local, h.feature, h.fresh, false)
	wantOrder(t, local, goneCommit, h.feature, false)

	check(t, os.Remove(filepath.Join(h.repo.Dir, ".git/objects", string(h.second[:2]), string(h.second[2:]))))
	if _, err := local.CheckOrder(t.Context(), h.third, h.first); err == nil {
		t.Error("a history with a hole was judged")
	}
}
