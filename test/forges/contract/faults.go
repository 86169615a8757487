package contract

import (
	"net/http"
	"sync"

	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/test/forges"
)

func passingFaults(s *stage) {
	n, head := s.propose("change")
	s.people.Review(forges.Alice, n, forge.Approved)
	for name, spoil := range map[string]func(method string){
		"a rate limit":  func(method string) { s.people.Fail(method, http.StatusTooManyRequests, 1) },
		"a bad gateway": func(method string) { s.people.Fail(method, http.StatusBadGateway, 1) },
		"a lost answer": s.people.LoseAnswer,
	} {
		spoil("GET")
		s.same("the reviews after "+name, len(s.verdicts(n)), "1")
		spoil("POST")
		s.must(s.forge.SetStatus(s.Context(), head, forge.Status{Name: name, State: forge.Pending}))

		// Each round posts the same text, which must not be taken for the last round's.
		before := s.people.Comments(n)
		spoil("POST")
		posted, err := s.forge.Post(s.Context(), n, "the same\n")
		s.must(err)
		after := s.people.Comments(n)
		s.same("comments added despite "+name, len(after)-len(before), "1")
		s.same("it returns the new one", posted.ID == after[len(after)-1].ID, "true")
	}
	s.same("the statuses", len(s.people.Statuses(head)), "3")
}

// everyCall makes each call at once, and hands over its error and whether it gave anything that could approve.
func (s *stage) everyCall(f forge.Forge, n forge.Number, alice forge.User, check func(call string, gave bool, err error)) {
	ctx := s.Context()
	var calls sync.WaitGroup
	for name, call := range map[string]func() (bool, error){
		"Self":        func() (bool, error) { user, err := f.Self(ctx); return user.Login != "", err },
		"PullRequest": func() (bool, error) { pr, err := f.PullRequest(ctx, n); return pr.State == forge.Merged, err },
		"Open":        func() (bool, error) { prs, err := f.OpenPullRequests(ctx); return len(prs) > 0, err },
		"MergedBy":    func() (bool, error) { prs, err := f.MergedBy(ctx, []git.CommitID{s.base}); return len(prs) > 0, err },
		"Comments":    func() (bool, error) { all, err := f.Comments(ctx, n); return len(all) > 0, err },
		"Reviews":     func() (bool, error) { all, err := f.Reviews(ctx, n); return len(all) > 0, err },
		"CanWrite":    func() (bool, error) { return f.CanWrite(ctx, alice) },
		"InTeam":      func() (bool, error) { return f.InTeam(ctx, "sre", alice) },
		"Post":        func() (bool, error) { _, err := f.Post(ctx, n, "text"); return false, err },
		"Update":      func() (bool, error) { _, err := f.Update(ctx, n, 1, "text"); return false, err },
		"SetStatus": func() (bool, error) {
			return false, f.SetStatus(ctx, s.base, forge.Status{Name: "nyl", State: forge.Success})
		},
	} {
		calls.Go(func() {
			gave, err := call()
			check(name, gave, err)
		})
	}
	calls.Wait()
}

func lastingFaults(s *stage) {
	n, _ := s.propose("change")
	s.people.AddTeam("sre", forges.Alice)
	s.people.Review(forges.Alice, n, forge.Approved)
	alice := s.user(forges.Alice)
	for _, fault := range []struct {
		name  string
		spoil func()
		code  finding.Code
	}{
		{"a forge that is down", s.people.GoAway, forge.CodeUnreachable},
		{"a refusal", func() { s.people.Fail("", http.StatusForbidden, -1) }, forge.CodeDenied},
		{"a hidden repository", func() { s.people.Fail("", http.StatusNotFound, -1) }, forge.CodeNotFound},
	} {
		fault.spoil()
		s.everyCall(s.forge, n, alice, func(call string, gave bool, err error) {
			s.fails(call+" on "+fault.name, err, fault.code)
			s.same(call+" gave something on "+fault.name, gave, "false")
		})
		s.people.Mend()
	}
	s.same("the comments", len(s.people.Comments(n)), "0")
}

func tokens(s *stage) {
	n, head := s.propose("change")
	s.people.Review(forges.Alice, n, forge.Approved)
	alice, settings := s.user(forges.Alice), s.people.Settings()
	s.everyCall(s.open(settings, wrongToken), n, alice, func(call string, gave bool, err error) {
		s.fails(call+" with a wrong token", err, forge.CodeDenied)
		s.same(call+" gave something with a wrong token", gave, "false")
	})

	comment, err := s.forge.Post(s.Context(), n, "text")
	s.must(err)
	s.forge = s.open(settings, s.people.ReadOnlyToken())
	s.same("reviews for a token that reads", len(s.verdicts(n)), "1")
	s.same("rights for a token that reads", s.writers(forges.Alice, forges.Reader), "[alice]")
	_, err = s.forge.Post(s.Context(), n, "more")
	s.fails("its comment", err, forge.CodeDenied)
	_, err = s.forge.Update(s.Context(), n, comment.ID, "changed")
	s.fails("its update", err, forge.CodeDenied)
	s.fails("its status", s.forge.SetStatus(s.Context(), head, forge.Status{Name: "nyl", State: forge.Success}), forge.CodeDenied)
	s.same("the comments", bodies(s.people.Comments(n)), "[nyl-bot:text]")

	settings.Repository += "-typo"
	_, err = s.open(settings, s.people.Token(forges.Bot)).MergedBy(s.Context(), []git.CommitID{head})
	s.fails("a wrong repository", err, forge.CodeNotFound)
}
