package contract

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/test/forges"
)

func pullRequests(s *stage) {
	n, head := s.propose("first")
	pr := s.pullRequest(n)
	s.same("a new one", []any{pr.Author.Login, pr.State, pr.Head, pr.HeadBranch, pr.BaseBranch, pr.Fork, pr.MergeCommit, pr.MergedAt.IsZero()},
		fmt.Sprintf("[arthur open %s first main false  true]", head))
	s.same("its page", strings.HasSuffix(pr.URL, fmt.Sprint("/", n)), "true")

	head = s.change("amended")
	s.people.Push(s.clone, "first")
	s.same("the head after a push", s.pullRequest(n).Head, string(head))
	s.same("its ref", strings.Fields(s.clone.Git("ls-remote", "origin", string(pr.HeadRef)))[0], string(head))

	head = s.change("foreign")
	fork := s.pullRequest(s.people.OpenFromFork(forges.Reader, s.clone))
	s.same("a fork's", []any{fork.Fork, fork.Author.Login, fork.Head}, fmt.Sprintf("[true rita %s]", head))

	s.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/third", "HEAD:refs/heads/fourth")
	s.people.Push(s.clone, "fifth")
	for _, branch := range []string{"third", "fourth", "fifth"} {
		s.people.Open(forges.Author, branch)
	}
	s.people.Close(3)
	s.same("a closed one", s.pullRequest(3).State, "closed")
	open, err := s.forge.OpenPullRequests(s.Context())
	s.must(err)
	s.same("two pages of open ones", numbers(open), "[1 2 4 5]")

	_, err = s.forge.PullRequest(s.Context(), 99)
	s.fails("an unknown one", err, forge.CodeNotFound)
}

func merges(s *stage) {
	var tips []git.CommitID
	for _, method := range []forges.MergeMethod{forges.MergeCommit, forges.Squash, forges.Rebase} {
		s.change(string(method))
		s.clone.Write(string(method), "a second commit")
		s.clone.Commit("Go on")
		s.people.Push(s.clone, string(method))
		n := s.people.Open(forges.Author, string(method))
		tip := s.people.Merge(n, method)
		pr := s.pullRequest(n)
		s.same(string(method), []any{pr.State, pr.MergeCommit, pr.MergedAt.IsZero()}, fmt.Sprintf("[merged %s false]", tip))
		tips = append(tips, tip)
	}
	s.clone.Git("pull", "--quiet", "--rebase", "origin", "main")
	s.same("the tip of main", s.clone.Git("rev-parse", "HEAD"), string(tips[2]))
	direct := git.CommitID(s.clone.Commit("A direct push"))
	s.people.Push(s.clone, "main")
	var history []git.CommitID
	for commit := range strings.FieldsSeq(s.clone.Git("rev-list", "--first-parent", "HEAD")) {
		history = append(history, git.CommitID(commit))
	}
	merged, err := s.forge.MergedBy(s.Context(), history)
	s.must(err)
	s.same("main's history", numbers(merged), "[3 2 1]")

	_, unmerged := s.propose("open")
	merged, err = s.forge.MergedBy(s.Context(), []git.CommitID{direct, unmerged, s.change("never pushed")})
	s.must(err)
	s.same("commits that nothing merged", numbers(merged), "[]")
}

func comments(s *stage) {
	n, _ := s.propose("change")
	first, err := s.forge.Post(s.Context(), n, "one")
	s.must(err)
	s.same("a new comment", []any{first.Author.Login, first.Edited(), strings.Contains(first.URL, "#")}, "[nyl-bot false true]")
	second := s.people.Comment(forges.Alice, n, "two\r\nlines")
	s.people.Review(forges.Bob, n, forge.Approved)
	for _, body := range []string{"three", "<b>4</b> & é", "one"} {
		_, err = s.forge.Post(s.Context(), n, body)
		s.must(err)
	}
	s.people.EditComment(n, second, "edited\r\ntext")
	updated, err := s.forge.Update(s.Context(), n, first.ID, "updated")
	s.must(err)
	s.same("an update is later", updated.Updated.After(first.Updated), "true")

	all, err := s.forge.Comments(s.Context(), n)
	s.must(err)
	s.same("two pages", bodies(all), "[nyl-bot:updated alice:edited\ntext nyl-bot:three nyl-bot:<b>4</b> & é nyl-bot:one]")
	for i, comment := range all {
		s.same(comment.Body+" is edited", comment.Edited(), fmt.Sprint(i < 2))
	}
	s.same("the time of the update", all[0].Updated.Equal(updated.Updated), "true")

	longest, err := s.forge.Post(s.Context(), n, strings.Repeat("x", s.forge.CommentLimit()))
	s.must(err)
	s.same("the longest comment", len(longest.Body), fmt.Sprint(s.forge.CommentLimit()))
	_, err = s.forge.Update(s.Context(), n, 1<<30, "text")
	s.fails("an unknown comment", err, forge.CodeNotFound)
}

// verdicts returns each person's last review.
func (s *stage) verdicts(n forge.Number) map[forge.Login]forge.Review {
	s.Helper()
	reviews, err := s.forge.Reviews(s.Context(), n)
	s.must(err)
	last := map[forge.Login]forge.Review{}
	for _, review := range reviews {
		last[review.Author.Login] = review
	}
	maps.DeleteFunc(last, func(_ forge.Login, review forge.Review) bool { return review.Dismissed })
	return last
}

func reviews(s *stage) {
	n, _ := s.propose("change")
	comment, err := s.forge.Post(s.Context(), n, "a plan")
	s.must(err)
	s.people.Review(forges.Alice, n, forge.ChangesRequested)
	s.people.Review(forges.Alice, n, forge.Approved)
	s.people.Review(forges.Bob, n, forge.Approved)
	s.people.Review(forges.Reader, n, forge.Approved)
	s.people.Review(forges.Owner, n, forge.Approved)
	s.people.Review(forges.Bob, n, forge.ChangesRequested)
	s.people.Dismiss(n, forges.Owner)

	last := s.verdicts(n)
	s.same("who has a verdict", slices.Sorted(maps.Keys(last)), "[alice bob rita]")
	s.same("the verdicts", []forge.Verdict{last[forges.Alice].Verdict, last[forges.Bob].Verdict, last[forges.Reader].Verdict}, "[approved changes-requested approved]")
	s.same("a review is later than the comment", last[forges.Alice].At.After(comment.Updated), "true")
	s.same("a person is a bot", last[forges.Alice].Author.Bot, "false")

	comment, err = s.forge.Update(s.Context(), n, comment.ID, "another plan")
	s.must(err)
	s.same("a review is later than the update", s.verdicts(n)[forges.Reader].At.After(comment.Updated), "false")
	s.same("the author's own is taken", s.people.Review(forges.Author, n, forge.Approved), fmt.Sprint(s.people.Settings().Kind == forge.GitLab))
}

func (s *stage) writers(logins ...forge.Login) []forge.Login {
	s.Helper()
	return slices.DeleteFunc(logins, func(login forge.Login) bool {
		can, err := s.forge.CanWrite(s.Context(), s.user(login))
		s.must(err)
		return !can
	})
}

func rights(s *stage) {
	s.same("the token's owner", s.user(forges.Bot).Login, "nyl-bot")
	s.same("the writers", s.writers(forges.Owner, forges.Alice, forges.Bob, forges.Reader), "[olivia alice bob]")
	s.people.SetRight(forges.Bob, forges.Read)
	s.same("the writers without bob", s.writers(forges.Alice, forges.Bob), "[alice]")
	can, err := s.forge.CanWrite(s.Context(), forge.User{Login: "nobody-at-all", ID: 9999})
	s.same("an unknown user", []any{can, err}, "[false <nil>]")

	s.people.AddTeam("sre", forges.Alice, forges.Author, forges.Owner, forges.Reader)
	organisation, _, _ := strings.Cut(s.people.Settings().Repository, "/")
	for _, team := range []forge.Team{"sre", forge.Team(organisation + "/sre")} {
		for _, login := range []forge.Login{forges.Alice, forges.Bob, forges.Reader} {
			member, err := s.forge.InTeam(s.Context(), team, s.user(login))
			s.same(fmt.Sprint(login, " in ", team), []any{member, err}, fmt.Sprint([]any{login != forges.Bob, nil}))
		}
	}
	_, err = s.forge.InTeam(s.Context(), "typo", s.user(forges.Alice))
	s.fails("an unknown team", err, forge.CodeNotFound)

	n, _ := s.propose("change")
	s.people.SetRight("tim", forges.ReadByTeam)
	can, _ = s.forge.CanWrite(s.Context(), s.user("tim")) // Gitea can't tell yet
	s.same("a reading team's member may write", can, "false")
	s.people.Review("tim", n, forge.Approved)
	s.people.Review(forges.Alice, n, forge.Approved)
	s.same("the reviewers", len(s.verdicts(n)), "2")
	s.same("the writers among them", s.writers("tim", forges.Alice), "[alice]")
}

func statusesAndJobs(s *stage) {
	n, head := s.propose("change")
	detect := func(job forges.Job) forge.Job {
		found, err := forge.Detect(forge.Settings{}, func(name string) string {
			for _, variable := range job.Environ {
				if value, ok := strings.CutPrefix(variable, name+"="); ok {
					return value
				}
			}
			return ""
		})
		s.must(err)
		s.same("the settings", found.Settings, fmt.Sprint(s.people.Settings()))
		s.same("the checkout is shallow", job.Checkout.Git("rev-parse", "--is-shallow-repository"), "true")
		return found
	}
	job := detect(s.people.PullRequestJob(n))
	s.same("a pull request's job", []any{job.Number, job.Head}, fmt.Sprintf("[%d %s]", n, head))
	s.same("a branch's job", detect(s.people.BranchJob("main")).Number, "0")

	for _, state := range []forge.StatusState{forge.Pending, forge.Pending, forge.Failure, forge.Success, forge.Pending} {
		status := forge.Status{Name: "nyl/check", State: state, Description: "it is " + string(state), URL: job.RunURL}
		s.must(s.forge.SetStatus(s.Context(), head, status))
		s.same("the status", s.people.Statuses(head)["nyl/check"], fmt.Sprint(status))
	}
	s.must(s.forge.SetStatus(s.Context(), head, forge.Status{Name: "nyl/plan", State: forge.Success, Description: strings.Repeat("é", 300)}))
	s.same("a long description", s.people.Statuses(head)["nyl/plan"].Description, strings.Repeat("é", 139)+"…")
	s.same("the statuses", len(s.people.Statuses(head)), "2")
}
