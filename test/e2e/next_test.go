package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// stopCase is one kind of stop, which the unit app meets.
type stopCase struct {
	name    string
	arrange func(t *testing.T, p *harness.Project)
	// commands each meet the stop. A quick run takes only the first.
	commands []string
	// native cases run a tool, and are left to a thorough run.
	native bool
}

// Promise 5: from every command that meets a stop, both the unit's and the
// report's next command lead to a settled unit, when they are pasted into a shell.
func TestEveryNextWorks(t *testing.T) {
	t.Parallel()
	for _, c := range stopCases {
		t.Run(c.name, func(t *testing.T) {
			if c.native {
				testenv.Slow(t)
			}
			t.Parallel()
			p := harness.NewProject(t)
			c.arrange(t, p)
			for _, command := range testenv.ByEffort(c.commands[:1], c.commands) {
				p.OnCopy(func() { followBothRoutes(t, p, strings.Fields(command)) })
			}
		})
	}
}

func followBothRoutes(t *testing.T, p *harness.Project, args []string) {
	t.Helper()
	report := p.Run(append(args, "-o", "json")...).Report()
	follow := func(route harness.Route) {
		follower := harness.Follower{Dir: p.Dir, Environ: p.Environ(), Route: route, Command: args}
		commands, err := follower.Follow(t, report, "app")
		if err != nil {
			t.Errorf("by the %s's next: %v\nit began with %s", route, err, report.Result)
		}
		t.Logf("%s, by the %s's next: %s", args, route, strings.Join(commands, "; "))
	}
	if report.Next != "" && report.Next != report.Units["app"].Next {
		p.OnCopy(func() { follow(harness.ByReport) })
	}
	follow(harness.ByUnit)
}

// The check above is worth only as much as the follower's own refusals.
func TestFollowerFailsWhereNextDoesNotWork(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	commitUnits(p, stoppingUnit("app", "approval: manual"), stoppingUnit("other", "idempotent: true"))
	p.Raise("other-broken")
	for _, c := range []struct {
		unit, next, want string
		needsRepair      bool
	}{
		{"app", "", "no command is named", false},
		{"app", "nyl reconcile --no-such-flag", "does not work", false},
		{"app", "exit 9", "exit status 9", false},
		{"other", "nyl reconcile -u other", "the stop came back", true},
	} {
		stop := harness.Report{Environment: "default", Units: map[string]harness.Unit{c.unit: {State: "due", Next: c.next}}}
		_, err := harness.Follower{Dir: p.Dir, Environ: p.Environ(), Route: harness.ByUnit, Command: []string{"status"}}.Follow(t, stop, c.unit)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, harness.ErrNeedsRepair) != c.needsRepair {
			t.Errorf("following %q gave %v, want %q", c.next, err, c.want)
		}
	}
}

// stoppingUnit is a Command that hangs until the flag NAME-go if NAME-hangs is raised, fails
// under NAME-broken, and has drifted under NAME-drifted, which a run lowers.
func stoppingUnit(name string, fields ...string) string {
	script := strings.ReplaceAll(`cue count NAME; cue fail-if NAME-hangs || cue wait NAME-go; `+
		`cue fail-if NAME-broken lower NAME-drifted outputs '{"id": "one"}'`, "NAME", name)
	return shellUnit(name, script, append(fields,
		"verify: [cue, drift-if, "+name+"-drifted]", "teardown: [cue, fail-if, "+name+"-broken]", "outputs: {id: {type: string}}")...)
}

func commitUnits(p *harness.Project, manifests ...string) {
	p.Write("units.yaml", strings.Join(manifests, ""))
	p.Commit("Declare the units")
}

func applyUnits(p *harness.Project, manifests ...string) {
	commitUnits(p, manifests...)
	p.Follow(p.JSON(0, "status"), "app", harness.ByUnit)
}

func declaring(manifests ...string) func(*testing.T, *harness.Project) {
	return func(_ *testing.T, p *harness.Project) { commitUnits(p, manifests...) }
}

func applying(manifests ...string) func(*testing.T, *harness.Project) {
	return func(_ *testing.T, p *harness.Project) { applyUnits(p, manifests...) }
}

func declaringModule(approval string) func(*testing.T, *harness.Project) {
	return func(_ *testing.T, p *harness.Project) {
		p.WriteModule("app", countedResource)
		commitUnits(p, harness.OpenTofu.Unit("app", "approval: "+approval))
	}
}

func drifting(fields ...string) func(*testing.T, *harness.Project) {
	return func(_ *testing.T, p *harness.Project) {
		applyUnits(p, stoppingUnit("app", fields...))
		p.Raise("app-drifted")
		p.JSON(2, "verify")
	}
}

func leaving(fields ...string) func(*testing.T, *harness.Project) {
	return func(_ *testing.T, p *harness.Project) {
		applyUnits(p, stoppingUnit("app", fields...))
		commitUnits(p, stoppingUnit("other"))
	}
}

func failingOnce(fields ...string) func(*testing.T, *harness.Project) {
	return func(_ *testing.T, p *harness.Project) {
		commitUnits(p, stoppingUnit("app", fields...))
		p.Raise("app-broken")
		p.JSON(3, "reconcile")
		p.Lower("app-broken")
	}
}

func losingTheRun(fields ...string) func(*testing.T, *harness.Project) {
	return func(t *testing.T, p *harness.Project) {
		commitUnits(p, stoppingUnit("app", fields...))
		p.Raise("app-hangs")
		workers := killWithWorkers(t, startUntil(p, "app"))
		p.Raise("app-go")
		harness.WaitFor(t, "the command to end", func() bool {
			for _, process := range liveProcesses(t) {
				if process.session == workers[0] {
					return false
				}
			}
			return true
		})
	}
}

const (
	readsProducer      = "values: {id: {fromUnit: {unit: producer, output: id}}}"
	digestOfNoPlan     = "sha256:0000000000000000000000000000000000000000000000000000000000000000"
	manualApproval     = "approval: manual"
	repairingSync      = "sync: {period: 1ms, policy: full-control}"
	environmentByLabel = "---\napiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: NAME}\nspec: {unitSelector: {matchLabels: {env: NAME}}}\n"
)

// inEnvironment declares an environment with one unit.
func inEnvironment(name, manifest string) string {
	return strings.ReplaceAll(environmentByLabel, "NAME", name) + strings.Replace(manifest, "metadata: {", "metadata: {labels: {env: "+name+"}, ", 1)
}

var everyView = []string{"reconcile", "plan", "status"}

var stopCases = []stopCase{
	{name: "due", arrange: declaring(stoppingUnit("app")), commands: []string{"plan", "status"}},
	{name: "manual approval", arrange: declaring(stoppingUnit("app", manualApproval), stoppingUnit("other", manualApproval)), commands: everyView},
	{name: "approval bound to the plan", native: true, arrange: declaringModule("{mode: manual, bind: plan}"), commands: everyView},
	{
		name: "approval that needs a digest", native: true, arrange: declaringModule("{mode: manual, bind: plan, requireDigest: true}"),
		commands: []string{"reconcile --approve app", "plan", "status"},
	},
	{name: "mismatch", arrange: declaring(stoppingUnit("app")), commands: []string{"reconcile --approve app=" + digestOfNoPlan}},
	{
		name: "absent from the review file", commands: []string{"reconcile --approve-plan .git/review.json"},
		arrange: func(_ *testing.T, p *harness.Project) {
			commitUnits(p, stoppingUnit("app"), stoppingUnit("other"))
			p.Write(".git/review.json", p.JSON(0, "plan", "-u", "other").Result.Stdout)
		},
	},
	{
		name: "deferred", commands: everyView,
		arrange: declaring(stoppingUnit("producer", manualApproval), stoppingUnit("app", readsProducer, manualApproval)),
	},
	{
		name: "unselected producer", commands: []string{"reconcile -u app", "plan -u app", "status -u app"},
		arrange: declaring(stoppingUnit("producer"), stoppingUnit("app", readsProducer)),
	},
	{
		name: "producer in another environment", commands: []string{"reconcile -e prod", "plan -e prod", "status -e prod"},
		arrange: declaring(inEnvironment("global", stoppingUnit("producer", manualApproval)),
			inEnvironment("prod", stoppingUnit("app", strings.Replace(readsProducer, "{unit:", "{environment: global, unit:", 1)))),
	},
	{name: "left", arrange: leaving(), commands: everyView},
	{name: "left under manual approval", arrange: leaving(manualApproval), commands: []string{"plan", "reconcile", "reconcile --allow-teardown", "status"}},
	{
		name: "teardown", arrange: applying(stoppingUnit("app")), commands: []string{"plan --destroy -u app", "plan --destroy"},
	},
	{
		name: "teardown under manual approval", arrange: applying(stoppingUnit("app", manualApproval)),
		commands: []string{"teardown -u app --yes", "teardown --all --yes", "plan --destroy -u app"},
	},
	{
		name: "held", commands: []string{"reconcile", "plan", "status", "teardown -u app --yes"},
		arrange: func(_ *testing.T, p *harness.Project) {
			applyUnits(p, stoppingUnit("app"))
			p.JSON(0, "hold", "-u", "app", "--reason", "under repair")
		},
	},
	{
		name: "held producer", commands: everyView,
		arrange: func(_ *testing.T, p *harness.Project) {
			commitUnits(p, stoppingUnit("producer"), stoppingUnit("app", readsProducer))
			p.JSON(0, "hold", "-u", "producer", "--reason", "under repair")
		},
	},
	{name: "failed", arrange: failingOnce(), commands: everyView},
	{name: "failed and idempotent", arrange: failingOnce("idempotent: true"), commands: []string{"status", "plan"}},
	{
		name: "failed teardown", commands: []string{"status"},
		arrange: func(_ *testing.T, p *harness.Project) {
			applyUnits(p, stoppingUnit("app"))
			p.Raise("app-broken")
			p.JSON(3, "teardown", "-u", "app", "--yes")
			p.Lower("app-broken")
		},
	},
	{name: "uncertain", arrange: losingTheRun(), commands: everyView},
	{name: "uncertain and idempotent", arrange: losingTheRun("idempotent: true"), commands: []string{"status", "plan"}},
	{name: "drift", arrange: drifting("sync: {period: 1ms}"), commands: []string{"verify", "status", "sync"}},
	{name: "drift under manual approval", arrange: drifting(manualApproval, repairingSync), commands: []string{"sync", "verify", "status"}},
	{
		name: "rename", commands: []string{"reconcile", "plan", "status", "reconcile --allow-teardown"},
		arrange: func(_ *testing.T, p *harness.Project) {
			applyUnits(p, stoppingUnit("app"))
			p.Replace("units.yaml", `name: "app"`, "name: application")
			p.Commit("Rename app")
		},
	},
	{
		name: "rescued state", native: true, commands: everyView,
		arrange: func(t *testing.T, p *harness.Project) {
			p.WriteModule("app", `resource "terraform_data" "first" {}`)
			applyUnits(p, harness.OpenTofu.Unit("app"))
			p.Write("app/second.tf", countedResource)
			p.Commit("Add a resource")
			// The local backend refuses a state when it can't write the backup.
			backup := filepath.Join(p.Getenv("NYL_STATE_DIR"), "default-app.tfstate.backup")
			if err := errors.Join(os.RemoveAll(backup), os.Mkdir(backup, 0o700)); err != nil {
				t.Fatal(err)
			}
			p.JSON(3, "reconcile").WantStates("app=held")
			if err := os.Remove(backup); err != nil {
				t.Fatal(err)
			}
			// A second create would mean that the commands had skipped the rescued state.
			p.Replace("app/second.tf", "cue count create", "cue exit 1")
			p.Commit("Fail any further create")
		},
	},
	{
		name: "dirty tree", commands: []string{"plan", "status", "reconcile --worktree"},
		arrange: func(_ *testing.T, p *harness.Project) {
			commitUnits(p, stoppingUnit("app"))
			p.Write("units.yaml", stoppingUnit("app", manualApproval, "values: {size: 2}"))
		},
	},
	{
		name: "another folder", commands: []string{"-C it's reconcile", "-C it's plan", "-C it's status"},
		arrange: func(_ *testing.T, p *harness.Project) {
			p.Write("it's/nyl.toml", "[project]\nname = \"inner\"\n")
			p.Write("it's/units.yaml", stoppingUnit("app", manualApproval))
			p.Commit("Add a project in a folder")
		},
	},
	{
		name: "another source", commands: []string{"reconcile --source release", "plan --source release", "status --source release"},
		arrange: func(_ *testing.T, p *harness.Project) {
			commitUnits(p, stoppingUnit("other"))
			p.Git("switch", "--quiet", "--create", "release")
			commitUnits(p, stoppingUnit("app", manualApproval))
			p.Git("switch", "--quiet", "main")
		},
	},
}
