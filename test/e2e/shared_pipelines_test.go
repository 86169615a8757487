package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func pipelineFile(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(testenv.Root(t), "examples", "ci", name)
}

func TestTheExampleWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command(testenv.Tool(t, "actionlint"), pipelineFile(t, "github-actions.yml")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// pipelineJob is what matters of a job, in the syntax of either forge.
type pipelineJob struct {
	Steps    []struct{ Run string }
	Strategy struct {
		Matrix struct{ Environment []string }
	}
	Permissions struct{ Contents string }

	Script   []string
	Parallel struct {
		Matrix []map[string][]string
	}
	Artifacts struct{ Paths []string }
}

func readPipelineJob(t *testing.T, file, name string) (job pipelineJob) {
	t.Helper()
	var pipeline struct {
		GitHub map[string]yaml.Node `yaml:"jobs"`
		GitLab map[string]yaml.Node `yaml:",inline"`
	}
	content, err := os.ReadFile(pipelineFile(t, file))
	err = errors.Join(err, yaml.Unmarshal(content, &pipeline))
	node, ok := pipeline.GitHub[name]
	if !ok {
		node = pipeline.GitLab[name]
	}
	if err := errors.Join(err, node.Decode(&job)); err != nil {
		t.Fatal(err)
	}
	return job
}

func (j pipelineJob) environments() []string {
	names := j.Strategy.Matrix.Environment
	for _, row := range j.Parallel.Matrix {
		names = append(names, row["NYL_ENVIRONMENT"]...)
	}
	return names
}

func (j pipelineJob) nylCommands() string {
	lines := slices.Clone(j.Script)
	for _, step := range j.Steps {
		lines = append(lines, step.Run)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "nyl ") }), "\n")
}

// pipelineRun plays a forge for one environment: it keeps what the jobs hand on.
type pipelineRun struct {
	team
	file, environment string
	temp              string
	artifacts         map[string]string
}

// job runs a job's nyl commands in a fresh checkout, and returns all that they printed or saved as Markdown.
func (p pipelineRun) job(t *testing.T, name, branch string, status int) string {
	t.Helper()
	job, runner := readPipelineJob(t, p.file, name), p.runner("--branch="+branch)
	if !slices.Contains(job.environments(), p.environment) {
		t.Fatalf("%s does not run for %s", name, p.environment)
	}
	if job.Permissions.Contents == "read" {
		p.server.Authorize(runner.Repo, testenv.GitReader)
	}
	if job.Script != nil {
		// GitLab gives the job's token in the address.
		runner.Git("config", "--unset", "credential.helper")
		runner.Git("remote", "set-url", "origin", strings.Replace(p.server.URL, "://", "://writer:"+testenv.GitPassword+"@", 1))
	}
	for path, content := range p.artifacts {
		runner.Write(path, content)
	}
	runner.Setenv("NYL_ENVIRONMENT="+p.environment, "RUNNER_TEMP="+p.temp, "GITHUB_STEP_SUMMARY="+filepath.Join(p.temp, "summary.md"))
	shell := exec.Command("sh", "-euc", job.nylCommands())
	shell.Dir, shell.Env = runner.Dir, runner.Environ()
	out, err := shell.CombinedOutput()
	if shell.ProcessState.ExitCode() != status || bytes.Contains(out, []byte(testenv.GitPassword)) {
		t.Fatalf("%s: %v, want status %d and no password\n%s", name, err, status, out)
	}
	for _, pattern := range job.Artifacts.Paths {
		paths, _ := filepath.Glob(filepath.Join(runner.Dir, pattern))
		for _, path := range paths {
			p.artifacts[filepath.Base(path)] = runner.Read(filepath.Base(path))
		}
	}
	for _, dir := range []string{runner.Dir, p.temp} {
		paths, _ := filepath.Glob(filepath.Join(dir, "*.md"))
		for _, path := range paths {
			saved, _ := os.ReadFile(path)
			out = append(out, saved...)
		}
	}
	return string(out)
}

func TestTheExamplePipelinesTakeAChangeToEveryEnvironment(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, file := range []string{"github-actions.yml", "gitlab-ci.yml"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			tm := newTeam(t, teamEnvironment("staging", "protectedRefs: [main]"), teamEnvironment("production", "protectedRefs: [main]"))
			tm.Git("checkout", "--quiet", "-b", "feature")
			tm.Write("app.yaml", harness.Manifest("Command", "app", "command: [cue, count, '{{ environment.name }}']",
				"verify: [cue, drift-if, '{{ environment.name }}']", "approval: manual"))
			tm.push("Add app")
			tm.Git("push", "--quiet", "origin", "feature:main", "feature:refs/heads/open")
			tm.Git("checkout", "--quiet", "open")
			tm.push("Leave a pull request open")
			tm.Raise("production")

			for environment, verified := range map[string]int{"staging": 0, "production": 2} {
				t.Run(environment, func(t *testing.T) {
					t.Parallel()
					p := pipelineRun{tm, file, environment, testenv.TempDir(t), map[string]string{}}
					teamWantText(t, p.job(t, "plan", "open", 0), "| `app` | awaiting-approval |", "```mermaid", "<details>", "--approve app")
					p.job(t, "review", "main", 0)
					if tm.Runs(environment) != 0 {
						t.Fatal("a plan applied something")
					}
					p.job(t, "apply", "main", 0)
					p.job(t, "verify", "main", verified)
					if tm.Runs(environment) != 1 {
						t.Fatalf("these ran: %v", tm.Journal())
					}
				})
			}
		})
	}
}
