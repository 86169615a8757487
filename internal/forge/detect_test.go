package forge

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/finding"
)

// variables reads NAME=value words, of which a later one wins. An event goes into a file.
func variables(t *testing.T, words, event string) func(string) string {
	values := map[string]string{}
	for word := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(word, "=")
		values[name] = strings.NewReplacer(`\n`, "\n").Replace(value)
	}
	if event != "" {
		values["GITHUB_EVENT_PATH"] = filepath.Join(t.TempDir(), "event.json")
		if err := os.WriteFile(values["GITHUB_EVENT_PATH"], []byte(event), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return func(name string) string { return values[name] }
}

const (
	actions = "GITHUB_ACTIONS=true GITHUB_SERVER_URL=https://hub.test GITHUB_API_URL=https://api.hub.test GITHUB_REPOSITORY=acme/infra GITHUB_TOKEN=t "
	gitLab  = "GITLAB_CI=true CI_SERVER_URL=https://lab.test CI_PROJECT_PATH=acme/ops/infra CI_PIPELINE_ID=7 CI_COMMIT_SHA=c GITLAB_TOKEN=t "
	pull    = `{"pull_request": {"number": 4, "head": {"sha": "h"}}}`
)

func TestDetect(t *testing.T) {
	for name, c := range map[string]struct {
		configured             Settings
		variables, event, want string
	}{
		"a push":                {variables: actions, event: `{"ref": "main"}`, want: "github https://hub.test acme/infra api=https://api.hub.test GITHUB_TOKEN"},
		"a pull request":        {variables: actions, event: "\ufeff" + pull, want: "number=4 head=h"},
		"a comment":             {variables: actions, event: `{"issue": {"number": 5, "pull_request": {}}}`, want: "number=5"},
		"a comment on an issue": {variables: actions, event: `{"issue": {"number": 5, "pull_request": null}}`, want: "number=0"},
		"a merge queue":         {variables: actions, event: `{"merge_group": {"head_sha": "q", "head_ref": "refs/heads/gh-readonly-queue/pr-1/pr-6-abc"}}`, want: "number=6 head= queued=q"},
		"nyl's own variable":    {variables: actions + `NYL_FORGE_TOKEN=t\n`, want: "NYL_FORGE_TOKEN"},
		"Gitea":                 {variables: actions + "GITEA_ACTIONS=true GITEA_TOKEN=t", event: pull, want: "gitea https://hub.test acme/infra api= GITEA_TOKEN number=4"},
		"Forgejo":               {variables: actions + "FORGEJO_ACTIONS=true FORGEJO_SERVER_URL=https://jo.test/ FORGEJO_TOKEN=t", want: "gitea https://jo.test acme/infra"},
		"GitLab":                {variables: gitLab + "CI_MERGE_REQUEST_IID=4", want: "gitlab https://lab.test acme/ops/infra api= GITLAB_TOKEN number=4 head=c queued= pipeline=7"},
		"a merge train":         {variables: gitLab + "CI_MERGE_REQUEST_IID=4 CI_MERGE_REQUEST_EVENT_TYPE=merge_train CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=h", want: "head=h queued=c"},
		"a fork's pipeline":     {variables: gitLab + "CI_MERGE_REQUEST_IID=4 CI_MERGE_REQUEST_PROJECT_PATH=up/infra", want: "up/infra api= GITLAB_TOKEN number=4 head=c queued= pipeline=0"},
		"another address":       {configured: Settings{URL: "https://inner.test/"}, variables: actions, event: pull, want: "https://inner.test acme/infra api= GITHUB_TOKEN number=4"},
		"another repository":    {configured: Settings{Repository: "acme/other"}, variables: actions, event: pull, want: "acme/other api=https://api.hub.test GITHUB_TOKEN number=0"},
		"another forge": {
			configured: Settings{Kind: Gitea, URL: "https://tea.test", Repository: "acme/infra"}, variables: actions + "GITEA_TOKEN=t", event: pull,
			want: "gitea https://tea.test acme/infra api= GITEA_TOKEN number=0",
		},
	} {
		job, err := Detect(c.configured, variables(t, c.variables, c.event))
		got := fmt.Sprintf("%s %s %s api=%s %s number=%d head=%s queued=%s pipeline=%d",
			job.Kind, job.URL, job.Repository, job.API, job.TokenFrom, job.Number, job.Head, job.Queued, job.Pipeline)
		if err != nil || job.Token != "t" || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestDetectRefuses(t *testing.T) {
	for _, c := range []struct {
		configured             Settings
		variables, event, want string
	}{
		{variables: "NYL_FORGE_TOKEN=s3cret", want: "give forge.kind, forge.url, forge.repository"},
		{configured: Settings{Kind: GitHub, Repository: "acme/infra"}, variables: "GITHUB_TOKEN=s3cret", want: "give forge.url"},
		{configured: Settings{Kind: "forgejo"}, want: "Forgejo is gitea"},
		{configured: Settings{URL: "https://me:s3cret@hub.test"}, want: "no user, password or query"},
		{configured: Settings{URL: "hub.test"}, want: "https://git.example.com"},
		{configured: Settings{Repository: "acme/../other"}, want: "OWNER/NAME"},
		{configured: Settings{Repository: "acme/ops/infra"}, variables: actions, want: "OWNER/NAME"},
		{variables: gitLab + "GITLAB_TOKEN= CI_JOB_TOKEN=s3cret GITHUB_TOKEN=s3cret", want: "set NYL_FORGE_TOKEN, or GITLAB_TOKEN"},
		{variables: actions + `GITHUB_TOKEN=s3cret\nmore`, want: "GITHUB_TOKEN holds a space"},
		{variables: actions, event: "{", want: "can't read the event"},
	} {
		_, err := Detect(c.configured, variables(t, c.variables, c.event))
		if !finding.From(err, finding.Internal).Has(CodeSettings) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q and no secret", err, c.want)
		}
	}
}

func TestAJobPrintsNoToken(t *testing.T) {
	job := Job{Token: "s3cret"}
	encoded, err := json.Marshal(job)
	if text := fmt.Sprintf("%v %+v %#v %q %s", job, job, job, job.Token, encoded); err != nil || strings.Contains(text, "s3cret") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestNumberInCI(t *testing.T) {
	for name, c := range map[string]struct {
		variables, event string
		want             Number
	}{
		"GitHub":                    {"GITHUB_REF=refs/pull/7/merge", "", 7},
		"GitHub, after the merge":   {"GITHUB_REF=refs/heads/main", pull, 4},
		"GitHub, a push":            {"GITHUB_REF=refs/heads/12", `{"ref": "refs/heads/12"}`, 0},
		"GitHub, an issue":          {"GITHUB_REF=refs/heads/main", `{"number": 3, "issue": {"number": 3}}`, 0},
		"GitHub, a comment":         {"GITHUB_REF=refs/heads/main", `{"issue": {"number": 3, "pull_request": {}}}`, 3},
		"Gitea":                     {"GITHUB_REF=refs/pull/9/head", "not JSON", 9},
		"GitLab":                    {"CI_MERGE_REQUEST_IID=10 CI_MERGE_REQUEST_ID=99999", "", 10},
		"GitLab, for another forge": {"CI_EXTERNAL_PULL_REQUEST_IID=11", "", 11},
		"no number":                 {"CI_MERGE_REQUEST_IID=-1 GITHUB_REF=refs/pull/x/merge", "", 0},
		"no CI":                     {"", "", 0},
	} {
		if got := NumberInCI(variables(t, c.variables, c.event)); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
