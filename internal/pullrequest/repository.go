// Package pullrequest carries out nyl pr plan, nyl pr check and --approve-reviews: it posts
// reports on a forge, and gathers what package review needs to say who has approved them.
//
// It promises that an error of the forge is never an approval, and that a
// comment is left alone while its plans stay the same.
package pullrequest

import (
	"context"
	"slices"
	"strings"
	"sync"

	"nyl/internal/engine"
	"nyl/internal/forge"
	"nyl/internal/forge/client"
	"nyl/internal/parallel"
	"nyl/internal/review"
	"nyl/internal/unit"
)

// repository is a project's repository on its forge. It asks each question once.
type repository struct {
	forge   forge.Forge
	job     forge.Job
	project unit.ProjectName
	// bot is whose comments are nyl's.
	bot func() (forge.Login, error)
	// open returns the open pull requests.
	open func() ([]forge.PullRequest, error)

	comments parallel.Memo[forge.Number, []forge.Comment]
	reviews  parallel.Memo[forge.Number, []forge.Review]
	writers  parallel.Memo[forge.User, bool]
	members  parallel.Memo[membership, bool]
}

type membership struct {
	team forge.Team
	user forge.User
}

// connect finds a project's forge and the token. It sends nothing yet.
func connect(ctx context.Context, c *engine.Command) (*repository, error) {
	job, err := forge.Detect(c.Project.Config.Forge, c.Engine.Environ.Get)
	if err != nil {
		return nil, err
	}
	opened, err := client.Open(job)
	if err != nil {
		return nil, err
	}
	r := &repository{forge: opened, job: job, project: c.Project.Config.Name}
	r.open = sync.OnceValues(func() ([]forge.PullRequest, error) { return opened.OpenPullRequests(ctx) })
	r.bot = sync.OnceValues(func() (forge.Login, error) {
		if job.Bot != "" {
			return job.Bot, nil
		}
		self, err := opened.Self(ctx)
		return self.Login, err
	})
	return r, nil
}

// commentsOn returns a pull request's comments: nyl's own, and those of others.
func (r *repository) commentsOn(ctx context.Context, n forge.Number) (own, others []forge.Comment, err error) {
	bot, err := r.bot()
	if err != nil {
		return nil, nil, err
	}
	all, err := r.comments.Get(n, func() ([]forge.Comment, error) { return r.forge.Comments(ctx, n) })
	for _, comment := range all {
		if comment.Author.Login.Is(bot) {
			own = append(own, comment)
		} else {
			others = append(others, comment)
		}
	}
	return own, others, err
}

// forgetComments makes it read them afresh.
func (r *repository) forgetComments() { r.comments.KeepOnly(0) }

// everyEnvironment is the scope of a command that names none.
const everyEnvironment = "*"

// subject names the post of a command that was asked for some environments.
func (r *repository) subject(topic review.Topic, patterns ...string) review.Subject {
	scope := strings.Map(func(c rune) rune {
		if strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789-,*?", c) {
			return c
		}
		return '_'
	}, strings.Join(slices.Compact(slices.Sorted(slices.Values(patterns))), ","))
	if scope == "" {
		scope = everyEnvironment
	}
	return review.Subject{Topic: topic, Project: r.project, Scope: scope}
}

// statusName names the commit status that goes with a plan's post.
func statusName(s review.Subject) string {
	if s.Scope == everyEnvironment {
		return "nyl/" + string(s.Project)
	}
	return "nyl/" + string(s.Project) + "/" + s.Scope
}
