package engine

import (
	"cmp"
	"context"
	"os"

	"nyl/internal/git"
)

// identify names who runs nyl: the CI actor with the run's URL, else the Git
// user, else the login.
func (e *Engine) identify(ctx context.Context, repo *git.Repo) string {
	var actionsRun string
	if id := e.Environ.Get("GITHUB_RUN_ID"); id != "" {
		actionsRun = cmp.Or(e.Environ.Get("GITHUB_SERVER_URL"), "https://github.com") + "/" + e.Environ.Get("GITHUB_REPOSITORY") + "/actions/runs/" + id
	}
	for _, ci := range []struct{ actor, url string }{
		// Whoever runs a job again, or unblocks it, need not be who started the pipeline.
		{cmp.Or(e.Environ.Get("GITHUB_TRIGGERING_ACTOR"), e.Environ.Get("GITHUB_ACTOR")), actionsRun},
		{e.Environ.Get("GITLAB_USER_LOGIN"), cmp.Or(e.Environ.Get("CI_JOB_URL"), e.Environ.Get("CI_PIPELINE_URL"))},
		{cmp.Or(e.Environ.Get("BUILDKITE_UNBLOCKER"), e.Environ.Get("BUILDKITE_BUILD_CREATOR")), e.Environ.Get("BUILDKITE_BUILD_URL")},
		{e.Environ.Get("CIRCLE_USERNAME"), e.Environ.Get("CIRCLE_BUILD_URL")},
	} {
		if ci.actor != "" && ci.url != "" {
			return ci.actor + " (" + ci.url + ")"
		}
		if ci.actor != "" {
			return ci.actor
		}
	}
	if user := repo.User(ctx); user != "" {
		return user
	}
	host, _ := os.Hostname() // without one, the login alone has to do
	return cmp.Or(e.Environ.Get("USER"), e.Environ.Get("LOGNAME"), "unknown") + "@" + host
}
