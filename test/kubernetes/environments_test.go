//go:build kubernetes

package kubernetes

import (
	"fmt"
	"slices"
	"testing"

	"nyl/internal/forge"
	"nyl/test/cluster"
	"nyl/test/forges"
	"nyl/test/harness"
)

func environment(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func TestAPullRequestIsPlannedOnTheRunnerOfItsCommandLine(t *testing.T) {
	t.Parallel()
	p, repository := newPodProject(t), forges.Start(t, forge.GitHub).NewRepository(t)
	author := p.In(repository.Clone(forges.Author))
	author.Write("nyl.toml", "[state]\nrepository = 'origin'\n")
	author.Write("runner.yaml", p.Read("runner.yaml")+environment("prod", "review: {}"))
	author.Commit("Add the Runner")
	repository.Push(author.Repo, "main")
	author.Run("state", "init").Want(0)
	author.Write("a.yaml", harness.Manifest("Command", "a", "command: [cue, count, a]",
		`hooks: {beforePlan: [[sh, -c, '`+onlyInAPod+` && test -z "$`+forge.TokenVariable+`" && cue count pod']]}`))
	author.Commit("Add a")
	repository.Push(author.Repo, "feature")

	given := repository.PullRequestJob(repository.Open(forges.Author, "feature"))
	job := p.In(given.Checkout)
	job.Setenv(given.Environ...)
	job.JSON(0, "pr", "plan", "--runner", "cluster")
	if journal := p.Journal(); !slices.Equal(journal, []string{"pod"}) {
		t.Errorf("the journal is %v", journal)
	}
	p.wantNothingLeft()
}

// A teardown that can't delete its outcome leaves what a kill just after its commit does.
func TestTheOutcomeOfAPreviewsLastTeardownIsSweptAndAnotherRepositorysIsNot(t *testing.T) {
	t.Parallel()
	p := newPodProject(t)
	p.Write("units.yaml", environment("pr", "preview: {}, runner: cluster")+harness.Manifest("Command", "a",
		"command: [sh, -c, '"+onlyInAPod+"']", "teardown: [cue, count, down, wait, go]"))
	p.Commit("Add a")
	p.JSON(0, "preview", "up", "1").WantExecuted("a")

	run := p.Start("teardown", "-e", "pr-1", "--all", "--yes")
	run.WaitFor("the teardown", func() bool { return p.Runs("down") == 1 })
	p.revoke("nyl-runner", "secrets")
	cluster.Apply(t, fmt.Sprintf(`apiVersion: v1
kind: Secret
type: gitops.nyl/outcome
metadata:
  name: theirs-000
  namespace: %s
  labels: {app.kubernetes.io/managed-by: nyl, app.kubernetes.io/component: worker, gitops.nyl/project: main, gitops.nyl/environment: pr-1,
    gitops.nyl/unit: a, gitops.nyl/uid: theirs, gitops.nyl/attempt: theirs, gitops.nyl/job: theirs}`, p.ns.Name))
	p.Raise("go")
	run.Wait().Want(0)
	cluster.Apply(t, p.ns.Example("rbac.yaml"))
	if left := p.ns.Names("secrets"); len(left) != 2 {
		t.Fatalf("before the sweep, the Secrets are %v", left)
	}

	p.JSON(0, "preview", "down", "1").WantExecuted()
	if left := p.ns.Names("jobs,secrets"); !slices.Equal(left, []string{"theirs-000"}) {
		t.Errorf("the sweep left %v", left)
	}
}

func TestEachStageOfAPromotionPublishes(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	allowPublishing(t, ns)
	p := ns.NewProject()
	p.Write("units.yaml", environment("staging", "values: {namespace: "+ns.System+"}")+
		environment("production", "values: {namespace: "+ns.Name+"}, promotion: {from: staging}")+
		publishingCommand("{{ environment.name }}", publishIn("'{{ values.namespace }}'")))
	p.Commit("Add db")
	p.JSON(3, "reconcile", "--all-environments").WantExecuted("staging/db", "production/db").WantFinding("NYL-PUBLISH-FAILED", ns.Name+"/database")
	wantSecretData(t, ns.System, map[string]string{"host": "staging"})

	allowPublishingIn(t, ns, ns.Name)
	p.JSON(0, "reconcile", "--all-environments").WantExecuted()
	wantSecretData(t, ns.Name, map[string]string{"host": "production"})
}
