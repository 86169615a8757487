package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"nyl/internal/testenv"
)

const requirements = `
terraform {
  required_providers {
    fixture = { source = "example.com/nyl/fixture" }
  }
  provider_meta "fixture" { module = "root" }
}
provider "fixture" { account = "first" }
`

// workspace runs a real tool on a bench, through its relay if it has one.
type workspace struct {
	*bench
	tool  string
	relay *Relay
}

func newWorkspace(t *testing.T, tool string, env ...string) *workspace {
	t.Helper()
	w := &workspace{bench: newBench(t, env...), tool: tool}
	settings := filepath.Join(w.config.SocketDir, "cli.tfrc")
	must(t, os.WriteFile(settings, fmt.Appendf(nil,
		"provider_installation {\n filesystem_mirror { path = %q }\n filesystem_mirror { path = %q }\n}\n",
		fixtureMirror.dir, testenv.Mirror(t)), 0o600))
	w.config.Env = append(w.config.Env, "TF_CLI_CONFIG_FILE="+settings)
	w.write("requirements.tf", requirements)
	return w
}

func (w *workspace) write(name, content string) {
	must(w.t, os.WriteFile(filepath.Join(w.config.Dir, name), []byte(content), 0o600))
}

// try interrupts the tool when the context ends, as terraform-exec does.
func (w *workspace) try(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, testenv.Tool(w.t, w.tool), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.config.Dir, append(slices.Clone(w.config.Env), "TF_CLI_ARGS=-no-color"), &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if w.relay != nil {
		reattach, _ := json.Marshal(w.relay.Reattach())
		cmd.Env = append(cmd.Env, "TF_REATTACH_PROVIDERS="+string(reattach))
	}
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(stdout), err
}

func (w *workspace) run(args ...string) string {
	w.t.Helper()
	stdout, err := w.try(w.t.Context(), args...)
	must(w.t, err)
	if w.relay != nil {
		wantQuiet(w.t, w.relay.Settle())
		if left := living(w.pids("Configure")); len(left) > 0 {
			w.t.Fatalf("the configured processes %v outlived %v", left, args)
		}
	}
	return stdout
}

// comparable drops what differs between any two runs of a tool.
func (w *workspace) comparable(document string) string {
	var fields map[string]any
	must(w.t, json.Unmarshal([]byte(document), &fields))
	for _, name := range []string{"timestamp", "lineage", "serial"} {
		delete(fields, name)
	}
	// The tools list these in the order of a map.
	if attributes, ok := fields["relevant_attributes"].([]any); ok {
		slices.SortFunc(attributes, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	text, _ := json.Marshal(fields)
	return strings.ReplaceAll(string(text), w.config.Dir, "the module's folder")
}

// converge returns the plan and the state that applying it gives.
func (w *workspace) converge(flags ...string) (plan, state string) {
	w.t.Helper()
	w.run(append([]string{"plan", "-out=plan"}, flags...)...)
	plan = w.run("show", "-json", "plan")
	w.run("apply", "plan")
	stored, err := os.ReadFile(filepath.Join(w.config.Dir, "terraform.tfstate"))
	must(w.t, err)
	return w.comparable(plan), w.comparable(string(stored))
}

func (w *workspace) hasActionsAndLists() bool {
	if w.tool != "terraform" {
		return false
	}
	var told struct {
		Version *version.Version `json:"terraform_version"`
	}
	must(w.t, json.Unmarshal([]byte(w.run("version", "-json")), &told))
	return told.Version.GreaterThanOrEqual(version.Must(version.NewVersion("1.14")))
}

const everything = `
ephemeral "fixture_token" "login" {}
provider "fixture" {
  alias   = "second"
  account = ephemeral.fixture_token.login.value
}
data "fixture_caller" "second" { provider = fixture.second }
resource "random_integer" "seeded" {
  min  = 1
  max  = 1000000
  seed = "seed"
}
resource "fixture_thing" "second" {
  provider = fixture.second
  name     = provider::fixture::shout("second")
  value    = data.fixture_caller.second.account
}
`

const withAction = `
action "fixture_announce" "done" {}
resource "fixture_thing" "announced" {
  name = "announced"
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.fixture_announce.done]
    }
  }
}
`

var lifeOfAModule = []struct {
	name, module string
	flags        []string
	// shown must be in the plan or the state, so that the step is known to do what its name says.
	shown []string
}{
	{
		name: "create",
		module: `resource "fixture_thing" "updated" { name = "updated" }
			resource "fixture_widget" "moved" { name = "moved" }`,
		shown: []string{`"account":"first"`, `"account":"token-of-first"`, `"name":"SECOND"`, `"folder":"the module's folder"`, `"module":"root"`},
	},
	{
		name: "update, import and move",
		module: `resource "fixture_thing" "updated" {
			  name  = "updated"
			  value = random_integer.seeded.result
			}
			import {
			  to = fixture_thing.imported
			  id = "imported"
			}
			resource "fixture_thing" "imported" { name = "imported" }
			moved {
			  from = fixture_widget.moved
			  to   = fixture_thing.moved
			}
			resource "fixture_thing" "moved" { name = "moved" }`,
		shown: []string{`["update"]`, `"importing":`, `"previous_address":"fixture_widget.moved"`},
	},
	{name: "destroy", flags: []string{"-destroy"}, shown: []string{`["delete"]`, `"resources":[]`}},
}

func TestTheRelayChangesNoPlanAndNoState(t *testing.T) {
	t.Parallel()
	const five, six, old = "FIXTURE_PROTOCOL=5", "FIXTURE_PROTOCOL=6", "FIXTURE_OLD=1"
	rows := [][2]string{{"tofu", six}, {"tofu", five}, {"terraform", six}, {"terraform", five}, {"tofu", old}, {"terraform", old}}
	for _, row := range rows[:testenv.ByEffort(1, len(rows))] {
		t.Run(row[0]+" "+row[1], func(t *testing.T) {
			t.Parallel()
			direct, relayed := newWorkspace(t, row[0], row[1]), newWorkspace(t, row[0], row[1])
			relayed.config.Providers = append(relayed.config.Providers, realProvider(t, row[0], "random"))
			relayed.relay = relayed.start(OnlyTypes(
				"fixture_thing", "fixture_widget", "fixture_caller", "fixture_token", "fixture_announce", "random_integer"))
			compareLives(t, direct, relayed)
			configured := slices.Sorted(slices.Values(relayed.pids("Configure")))
			if len(slices.Compact(slices.Clone(configured))) != len(configured) {
				t.Errorf("a process was configured twice: %v", configured)
			}
		})
	}
}

func realProvider(t *testing.T, tool, name string) Provider {
	source := map[string]string{"tofu": "registry.opentofu.org", "terraform": "registry.terraform.io"}[tool] + "/hashicorp/" + name
	found, _ := filepath.Glob(filepath.Join(testenv.Mirror(t), source, "*", "*", "terraform-provider-*"))
	if len(found) == 0 {
		t.Fatalf("the mirror has no %s: run `scripts/tools.sh test`", source)
	}
	return Provider{Source: source, Executable: found[0], Hash: "h1:" + name}
}

func compareLives(t *testing.T, direct, relayed *workspace) {
	module := everything
	hasActionsAndLists := relayed.hasActionsAndLists()
	if hasActionsAndLists {
		module += withAction
	}
	for _, w := range []*workspace{direct, relayed} {
		w.write("everything.tf", module)
	}
	direct.run("init")
	lock, err := os.ReadFile(filepath.Join(direct.config.Dir, ".terraform.lock.hcl"))
	must(t, err)
	relayed.write(".terraform.lock.hcl", string(lock))
	relayed.run("init", "-lockfile=readonly")

	for _, step := range lifeOfAModule {
		direct.write("step.tf", step.module)
		relayed.write("step.tf", step.module)
		wantPlan, wantState := direct.converge(step.flags...)
		plan, state := relayed.converge(step.flags...)
		if plan != wantPlan || state != wantState {
			t.Fatalf("%s: the plans, and then the states, with and without the relay:\n%s\n%s\n%s\n%s", step.name, plan, wantPlan, state, wantState)
		}
		for _, shown := range step.shown {
			if !strings.Contains(plan+state, shown) {
				t.Errorf("%s: neither the plan nor the state has %s:\n%s\n%s", step.name, shown, plan, state)
			}
		}
	}
	if hasActionsAndLists && !slices.Contains(relayed.config.Env, "FIXTURE_OLD=1") {
		relayed.write("list.tfquery.hcl", `list "fixture_thing" "all" { provider = fixture }`)
		if listed := relayed.run("query"); !strings.Contains(listed, "listed-two") {
			t.Errorf("the query lacks the last thing:\n%s", listed)
		}
	}
}

// onEachTool runs a test in a workspace that has a relay for fixture_thing. The quick
// tests use the tool and the protocol that the quick comparison of plans leaves out.
func onEachTool(t *testing.T, test func(t *testing.T, w *workspace)) {
	t.Parallel()
	for _, tool := range testenv.ByEffort([]string{"terraform"}, []string{"terraform", "tofu"}) {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, tool, "FIXTURE_PROTOCOL=5")
			w.relay = w.start(OnlyTypes("fixture_thing"))
			test(t, w)
		})
	}
}

func faultyThing(fault string) string {
	return fmt.Sprintf("resource \"fixture_thing\" \"faulty\" {\n name = \"faulty\"\n fault = %q\n}\n", fault)
}

func TestAMissedTypeIsNamedAndTheWholeSchemaMendsIt(t *testing.T) {
	onEachTool(t, func(t *testing.T, w *workspace) {
		wantMissed := func(module string, want ...string) {
			t.Helper()
			w.write("main.tf", module)
			_, err := w.try(t.Context(), "plan")
			wantError(t, err, "Error")
			wantQuiet(t, w.relay.Settle())
			if got := w.relay.Missed(err.Error()); !slices.Equal(got, want) {
				t.Errorf("missed %q, want %q, after %v", got, want, err)
			}
		}
		const widget = `resource "fixture_widget" "a" { name = "a" }`
		wantMissed(`resource "fixture_misspelt" "a" {}`)
		wantMissed(widget+"\ndata \"fixture_caller\" \"a\" {}\nephemeral \"fixture_token\" \"a\" {}",
			"fixture_caller", "fixture_token", "fixture_widget")

		must(t, w.relay.SetTypes(t.Context(), AllTypes()))
		w.run("apply", "-auto-approve")

		must(t, w.relay.SetTypes(t.Context(), OnlyTypes("fixture_thing", "fixture_caller")))
		wantMissed("# The widget is only in the state.", "fixture_widget")
	})
}

func TestACrashFailsTheCreateAndIsReported(t *testing.T) {
	onEachTool(t, func(t *testing.T, w *workspace) {
		w.write("main.tf", faultyThing("crash"))
		_, err := w.try(t.Context(), "apply", "-auto-approve")
		wantError(t, err, "Plugin did not respond")
		crashes := w.relay.Settle().Crashes
		if len(crashes) != 1 || crashes[0].Source != fixtureSource || crashes[0].Cause != "exit status 2" ||
			!strings.HasPrefix(crashes[0].Stderr, "panic: the create of faulty crashed") {
			t.Errorf("got the crashes %+v", crashes)
		}
		w.wantEvents("ApplyResourceChange", 1)
	})
}

func TestAnInterruptReachesTheProvider(t *testing.T) {
	onEachTool(t, func(t *testing.T, w *workspace) {
		w.write("main.tf", faultyThing("hang"))
		ctx, interrupt := context.WithCancel(t.Context())
		failed := make(chan error, 1)
		go func() {
			_, err := w.try(ctx, "apply", "-auto-approve")
			failed <- err
		}()
		w.awaitEvent("hanging")
		interrupt()
		wantError(t, <-failed, "The create was interrupted")
		wantQuiet(t, w.relay.Settle())
	})
}

func TestOutputBlocksNoProviderAndShowStartsNone(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "tofu")
	w.relay = w.start(OnlyTypes("fixture_thing"))
	w.write("main.tf", faultyThing("print"))
	w.run("apply", "-auto-approve")

	w.relay.StopSpares()
	started := len(w.pids("start"))
	if shown := w.run("show", "-json"); !strings.Contains(shown, `"fault":"print"`) {
		t.Errorf("got the state %s", shown)
	}
	w.wantEvents("start", started)
}

func TestAToolThatAProvisionerRunsIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "tofu")
	w.relay = w.start(AllTypes())
	must(t, os.Mkdir(filepath.Join(w.config.Dir, "inner"), 0o700))
	w.write("inner/main.tf", requirements+`data "fixture_caller" "a" {}`)
	w.write("main.tf", `resource "fixture_thing" "a" {
	  name = "a"
	  provisioner "local-exec" { command = "cd inner && tofu plan" }
	}`)
	_, err := w.try(t.Context(), "apply", "-auto-approve")
	wantError(t, err, "local-exec provisioner error")
	if refusals := w.relay.Settle().Refusals; len(refusals) != 1 || !strings.Contains(refusals[0], "a second program") {
		t.Errorf("got the refusals %q", refusals)
	}
	w.wantEvents("ReadDataSource", 0)
}
