// Package contract is the one test of forge.Forge. The real Gitea and both
// fakes pass it, which is the evidence that the fakes behave like a forge.
package contract

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/forge/client"
	"nyl/internal/git"
	"nyl/internal/testenv"
	"nyl/test/forges"
)

// Run runs the contract as parallel subtests, each on a repository of its own.
func Run(t *testing.T, server forges.Server) {
	for name, test := range map[string]func(*stage){
		"pull requests": pullRequests, "merges": merges, "comments": comments, "reviews": reviews, "rights": rights, "statuses and jobs": statusesAndJobs,
		"passing faults": passingFaults, "lasting faults": lastingFaults, "tokens": tokens,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newStage(t, server))
		})
	}
}

// stage is a repository with one commit, and nyl's view of it.
type stage struct {
	*testing.T
	people forges.Repository
	forge  forge.Forge
	clone  *testenv.Repo
	base   git.CommitID
}

func newStage(t *testing.T, server forges.Server) *stage {
	t.Helper()
	s := &stage{T: t, people: server.NewRepository(t)}
	s.forge = s.open(s.people.Settings(), s.people.Token(forges.Bot))
	s.clone = s.people.Clone(forges.Author)
	s.base = git.CommitID(s.clone.Commit("Start"))
	s.people.Push(s.clone, "main")
	return s
}

func (s *stage) open(settings forge.Settings, token string) forge.Forge {
	s.Helper()
	opened, err := client.Open(forge.Job{Settings: settings, Token: forge.Token(token)})
	s.must(err)
	return opened
}

// change commits a new file on top of the first commit.
func (s *stage) change(name string) git.CommitID {
	s.Helper()
	s.clone.Git("checkout", "--quiet", "--detach", string(s.base))
	s.clone.Write(name, name)
	return git.CommitID(s.clone.Commit(name))
}

func (s *stage) propose(branch string) (forge.Number, git.CommitID) {
	s.Helper()
	head := s.change(branch)
	s.people.Push(s.clone, branch)
	return s.people.Open(forges.Author, branch), head
}

func (s *stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// same compares values as they print.
func (s *stage) same(what string, got any, want string) {
	s.Helper()
	if text := fmt.Sprint(got); text != want {
		s.Errorf("%s: got %s, want %s", what, text, want)
	}
}

// fails also demands a hint, and that no token shows.
func (s *stage) fails(what string, err error, code finding.Code) {
	s.Helper()
	found := finding.From(err, finding.Internal)
	if !found.Has(code) || found[0].Hint == "" {
		s.Errorf("%s: got %v, want %s with a hint", what, err, code)
	}
	for _, token := range []string{s.people.Token(forges.Bot), s.people.ReadOnlyToken(), wrongToken} {
		if strings.Contains(fmt.Sprintf("%v %+v", err, found), token) {
			s.Errorf("%s: the error shows a token: %v", what, err)
		}
	}
}

const wrongToken = "0123456789abcdef0123456789abcdef01234567"

func (s *stage) user(login forge.Login) forge.User {
	s.Helper()
	user, err := s.open(s.people.Settings(), s.people.Token(login)).Self(s.Context())
	s.must(err)
	return user
}

func (s *stage) pullRequest(n forge.Number) forge.PullRequest {
	s.Helper()
	pr, err := s.forge.PullRequest(s.Context(), n)
	s.must(err)
	return pr
}

func numbers(prs []forge.PullRequest) []forge.Number {
	var found []forge.Number
	for _, pr := range prs {
		found = append(found, pr.Number)
	}
	return found
}

func bodies(comments []forge.Comment) []string {
	var found []string
	for _, comment := range comments {
		found = append(found, fmt.Sprintf("%s:%s", comment.Author.Login, comment.Body))
	}
	return found
}
