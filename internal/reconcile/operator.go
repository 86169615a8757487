package reconcile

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
	if id := e.getenv("GITHUB_RUN_ID"); id != "" {
		actionsRun = cmp.Or(e.getenv("GITHUB_SERVER_URL"), "https://github.com") + "/" + e.getenv("GITHUB_REPOSITORY") + "/actions/runs/" + id
	}
	for _, ci := range []struct{ actor, url string }{
		// Whoever runs a job again, or unblocks it, need not be who started the pipeline.
		{cmp.Or(e.getenv("GITHUB_TRIGGERING_ACTOR"), e.getenv("GITHUB_ACTOR")), actionsRun},
		{e.getenv("GITLAB_USER_LOGIN"), cmp.Or(e.getenv("CI_JOB_URL"), e.getenv("CI_PIPELINE_URL"))},
		{cmp.Or(e.getenv("BUILDKITE_UNBLOCKER"), e.getenv("BUILDKITE_BUILD_CREATOR")), e.getenv("BUILDKITE_BUILD_URL")},
		{e.getenv("CIRCLE_USERNAME"), e.getenv("CIRCLE_BUILD_URL")},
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
	return cmp.Or(e.getenv("USER"), e.getenv("LOGNAME"), "unknown") + "@" + host
}
