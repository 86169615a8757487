// Package client calls GitHub, GitLab and Gitea through their own Go libraries.
// A file for each only translates. Retries, paging, the rule that a comment is
// posted once, and the wording of errors are the same for all three.
package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/git"
)

// api is one forge's calls. Its errors are the transport's or the library's, and its lists have any order.
type api interface {
	self(ctx context.Context) (forge.User, error)
	// findRepository fails if the token can't see the repository.
	findRepository(ctx context.Context) error
	pullRequest(ctx context.Context, n forge.Number) (forge.PullRequest, error)
	openPullRequests(ctx context.Context) ([]forge.PullRequest, error)
	// pullRequestsOf may return more than the one that merged the commit.
	pullRequestsOf(ctx context.Context, commit git.CommitID) ([]forge.PullRequest, error)
	comments(ctx context.Context, n forge.Number) ([]forge.Comment, error)
	post(ctx context.Context, n forge.Number, body string) (forge.Comment, error)
	update(ctx context.Context, n forge.Number, id forge.CommentID, body string) (forge.Comment, error)
	reviews(ctx context.Context, n forge.Number) ([]forge.Review, error)
	canWrite(ctx context.Context, user forge.User) (bool, error)
	inTeam(ctx context.Context, team forge.Team, user forge.User) (bool, error)
	setStatus(ctx context.Context, commit git.CommitID, status forge.Status) error
	commentLimit() int
	// grant says how a token gets the right.
	grant(r right) string
}

type client struct {
	api             api
	job             forge.Job
	pause           pauser
	repositoryFound atomic.Bool
}

// Open returns the job's forge. It makes no request, and assumes no server that the job does not name.
func Open(job forge.Job) (forge.Forge, error) { return open(job, sleep) }

func open(job forge.Job, pause pauser) (forge.Forge, error) {
	if job.Kind == "" || job.URL == "" || job.Repository == "" || job.Token == "" {
		return nil, finding.Errorf(forge.CodeSettings, "the forge's kind, address, repository or token is missing").
			WithHint("set %s, and add a table [forge] to nyl.toml", forge.TokenVariable)
	}
	if err := job.Check(); err != nil {
		return nil, err
	}
	c, web := &client{job: job, pause: pause}, newHTTPClient(pause)
	var err error
	switch job.Kind {
	case forge.GitHub:
		c.api, err = newGitHub(job, web)
	case forge.GitLab:
		c.api, err = newGitLab(job, web)
	case forge.Gitea:
		c.api, err = newGitea(job, web)
	}
	if err != nil {
		return nil, finding.Errorf(forge.CodeSettings, "can't use %s: %s", job.URL, c.quote(err.Error())).WithHint("correct forge.url in nyl.toml")
	}
	return c, nil
}

func (c *client) Self(ctx context.Context) (forge.User, error) {
	user, err := c.api.self(ctx)
	if err == nil && user.Login == "" {
		err = errIncomplete
	}
	return user, c.explain(ctx, err, readSelf, "find the token's owner")
}

func (c *client) PullRequest(ctx context.Context, n forge.Number) (forge.PullRequest, error) {
	pr, err := c.api.pullRequest(ctx, n)
	if err == nil && pr.Number != n {
		err = errIncomplete
	}
	return pr, c.explain(ctx, err, readPulls, fmt.Sprintf("read pull request %d", n))
}

func (c *client) OpenPullRequests(ctx context.Context) ([]forge.PullRequest, error) {
	prs, err := c.api.openPullRequests(ctx)
	if err != nil {
		return nil, c.explain(ctx, err, readPulls, "list the open pull requests")
	}
	slices.SortFunc(prs, func(a, b forge.PullRequest) int { return cmp.Compare(a.Number, b.Number) })
	// One that is opened meanwhile pushes another onto the next page.
	return slices.CompactFunc(prs, func(a, b forge.PullRequest) bool { return a.Number == b.Number }), nil
}

func (c *client) MergedBy(ctx context.Context, commits []git.CommitID) ([]forge.PullRequest, error) {
	var merged []forge.PullRequest
	for _, commit := range commits {
		prs, err := c.api.pullRequestsOf(ctx, commit)
		// GitHub answers 422 for a commit that it does not have.
		if hasStatus(err, http.StatusNotFound, http.StatusUnprocessableEntity) {
			prs, err = nil, c.findRepository(ctx)
		}
		if err != nil {
			return nil, c.explain(ctx, err, readPulls, fmt.Sprintf("find the pull request of commit %s", commit))
		}
		for _, pr := range prs {
			if pr.State != forge.Merged || pr.MergeCommit != commit {
				continue
			}
			if !slices.ContainsFunc(merged, func(known forge.PullRequest) bool { return known.Number == pr.Number }) {
				merged = append(merged, pr)
			}
		}
	}
	return merged, nil
}

// findRepository tells a 404 that means "no" from one that means "not for this token".
func (c *client) findRepository(ctx context.Context) error {
	if c.repositoryFound.Load() {
		return nil
	}
	err := c.api.findRepository(ctx)
	c.repositoryFound.Store(err == nil)
	return err
}

func (c *client) Comments(ctx context.Context, n forge.Number) ([]forge.Comment, error) {
	comments, err := c.api.comments(ctx, n)
	if err == nil && slices.ContainsFunc(comments, isIncomplete) {
		err = errIncomplete
	}
	if err != nil {
		return nil, c.explain(ctx, err, readComments, fmt.Sprintf("read the comments of pull request %d", n))
	}
	for i := range comments {
		comments[i].Body = unixLines(comments[i].Body)
	}
	slices.SortFunc(comments, func(a, b forge.Comment) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(comments, func(a, b forge.Comment) bool { return a.ID == b.ID }), nil
}

// isIncomplete guards the rule that a review is later than a comment: any review is later than no time.
func isIncomplete(comment forge.Comment) bool {
	return comment.ID == 0 || comment.Created.IsZero() || comment.Updated.IsZero()
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Post lists the comments first, so that after a lost answer it can tell its own from an older one with the same text.
func (c *client) Post(ctx context.Context, n forge.Number, body string) (forge.Comment, error) {
	before, err := c.Comments(ctx, n)
	if err != nil {
		return forge.Comment{}, err
	}
	for try := 1; ; try++ {
		comment, err := c.api.post(sendOnce(ctx), n, body)
		if err == nil && isIncomplete(comment) {
			err = errIncomplete
		}
		failure := c.explain(ctx, err, writeComments, fmt.Sprintf("comment on pull request %d", n))
		if !isPassing(err) || ctx.Err() != nil {
			return comment, failure
		}
		// The forge may still be at work on the request.
		if err := c.pause(ctx, backoff(try+1)); err != nil {
			return forge.Comment{}, err
		}
		if comment, found, err := c.findPosted(ctx, n, body, before); found || err != nil {
			return comment, err
		}
		if try == tries {
			return forge.Comment{}, failure
		}
	}
}

func (c *client) findPosted(ctx context.Context, n forge.Number, body string, before []forge.Comment) (forge.Comment, bool, error) {
	after, err := c.Comments(ctx, n)
	if err != nil {
		return forge.Comment{}, false, err
	}
	for _, comment := range after {
		if strings.TrimSpace(comment.Body) != strings.TrimSpace(unixLines(body)) ||
			slices.ContainsFunc(before, func(old forge.Comment) bool { return old.ID == comment.ID }) {
			continue
		}
		// A token that may not ask for its owner goes by the text alone.
		if self, err := c.api.self(ctx); err != nil || self.Login.Is(comment.Author.Login) {
			return comment, true, nil
		}
	}
	return forge.Comment{}, false, nil
}

func (c *client) Update(ctx context.Context, n forge.Number, id forge.CommentID, body string) (forge.Comment, error) {
	comment, err := c.api.update(ctx, n, id, body)
	if err == nil && isIncomplete(comment) {
		err = errIncomplete
	}
	return comment, c.explain(ctx, err, writeComments, fmt.Sprintf("update a comment of pull request %d", n))
}

func (c *client) CommentLimit() int { return c.api.commentLimit() }

func (c *client) Reviews(ctx context.Context, n forge.Number) ([]forge.Review, error) {
	reviews, err := c.api.reviews(ctx, n)
	if err != nil {
		return nil, c.explain(ctx, err, readPulls, fmt.Sprintf("read the reviews of pull request %d", n))
	}
	slices.SortStableFunc(reviews, func(a, b forge.Review) int { return a.At.Compare(b.At) })
	return reviews, nil
}

func (c *client) CanWrite(ctx context.Context, user forge.User) (bool, error) {
	if user.Login == "" {
		return false, nil
	}
	can, err := c.api.canWrite(ctx, user)
	if hasStatus(err, http.StatusNotFound) {
		can, err = false, c.findRepository(ctx)
	}
	return can && err == nil, c.explain(ctx, err, readRights, fmt.Sprintf("find out whether %s has write access", user.Login))
}

func (c *client) InTeam(ctx context.Context, team forge.Team, user forge.User) (bool, error) {
	if user.Login == "" {
		return false, nil
	}
	member, err := c.api.inTeam(ctx, team, user)
	return member && err == nil, c.explain(ctx, err, readTeams, fmt.Sprintf("find out whether %s is in team %q", user.Login, team))
}

// descriptionLimit is GitHub's, in characters, and the lowest of the three.
const descriptionLimit = 140

func (c *client) SetStatus(ctx context.Context, commit git.CommitID, status forge.Status) error {
	status.Description = shorten(status.Description, descriptionLimit)
	return c.explain(ctx, c.api.setStatus(ctx, commit, status), writeStatuses, fmt.Sprintf("set the status %s of commit %s", status.Name, commit))
}

func shorten(text string, limit int) string {
	if characters := []rune(text); len(characters) > limit {
		return string(characters[:limit-1]) + "…"
	}
	return text
}

// splitTeam returns the organisation and the name of a team.
func splitTeam(team forge.Team, owner string) (organisation, name string) {
	if organisation, name, ok := strings.Cut(string(team), "/"); ok {
		return organisation, name
	}
	return owner, string(team)
}

// valueOf returns what a library's optional field holds, or else the zero value.
func valueOf[T string | time.Time](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}
