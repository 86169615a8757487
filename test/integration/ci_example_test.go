//go:build integration

package integration

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"nyl/internal/forge"
	"nyl/internal/testenv"
	"nyl/test/forges"
	"nyl/test/harness"
)

var pipelineFiles = map[forge.Kind]string{forge.GitHub: "github-actions.yml", forge.GitLab: "gitlab-ci.yml", forge.Gitea: "gitea-actions.yml"}

func readCIExample(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "ci", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// pipelineJob is what matters of a job, in the syntax of Actions and of GitLab.
type pipelineJob struct {
	If          string
	Needs       yaml.Node
	Steps       []struct{ Run string }
	Permissions map[string]string

	Rules  []struct{ If string }
	Script []string
}

type pipeline struct {
	events map[string]yaml.Node
	jobs   map[string]pipelineJob
}

func readPipeline(t *testing.T, kind forge.Kind) pipeline {
	t.Helper()
	var actions struct {
		On   map[string]yaml.Node
		Jobs map[string]pipelineJob
	}
	content := []byte(readCIExample(t, pipelineFiles[kind]))
	err := yaml.Unmarshal(content, &actions)
	if kind == forge.GitLab {
		err = errors.Join(err, yaml.Unmarshal(content, &actions.Jobs))
		maps.DeleteFunc(actions.Jobs, func(_ string, job pipelineJob) bool { return job.Script == nil })
	}
	if err != nil {
		t.Fatal(err)
	}
	return pipeline{actions.On, actions.Jobs}
}

// holds evaluates comparisons that are joined by && and ||, with no brackets.
func holds(t *testing.T, condition string, variables map[string]string) bool {
	t.Helper()
	value := func(word string) string {
		if strings.ContainsAny(word, `'"`) {
			return strings.Trim(word, `'"`)
		}
		return variables[word]
	}
	return slices.ContainsFunc(strings.Split(condition, "||"), func(alternative string) bool {
		return !slices.ContainsFunc(strings.Split(alternative, "&&"), func(comparison string) bool {
			words := strings.Fields(comparison)
			if len(words) != 3 || words[1] != "==" && words[1] != "!=" {
				t.Fatalf("this test can't evaluate %q", comparison)
			}
			return (value(words[0]) == value(words[2])) != (words[1] == "==")
		})
	})
}

func (p pipeline) started(t *testing.T, variables map[string]string) string {
	t.Helper()
	if _, listens := p.events[variables["github.event_name"]]; p.events != nil && !listens {
		return ""
	}
	var names []string
	for name, job := range p.jobs {
		if job.If == "" && job.Rules == nil {
			job = p.jobs[job.Needs.Value]
		}
		if job.If != "" && holds(t, job.If, variables) || slices.ContainsFunc(job.Rules, func(rule struct{ If string }) bool { return holds(t, rule.If, variables) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestEachEventStartsTheExamplePipelinesJobs(t *testing.T) {
	t.Parallel()
	check := func(kind forge.Kind, variables map[string]string, want string) {
		if got := readPipeline(t, kind).started(t, variables); got != want {
			t.Errorf("%s starts %q for %v, want %q", kind, got, variables, want)
		}
	}
	actions := func(event, head string) map[string]string {
		return map[string]string{"github.event_name": event, "github.repository": "acme/infra", "github.event.pull_request.head.repo.full_name": head}
	}
	for _, kind := range []forge.Kind{forge.GitHub, forge.Gitea} {
		check(kind, actions("pull_request", "acme/infra"), "plan preview")
		check(kind, actions("pull_request", "rita/infra"), "")
		check(kind, actions("pull_request_review", "acme/infra"), "check")
		check(kind, actions("pull_request_review", "rita/infra"), "")
		check(kind, actions("push", ""), "preview-gc production staging")
		check(kind, actions("workflow_dispatch", ""), "production staging")
		check(kind, actions("schedule", ""), "drift preview-gc")
	}
	check(forge.GitHub, actions("merge_group", ""), "check")

	gitLab := func(source, branch, event string) map[string]string {
		return map[string]string{"$CI_DEFAULT_BRANCH": "main", "$CI_PIPELINE_SOURCE": source, "$CI_COMMIT_BRANCH": branch, "$CI_MERGE_REQUEST_EVENT_TYPE": event}
	}
	check(forge.GitLab, gitLab("merge_request_event", "", "detached"), "check plan preview")
	check(forge.GitLab, gitLab("merge_request_event", "", "merge_train"), "check")
	check(forge.GitLab, gitLab("push", "main", ""), "preview-gc production staging")
	check(forge.GitLab, gitLab("web", "main", ""), "production staging")
	check(forge.GitLab, gitLab("api", "main", ""), "production staging")
	check(forge.GitLab, gitLab("schedule", "main", ""), "drift preview-gc")
}

// runJob runs a job's nyl commands with no more rights than the job declares.
func (p pipeline) runJob(m *team, name string, given forges.Job, status int) {
	m.t.Helper()
	declared, job, kind := p.jobs[name], m.job(given), m.Settings().Kind
	switch {
	case kind == forge.GitLab: // it gives the job's token in the address
		job.Git("config", "--unset", "credential.helper")
		job.Git("remote", "set-url", "origin", strings.Replace(m.GitURL(), "://", "://writer:"+testenv.GitPassword+"@", 1))
	case declared.Permissions["contents"] == "write":
		job.Git("config", "credential.helper", m.desk.Git("config", "credential.helper"))
	default:
		job.Git("config", "remote.origin.pushurl", "/may-not-push")
	}
	job.Setenv("GITHUB_STEP_SUMMARY=" + filepath.Join(testenv.TempDir(m.t), "summary.md"))
	lines := slices.Clone(declared.Script)
	for _, step := range declared.Steps {
		if strings.HasPrefix(step.Run, "nyl ") {
			lines = append(lines, step.Run)
		}
	}
	earlier := len(m.Requests())
	shell := exec.Command("sh", "-euc", strings.Join(lines, "\n"))
	shell.Dir, shell.Env = job.Dir, job.Environ()
	out, err := shell.CombinedOutput()
	if len(lines) == 0 || shell.ProcessState.ExitCode() != status || strings.Contains(string(out), testenv.GitPassword) || strings.Contains(string(out), "NYL-FORGE") {
		m.t.Fatalf("%s: %v, want status %d, no password and no fault of the forge\n%s", name, err, status, out)
	}
	if kind != forge.GitHub {
		return
	}
	for _, request := range m.Requests()[earlier:] {
		permission := "pull-requests"
		if strings.Contains(request, "/statuses/") {
			permission = "statuses"
		}
		if level := declared.Permissions[permission]; level == "" || level == "read" && !strings.HasPrefix(request, "GET ") {
			m.t.Errorf("%s lacks the permission %s for %s", name, permission, request)
		}
	}
}

func TestTheExamplePipelinesTakeAChangeToProduction(t *testing.T) {
	t.Parallel()
	for kind := range pipelineFiles {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			// A new user adds the environments and the first unit in one pull request.
			p, m := readPipeline(t, kind), &team{Repository: forges.Start(t, kind).NewRepository(t), t: t}
			m.desk = harness.NewProject(t).In(m.Clone(forges.Author))
			m.desk.Write("nyl.toml", "[state]\nrepository = \"origin\"\n")
			m.push("main")
			m.desk.Run("state", "init").Want(0)
			n, head := m.propose("app", func() {
				m.desk.Write("environments.yaml", readCIExample(t, "environments.yaml"))
				m.desk.Write("app.yaml", `apiVersion: units.gitops.nyl/v1
kind: Command
metadata: {name: app, labels: {preview: 'true'}}
spec:
  command: [cue, count, '{{ environment.name }}']
  verify: [cue, drift-if, '{{ environment.name }}']
  teardown: [cue, count, 'undo-{{ environment.name }}']
  files: []
`)
			})
			wantJournal := func(want string) {
				t.Helper()
				if got := strings.Join(m.desk.Journal(), " "); got != want {
					t.Fatalf("these ran: %q, want %q", got, want)
				}
			}

			p.runJob(m, "plan", m.PullRequestJob(n), 0)
			p.runJob(m, "preview", m.PullRequestJob(n), 0)
			p.runJob(m, "check", m.PullRequestJob(n), 2)
			m.approve(forges.Alice, n)
			p.runJob(m, "check", m.PullRequestJob(n), 0)
			m.wantStatus(head, forge.Success, "")
			wantJournal("preview-1")

			m.Merge(n, forges.Squash)
			for _, name := range []string{"staging", "production", "preview-gc", "drift"} {
				p.runJob(m, name, m.BranchJob("main"), 0)
			}
			wantJournal("preview-1 staging production undo-preview-1")
			m.desk.Raise("production")
			p.runJob(m, "drift", m.BranchJob("main"), 2)
		})
	}
}
