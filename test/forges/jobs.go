package forges

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"nyl/internal/forge"
	"nyl/internal/testenv"
)

// run is what a CI is about to run a job for.
type run struct {
	settings forge.Settings
	token    string
	gitURL   string
	// authorize gives the checkout its credential.
	authorize func(*testenv.Repo)
	// ref is checked out.
	ref string
	// branch is the one that was pushed, or the pull request's.
	branch string
	// pull is zero for a push.
	pull forge.PullRequest
}

func (r run) job(t testing.TB) Job {
	t.Helper()
	checkout := testenv.NewRepo(t)
	r.authorize(checkout)
	checkout.Git("remote", "add", "origin", r.gitURL)
	local := "refs/remotes/origin/" + r.branch
	if r.pull.Number != 0 {
		local = fmt.Sprintf("refs/remotes/pull/%d", r.pull.Number)
	}
	checkout.Git("fetch", "--quiet", "--no-tags", "--depth=1", "origin", "+"+r.ref+":"+local)
	checkout.Git("checkout", "--quiet", "--detach", local)

	commit, environ := checkout.Git("rev-parse", "HEAD"), []string{"CI=true", forge.TokenVariable + "=" + r.token}
	if r.settings.Kind == forge.GitLab {
		return Job{checkout, append(environ, r.pipelineVariables(commit)...)}
	}
	return Job{checkout, append(environ, r.actionsVariables(t, commit)...)}
}

func (r run) pipelineVariables(commit string) []string {
	s := r.settings
	variables := []string{
		"GITLAB_CI=true", "GITLAB_USER_LOGIN=" + string(Author), "CI_SERVER_URL=" + s.URL, "CI_API_V4_URL=" + s.URL + "/api/v4",
		"CI_PROJECT_ID=1", "CI_PROJECT_PATH=" + s.Repository, "CI_DEFAULT_BRANCH=main", "CI_COMMIT_SHA=" + commit,
		"CI_COMMIT_REF_NAME=" + r.branch, "CI_PIPELINE_ID=7", "CI_JOB_URL=" + s.URL + "/" + s.Repository + "/-/jobs/70",
	}
	if r.pull.Number == 0 {
		return append(variables, "CI_PIPELINE_SOURCE=push", "CI_COMMIT_BRANCH="+r.branch)
	}
	source := "1"
	if r.pull.Fork {
		source = "2"
	}
	return append(variables, "CI_PIPELINE_SOURCE=merge_request_event", "CI_MERGE_REQUEST_EVENT_TYPE=detached",
		fmt.Sprint("CI_MERGE_REQUEST_IID=", r.pull.Number), "CI_MERGE_REQUEST_PROJECT_ID=1", "CI_MERGE_REQUEST_PROJECT_PATH="+s.Repository,
		"CI_MERGE_REQUEST_SOURCE_PROJECT_ID="+source, "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME="+r.branch,
		"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main")
}

func (r run) actionsVariables(t testing.TB, commit string) []string {
	t.Helper()
	s, path := r.settings, filepath.Join(testenv.TempDir(t), "event.json")
	variables := []string{
		"GITHUB_ACTIONS=true", "GITHUB_ACTOR=" + string(Author), "GITHUB_SERVER_URL=" + s.URL, "GITHUB_REPOSITORY=" + s.Repository,
		"GITHUB_SHA=" + commit, "GITHUB_REF=" + r.ref, "GITHUB_RUN_ID=70", "GITHUB_RUN_NUMBER=7", "GITHUB_EVENT_PATH=" + path,
	}
	if s.Kind == forge.Gitea {
		variables = append(variables, "GITEA_ACTIONS=true", "GITHUB_API_URL="+s.URL+"/api/v1")
	} else {
		variables = append(variables, "GITHUB_API_URL="+s.URL+"/api/v3")
	}
	event := object{"ref": r.ref, "after": commit}
	if r.pull.Number == 0 {
		variables = append(variables, "GITHUB_EVENT_NAME=push")
	} else {
		variables = append(variables, "GITHUB_EVENT_NAME=pull_request", "GITHUB_BASE_REF=main", "GITHUB_HEAD_REF="+r.branch)
		event = object{"number": r.pull.Number, "pull_request": object{
			"number": r.pull.Number, "head": object{"sha": r.pull.Head, "ref": r.branch}, "base": object{"ref": "main"},
		}}
	}
	text, err := json.Marshal(event)
	must(t, err)
	must(t, os.WriteFile(path, text, 0o600))
	return variables
}
