//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// relayedModule is a part of a module that goes through three steps: create; then
// update, import and move; then destroy. Its values are the same in every life.
type relayedModule struct {
	common, created, changed string
	// required is its entries in required_providers.
	required string
	// env is the unit's variables, as the entries of a YAML map.
	env []string
	// makeImported makes the object that the second step imports.
	makeImported func()
	// inState must all be in the state after the second step.
	inState []string
}

// The test provider speaks protocol 6. Its journal shows whether the relay was used.
var fixtureModule = relayedModule{
	required: `fixture = { source = "example.com/nyl/fixture" }`,
	common: `terraform {
  provider_meta "fixture" { module = "root" }
}
provider "fixture" { account = "first" }
ephemeral "fixture_token" "login" {}
provider "fixture" {
  alias   = "second"
  account = ephemeral.fixture_token.login.value
}
resource "fixture_thing" "second" {
  provider = fixture.second
  name     = provider::fixture::shout("second")
}`,
	created: `resource "fixture_thing" "updated" { name = "updated" }
resource "fixture_widget" "moved" { name = "moved" }`,
	changed: `resource "fixture_thing" "updated" {
  name  = "updated"
  value = "new"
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
	inState: []string{`"account": "token-of-first"`, `"name": "SECOND"`},
}

// stepResult is all that must be the same with the relay and without.
type stepResult struct {
	digest, plan, state string
	changes             harness.Changes
}

// relayedUnit is a unit that joins the test provider's module and another.
type relayedUnit struct {
	*harness.Project
	t      *testing.T
	module relayedModule
	// scratch has the journal, and the plan's JSON as a check has copied it.
	scratch string
}

func newRelayedUnit(t *testing.T, tool harness.Tool, module relayedModule) relayedUnit {
	u := relayedUnit{harness.NewProject(t), t, module, testenv.TempDir(t)}
	mirror, settings := filepath.Join(u.scratch, "mirror"), filepath.Join(u.scratch, "cli.tfrc")
	testenv.InstallFixture(t, mirror)
	const methods = "provider_installation {\nfilesystem_mirror {\npath = %q\n}\nfilesystem_mirror {\npath = %q\n}\n}\n"
	if err := os.WriteFile(settings, fmt.Appendf(nil, methods, mirror, testenv.Mirror(t)), 0o600); err != nil {
		t.Fatal(err)
	}
	u.Setenv("TF_CLI_CONFIG_FILE=" + settings)

	u.WriteModule("app", fixtureModule.created+"\n"+module.created)
	u.Write("app/common.tf", fixtureModule.common+"\n"+module.common+"\n")
	u.Write("app/versions.tf", "terraform {\nrequired_providers {\n"+fixtureModule.required+"\n"+module.required+"\n}\n}\n")
	env := append([]string{"FIXTURE_JOURNAL: " + filepath.Join(u.scratch, "journal")}, module.env...)
	u.Write("app.yaml", harness.Manifest(tool.Kind, "app", "source: {path: app}", "backend: {path: '{{ project.stateDir }}/app.tfstate'}",
		"env: {values: {"+strings.Join(env, ", ")+"}}", `checks: [{name: copy, command: [sh, -c, 'cp "$NYL_PLAN_JSON" `+u.scratch+`/plan']}]`))
	u.Run("update", "provider-locks").Want(0)
	u.Commit("Add the unit")
	return u
}

// life returns the results of the three steps.
func (u relayedUnit) life(relayed bool) (results []stepResult) {
	u.OnCopy(func() {
		results = append(results, u.step("reconcile"))
		u.module.makeImported()
		u.Write("app/main.tf", fixtureModule.changed+"\n"+u.module.changed+"\n")
		u.Commit("Update, import and move")
		results = append(results, u.step("reconcile", "--approve", "app"), u.step("teardown", "-u", "app", "--yes"))
	})
	// A tool asks for the schema in every command, and the relay once.
	if asked := strings.Count(u.take("journal"), "GetProviderSchema"); (asked == 1) != relayed {
		u.t.Errorf("the schema was asked for %d times, with the relay meant to be on: %v", asked, relayed)
	}
	return results
}

func (u relayedUnit) step(args ...string) stepResult {
	report := u.JSON(0, args...).WantExecuted("app")
	if warning, err := report.Find("NYL-TOFU-RELAY"); err == nil {
		u.t.Errorf("the relay failed: %+v", warning)
	}
	state, err := os.ReadFile(filepath.Join(u.Getenv("NYL_STATE_DIR"), "app.tfstate"))
	if err != nil {
		u.t.Fatal(err)
	}
	app := report.Units["app"]
	return stepResult{app.ChangeDigest, u.comparable(u.take("plan")), u.comparable(string(state)), app.Changes}
}

// take reads a scratch file, and removes it.
func (u relayedUnit) take(name string) string {
	content, err := os.ReadFile(filepath.Join(u.scratch, name))
	if err != nil {
		u.t.Fatal(err)
	}
	_ = os.Remove(filepath.Join(u.scratch, name))
	return string(content)
}

// comparable drops what differs between any two runs of a tool.
func (u relayedUnit) comparable(document string) string {
	var fields map[string]any
	if err := json.Unmarshal([]byte(document), &fields); err != nil {
		u.t.Fatal(err)
	}
	for _, name := range []string{"timestamp", "lineage", "serial"} {
		delete(fields, name)
	}
	sortSets("", fields)
	text, _ := json.MarshalIndent(fields, "", " ")
	return string(text)
}

// sortSets orders the lists that the tools write in the order of a map.
func sortSets(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			sortSets(name, field)
		}
	case []any:
		for _, item := range value {
			sortSets("", item)
		}
		if name == "relevant_attributes" || name == "sensitive_attributes" {
			slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
}

// compareLives takes a module through its life with the relay, and then without.
func compareLives(t *testing.T, tool harness.Tool, module relayedModule) {
	u := newRelayedUnit(t, tool, module)
	relayed := u.life(true)
	u.Setenv("NYL_PROVIDER_RELAY=off")
	direct := u.life(false)

	for i, step := range []string{"create", "change", "destroy"} {
		with, without := relayed[i], direct[i]
		if with.digest == "" || with.digest != without.digest {
			t.Errorf("%s: the digest is %q with the relay, and %q without", step, with.digest, without.digest)
		}
		wantSameLines(t, step+": the plan", with.plan, without.plan)
		wantSameLines(t, step+": the state", with.state, without.state)
	}
	created, changed, destroyed := relayed[0].changes, relayed[1].changes, relayed[2].changes
	if changed.Update < 2 || changed.Import != 2 || changed.Move != 2 || destroyed.Delete != created.Create+2 {
		t.Errorf("the steps made the changes %+v, %+v and %+v", created, changed, destroyed)
	}
	for _, text := range slices.Concat(fixtureModule.inState, module.inState) {
		if !strings.Contains(relayed[1].state, text) {
			t.Errorf("the state lacks %s:\n%s", text, relayed[1].state)
		}
	}
}

func wantSameLines(t *testing.T, what, with, without string) {
	t.Helper()
	a, b := strings.Split(with, "\n"), strings.Split(without, "\n")
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			t.Errorf("%s differs at line %d: %s with the relay, and %s without", what, i+1, a[i], b[i])
			return
		}
	}
}

func TestTheRelaysSwitches(t *testing.T) {
	t.Parallel()
	u := newRelayedUnit(t, harness.OpenTofu, relayedModule{common: `provider "kubernetes" {}`})
	for _, c := range []struct {
		settings, variable string
		relayed            bool
	}{{"", "on", true}, {"[providers]\nrelay = false\n", "on", false}, {"[providers]\nrelay = true\n", "off", false}} {
		u.Write("nyl.toml", c.settings)
		u.Setenv("NYL_PROVIDER_RELAY=" + c.variable)
		_ = os.RemoveAll(filepath.Join(u.scratch, "cache"))
		u.Setenv("NYL_CACHE_DIR=" + filepath.Join(u.scratch, "cache"))
		if result := u.Run("plan"); (strings.Count(u.take("journal"), "GetProviderSchema") == 1) != c.relayed {
			t.Errorf("%+v does not hold:\n%s", c, result)
		}
	}
	u.Setenv("NYL_PROVIDER_RELAY=false")
	u.Run("plan", "-o", "json").Report().WantFinding("NYL-CONFIG-INVALID", "NYL_PROVIDER_RELAY", "on or off")
}
