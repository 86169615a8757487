package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// inGroup gives a manifest the label by which groupEnvironment selects it.
func inGroup(group, manifest string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {labels: {group: "+group+"}, ", 1)
}

func groupEnvironment(name, group string) string {
	return teamEnvironment(name, "unitSelector: {matchLabels: {group: "+group+"}}")
}

func TestOneReviewAppliesAGraphThatSpansThreeEnvironments(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		// The apps read the zone of global, and the records of global read the apps.
		tm := newTeam(t, groupEnvironment("global", "shared"), groupEnvironment("staging", "apps"), groupEnvironment("production", "apps"),
			inGroup("shared", tool.Unit("zone", "approval: manual", "outputs: {name: {type: string}}")),
			inGroup("apps", tool.Unit("app", "approval: manual", "outputs: {host: {type: string}}",
				"variables: {label: '{{ environment.name }}', zone: {fromUnit: {environment: global, unit: zone, output: name}}}")),
			inGroup("shared", teamUnit("records", "forward", "approval: manual", "outputs: {hosts: {type: array}}",
				"values: {hosts: [{fromUnit: {environment: staging, unit: app, output: host}}, {fromUnit: {environment: production, unit: app, output: host}}]}")))
		tm.WriteModule("zone", `resource "terraform_data" "zone" {}
			output "name" { value = "example.com" }`)
		tm.WriteModule("app", `variable "label" {}
			variable "zone" {}
			resource "terraform_data" "app" { input = var.zone }
			output "host" { value = "${var.label}.${var.zone}" }`)
		tm.push("Add the modules")

		before := tm.serverRefs()
		plan := tm.runner().JSON(0, "plan", "--all-environments")
		for _, name := range []string{"global/zone", "staging/app", "production/app", "global/records"} {
			if plan.Units[name].ChangeDigest == "" {
				t.Fatalf("%s was not planned: %s", name, plan.Result)
			}
		}
		if tm.serverRefs() != before {
			t.Fatal("the plan wrote to the state")
		}
		review := filepath.Join(testenv.TempDir(t), "review.json")
		if err := os.WriteFile(review, []byte(plan.Result.Stdout), 0o600); err != nil {
			t.Fatal(err)
		}

		applied := tm.runner().JSON(0, "reconcile", "--all-environments", "--approve-plan", review).
			WantExecuted("global/zone", "staging/app", "production/app", "global/records")
		for name, u := range applied.Units {
			if u.ChangeDigest != plan.Units[name].ChangeDigest {
				t.Errorf("%s got another plan than the reviewed one", name)
			}
		}
		if strings.Contains(tm.serverRefs(), "/lease") {
			t.Errorf("a lease was left behind:\n%s", tm.serverRefs())
		}

		reader, before := tm.runner(), tm.serverRefs()
		teamWantText(t, reader.Run("get", "output", "records/hosts", "-e", "global").Want(0).Stdout, "staging.example.com", "production.example.com")
		reader.JSON(0, "reconcile", "--all-environments").WantExecuted()
		if tm.serverRefs() != before {
			t.Error("a run with nothing to do wrote to the state")
		}

		tm.Replace("units.yaml", groupEnvironment("staging", "apps"), "")
		tm.Replace("units.yaml", "{fromUnit: {environment: staging, unit: app, output: host}}, ", "")
		tm.push("Drop staging")
		teamWantText(t, strings.Join(strings.Fields(tm.runner().Run("get", "environments", "-o", "json").Want(0).Stdout), ""),
			`"production":{"declared":true,"recorded":true}`, `"staging":{"declared":false,"recorded":true}`)
	})
}

// newChainedTeam has the environments a, b and c with one unit each. c reads b, and b is slow.
func newChainedTeam(t *testing.T) team {
	t.Helper()
	return newTeam(t, groupEnvironment("a", "first"), groupEnvironment("b", "second"), groupEnvironment("c", "third"),
		inGroup("first", teamUnit("free", "")),
		inGroup("second", teamUnit("slow", "wait go forward", "values: {v: 1}", "outputs: {v: {type: number}}")),
		inGroup("third", teamUnit("reader", "", "values: {v: {fromUnit: {environment: b, unit: slow, output: v}}}")),
		inGroup("third", teamUnit("bystander", "")))
}

func TestABusyLeaseStopsOnlyWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	tm := newChainedTeam(t)
	holder := tm.runner().Start("reconcile", "-e", "b")
	holder.WaitFor("slow to start", func() bool { return tm.Runs("slow") == 1 })

	got := tm.JSON(2, "reconcile", "--all-environments").WantExecuted("a/free", "c/bystander").WantStates("c/reader=blocked", "b/slow=")
	if _, err := got.Environments["b"].Find("NYL-STATE-BUSY"); err != nil || got.Environments["a"].ExitCode != 0 {
		t.Fatalf("%v: %s", err, got.Result)
	}
	tm.Raise("go")
	holder.Wait().Want(0)
}

func TestARunHoldsNoLeaseWhileItWaitsForOne(t *testing.T) {
	t.Parallel()
	tm := newChainedTeam(t)
	holder := tm.runner().Start("reconcile", "-e", "b")
	holder.WaitFor("slow to start", func() bool { return tm.Runs("slow") == 1 })

	waiter := tm.Start("reconcile", "--all-environments", "--wait-lease", "10m", "-o", "json")
	waiter.WaitFor("its notice", func() bool { return strings.Contains(waiter.Stderr(), "waiting for the reconcile") })
	tm.wantJournal(t, "slow free")
	if refs := tm.serverRefs(); strings.Count(refs, "/lease") != 1 {
		t.Fatalf("only b should be leased:\n%s", refs)
	}
	tm.Raise("go")
	holder.Wait().Want(0)
	waiter.Wait().Want(0).Report().WantExecuted("a/free", "c/bystander", "c/reader").WantStates("b/slow=current")
}

func TestRacingRunsOfEnvironmentsThatReadEachOtherAllFinish(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	link := func(name, environment, producer string) string {
		return teamUnit(name, "forward", "files: [round]", "outputs: {v: {type: number}}",
			fmt.Sprintf("values: {v: {fromUnit: {environment: %s, unit: %s, output: v}}}", environment, producer))
	}
	tm := newTeam(t, groupEnvironment("east", "east"), groupEnvironment("west", "west"),
		inGroup("east", teamUnit("one", "forward", "files: [round]", "values: {v: 1}", "outputs: {v: {type: number}}")),
		inGroup("west", link("two", "east", "one")), inGroup("east", link("three", "west", "two")))
	for round := 1; round <= 2; round++ {
		tm.Write("round", fmt.Sprint(round))
		tm.push("Change every unit")
		runners, runs := []*harness.Project{tm.runner(), tm.runner(), tm.runner()}, []*harness.Process{}
		for i, runner := range runners {
			runs = append(runs, runner.Start("reconcile", "--environments", []string{"east,west", "west,east"}[i%2], "--wait-lease", "10m", "-o", "json"))
		}
		for _, run := range runs {
			run.Wait().Want(0).Report().WantStates("east/one=current", "west/two=current", "east/three=current")
		}
		tm.wantJournal(t, strings.TrimSpace(strings.Repeat("one two three ", round)))
	}
}
