package forge

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"strconv"
	"strings"
	"unicode"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// TokenVariable holds the token. It wins over each forge's usual variable.
const TokenVariable = "NYL_FORGE_TOKEN"

// Job is where a command runs: the forge, and what its CI says about this run.
type Job struct {
	// Settings has its Kind, URL and Repository.
	Settings
	// API is the address of GitHub's API, if its CI gives one.
	API   string
	Token Token
	// TokenFrom is the variable that held the Token.
	TokenFrom string

	// Number is the pull request that the job is for, or 0.
	Number Number
	// Head is the pull request's head when the job was started, if the CI says.
	// What is checked out may be a merge of it.
	Head git.CommitID
	// Queued is set in a merge queue or train. It is the commit that would become
	// the base's tip, and that needs the status.
	Queued git.CommitID
	// RunURL is the page of this run, if there is one.
	RunURL string
	// Pipeline is GitLab's pipeline, which a status for PipelineCommit joins.
	Pipeline       int64
	PipelineCommit git.CommitID
}

// Named reports whether the settings or the CI's variables speak of a forge at all.
func Named(configured Settings, getenv func(string) string) bool {
	return configured != Settings{} || ciKind(getenv) != ""
}

// Detect completes the settings from a CI job's variables, and finds the token.
// It asks no server and assumes none. A CI that belongs to another forge or
// repository than the configured one says nothing about that one.
func Detect(configured Settings, getenv func(string) string) (Job, error) {
	if err := configured.Check(); err != nil {
		return Job{}, err
	}
	configured.URL = strings.TrimRight(configured.URL, "/")
	job := Job{Settings: configured}
	ci := ciSettings(getenv)
	if ci.Kind != "" && agrees(string(configured.Kind), string(ci.Kind)) {
		sameServer := agrees(configured.URL, ci.URL)
		job.Kind, job.URL, job.Repository = ci.Kind, cmp.Or(job.URL, ci.URL), cmp.Or(job.Repository, ci.Repository)
		if sameServer && ci.Kind == GitHub {
			job.API = getenv("GITHUB_API_URL")
		}
		// A runner may know its server by another address, so the path alone decides.
		if agrees(configured.Repository, ci.Repository) {
			if err := job.readRun(ci, getenv); err != nil {
				return Job{}, err
			}
		}
	}
	if err := job.checkComplete(); err != nil {
		return Job{}, err
	}
	if err := job.findToken(getenv); err != nil {
		return Job{}, err
	}
	return job, nil
}

func agrees(configured, detected string) bool {
	return configured == "" || strings.EqualFold(configured, detected)
}

// ciKind asks for GitHub last, because Gitea and Forgejo set its variables too.
func ciKind(getenv func(string) string) Kind {
	switch {
	case getenv("FORGEJO_ACTIONS") == "true", getenv("GITEA_ACTIONS") == "true":
		return Gitea
	case getenv("GITLAB_CI") == "true":
		return GitLab
	case getenv("GITHUB_ACTIONS") == "true":
		return GitHub
	}
	return ""
}

func ciSettings(getenv func(string) string) Settings {
	s := Settings{Kind: ciKind(getenv)}
	if s.Kind == GitLab {
		s.URL, s.Repository = getenv("CI_SERVER_URL"), cmp.Or(getenv("CI_MERGE_REQUEST_PROJECT_PATH"), getenv("CI_PROJECT_PATH"))
	} else {
		s.URL, s.Repository = actionsVariable(getenv, "SERVER_URL"), actionsVariable(getenv, "REPOSITORY")
	}
	s.URL = strings.TrimRight(s.URL, "/")
	return s
}

func actionsVariable(getenv func(string) string, name string) string {
	return cmp.Or(getenv("FORGEJO_"+name), getenv("GITHUB_"+name))
}

func (j *Job) readRun(ci Settings, getenv func(string) string) error {
	if ci.Kind == GitLab {
		j.readPipeline(getenv)
		return nil
	}
	// Gitea's pages go by a run's number, and GitHub's by its id.
	run := actionsVariable(getenv, "RUN_ID")
	if ci.Kind == Gitea {
		run = actionsVariable(getenv, "RUN_NUMBER")
	}
	if run != "" {
		j.RunURL = j.URL + "/" + j.Repository + "/actions/runs/" + url.PathEscape(run)
	}
	return j.readTrigger(getenv)
}

// NumberInCI returns the pull request that a CI job runs for, or 0. Unlike Detect, it needs no forge and no token.
func NumberInCI(getenv func(string) string) Number {
	var actions, pipeline Job
	_ = actions.readTrigger(getenv) // without the event, the ref has to do
	pipeline.readPipeline(getenv)
	return cmp.Or(actions.Number, pipeline.Number, parseNumber(getenv("CI_EXTERNAL_PULL_REQUEST_IID")))
}

// readTrigger reads what started a job of Actions. Once a pull request is merged, only the event names it.
func (j *Job) readTrigger(getenv func(string) string) error {
	if rest, ok := strings.CutPrefix(actionsVariable(getenv, "REF"), "refs/pull/"); ok {
		number, _, _ := strings.Cut(rest, "/")
		j.Number = parseNumber(number)
	}
	if path := actionsVariable(getenv, "EVENT_PATH"); path != "" {
		return j.readEvent(path)
	}
	return nil
}

func (j *Job) readPipeline(getenv func(string) string) {
	j.RunURL, j.PipelineCommit = getenv("CI_JOB_URL"), git.CommitID(getenv("CI_COMMIT_SHA"))
	// The pipeline of a fork is not one of the repository that gets the status.
	if strings.EqualFold(getenv("CI_PROJECT_PATH"), j.Repository) {
		j.Pipeline, _ = strconv.ParseInt(getenv("CI_PIPELINE_ID"), 10, 64) // without one, GitLab chooses
	}
	if j.Number = parseNumber(getenv("CI_MERGE_REQUEST_IID")); j.Number == 0 {
		return
	}
	j.Head = cmp.Or(git.CommitID(getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")), j.PipelineCommit)
	if getenv("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train" {
		j.Queued = j.PipelineCommit
	}
}

// event is the part of an Actions event that names a pull request.
type event struct {
	PullRequest struct {
		Number Number
		Head   struct{ SHA git.CommitID }
	} `json:"pull_request"`
	Issue struct {
		Number      Number
		PullRequest *struct{} `json:"pull_request"`
	}
	MergeGroup struct {
		HeadSHA git.CommitID `json:"head_sha"`
		HeadRef string       `json:"head_ref"`
	} `json:"merge_group"`
}

func (j *Job) readEvent(path string) error {
	var e event
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\ufeff")), &e)
	}
	if err != nil {
		return finding.Errorf(CodeSettings, "can't read the event that started this job: %v", err).
			WithHint("in a container, mount the file that GITHUB_EVENT_PATH names; or unset that variable and pass --number")
	}
	switch {
	case e.PullRequest.Number > 0:
		j.Number, j.Head = e.PullRequest.Number, e.PullRequest.Head.SHA
	case e.Issue.PullRequest != nil:
		j.Number = e.Issue.Number
	case e.MergeGroup.HeadSHA != "":
		// The number stands only in the ref: gh-readonly-queue/BASE/pr-NUMBER-SHA.
		ref := e.MergeGroup.HeadRef
		number, _, _ := strings.Cut(strings.TrimPrefix(ref[strings.LastIndex(ref, "/")+1:], "pr-"), "-")
		j.Number, j.Queued = parseNumber(number), e.MergeGroup.HeadSHA
	}
	return nil
}

func parseNumber(text string) Number {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0
	}
	return Number(n)
}

func (j *Job) checkComplete() error {
	var missing []string
	for _, field := range [][2]string{{"kind", string(j.Kind)}, {"url", j.URL}, {"repository", j.Repository}} {
		if field[1] == "" {
			missing = append(missing, "forge."+field[0])
		}
	}
	if len(missing) > 0 {
		return finding.Errorf(CodeSettings, "neither nyl.toml nor a CI job's variables give %s", strings.Join(missing, ", ")).
			WithHint(`add a table [forge] to nyl.toml, such as kind = "github", url = "https://github.com" and repository = "acme/infra"`)
	}
	return j.Check()
}

// findToken passes over GitLab's CI_JOB_TOKEN, which can't write a comment or read an approval.
func (j *Job) findToken(getenv func(string) string) error {
	usual := map[Kind][]string{
		GitHub: {"GH_TOKEN", "GITHUB_TOKEN"},
		GitLab: {"GITLAB_TOKEN"},
		Gitea:  {"FORGEJO_TOKEN", "GITEA_TOKEN"},
	}[j.Kind]
	for _, name := range append([]string{TokenVariable}, usual...) {
		token := strings.TrimSpace(getenv(name))
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
			return finding.Errorf(CodeSettings, "%s holds a space or another character that no token has", name).
				WithHint("set it to the token alone")
		}
		if token != "" {
			j.Token, j.TokenFrom = Token(token), name
			return nil
		}
	}
	return finding.Errorf(CodeSettings, "there is no token for %s", j.URL).
		WithHint("set %s, or %s; a job for a fork's pull request gets no secrets", TokenVariable, strings.Join(usual, " or "))
}
