package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// nestedLists returns a list that lies so many levels deep, in YAML and TOML alike.
func nestedLists(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

// aliasesOfAliases returns a map whose entries each hold ten of the one before.
func aliasesOfAliases(entries int) string {
	fields := []string{"v0: &v0 x"}
	for i := range entries {
		fields = append(fields, fmt.Sprintf("v%d: &v%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*v%d, ", i), 10)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func countedUnit(fields ...string) string {
	return harness.Manifest("Command", "a", append(fields, "command: [cue, count, a]")...)
}

func TestInputPastALimitIsRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	const limit = "NYL-MANIFEST-LIMIT"
	padding := "#" + strings.Repeat(" ", 16<<20) + "\n"
	environment := "---\napiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: e}\nspec: {values: " + aliasesOfAliases(4) + "}\n"
	for name, c := range map[string]struct{ units, config, code, text string }{
		"size":           {units: countedUnit() + padding, code: limit, text: "limit of 16 MiB"},
		"config size":    {units: countedUnit(), config: padding, code: "NYL-CONFIG-INVALID", text: "limit of 16 MiB"},
		"nesting":        {units: countedUnit("values: {v: " + nestedLists(100) + "}"), code: limit, text: "limit of 100 levels"},
		"parser's depth": {units: countedUnit("values: {v: " + nestedLists(20_000) + "}"), code: limit, text: "limit of 100 levels"},
		"config nesting": {units: countedUnit(), config: "units.Command.values.v = " + nestedLists(101), code: "NYL-CONFIG-INVALID", text: "limit of 100 levels"},
		"aliases":        {units: countedUnit("values: " + aliasesOfAliases(12)), code: limit, text: "aliases expand beyond the limit of 1000000"},
		"placeholders": {
			units: countedUnit("values: {v: ["+strings.Repeat("'{{ values.v4 }}', ", 100)+"]}") + environment,
			code:  limit, text: "placeholders expand beyond the limit of 1000000",
		},
		"variants of aliases": {
			units: countedUnit("values: "+aliasesOfAliases(5), "variants: ["+strings.Repeat("x, ", 200)+"]"),
			code:  limit, text: "expand beyond the limit of 1500000",
		},
		"units":    {units: countedUnit("variants: [" + strings.Repeat("x, ", 100_000) + "]"), code: limit, text: "100001 units, more than the limit of 100000"},
		"exponent": {units: countedUnit("values: {v: 1e4097}"), code: "NYL-MANIFEST-SYNTAX", text: "±4096"},
		"name":     {units: countedUnit("variants: [" + strings.Repeat("x", 199) + "]"), code: "NYL-NAME-INVALID", text: "up to 200"},
		"braces":   {units: countedUnit("files: ['" + strings.Repeat("{a,b}", 13) + "']"), code: "NYL-SOURCE-GLOB", text: "more than 4096"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.Write("units.yaml", c.units)
			p.Write("nyl.toml", c.config)
			p.JSON(1, "reconcile", "--worktree").WantFinding(c.code, c.text)
			if ran := p.Journal(); len(ran) > 0 {
				t.Errorf("%v ran", ran)
			}
		})
	}
}

func TestInputBelowTheLimitsRuns(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("units.yaml", countedUnit("values: {deep: "+nestedLists(95)+", large: 1e4096, shared: "+aliasesOfAliases(3)+"}"))
	p.Commit("Add a unit")
	p.JSON(0, "reconcile").WantExecuted("a")
	p.JSON(0, "reconcile").WantExecuted()
}

func TestAnOutputIsRecordedUpToItsLimit(t *testing.T) {
	t.Parallel()
	const longest = 1<<20 - len(`""`)
	p := harness.NewProject(t)
	p.Write("units.yaml", harness.Manifest("Command", "a", `command: [sh, -c, 'cat outputs.json >"$NYL_OUTPUTS"']`,
		"files: [outputs.json]", "outputs: {text: {type: string}}"))
	publish := func(length int) {
		p.Write("outputs.json", `{"text": "`+strings.Repeat("x", length)+`"}`)
		p.Commit("Set the output")
	}

	publish(longest)
	p.JSON(0, "reconcile").WantExecuted("a")
	publish(longest + 1)
	p.JSON(3, "reconcile").WantStates("a=failed").WantFinding("NYL-OUTPUT-SIZE", `"text"`, "1048576 bytes")
	if got := len(strings.TrimSpace(p.Run("get", "output", "a/text", "--allow-stale").Want(0).Stdout)); got != longest {
		t.Errorf("the recorded output has %d bytes, want %d", got, longest)
	}
}

func TestAPlanWithTooLargeAnOutputIsNotApplied(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p := harness.NewProject(t)
	p.WriteModule("a", `
resource "terraform_data" "counted" {
  provisioner "local-exec" { command = "cue count a" }
}
output "text" { value = join("", [for i in range(1024) : format("%01024d", i)]) }`)
	p.Write("units.yaml", harness.OpenTofu.Unit("a", "outputs: {text: {type: string}}"))
	p.Commit("Add a unit")
	p.JSON(3, "reconcile", "--quiet-unit-output").WantFinding("NYL-OUTPUT-SIZE", `"text"`)
	if p.Runs("a") != 0 {
		t.Error("the plan was applied")
	}
}
