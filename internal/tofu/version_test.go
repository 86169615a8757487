package tofu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
)

func TestWhatEachVersionCanDo(t *testing.T) {
	for _, c := range []struct {
		tool          config.Tool
		version, want string
	}{
		{config.OpenTofu, "1.5.9", "error"},
		{config.OpenTofu, "1.6.0", ""},
		{config.OpenTofu, "1.10.6", ""},
		{config.OpenTofu, "1.11.0-rc1", "variables"},
		{config.OpenTofu, "1.12.0", "warning variables -suppress-forget-errors"},
		{config.Terraform, "0.15.5", "error"},
		{config.Terraform, "1.2.9", "error"},
		{config.Terraform, "1.5.7", ""},
		{config.Terraform, "1.6.0", "splits"},
		{config.Terraform, "1.15.99", "variables splits"},
		{config.Terraform, "2.0.0", "warning variables splits"},
	} {
		r := release{kind{c.tool}, version.Must(version.NewVersion(c.version))}
		var got []string
		for _, found := range r.checkSupport() {
			got = append(got, string(found.Severity))
		}
		if r.takesVariablesWithPlan() {
			got = append(got, "variables")
		}
		if r.splitsState() {
			got = append(got, "splits")
		}
		if got := strings.Join(append(got, r.teardownFlags()...), " "); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.tool.Executable, c.version, got, c.want)
		}
	}
}

// claimVersion puts a wrapper on PATH that gives another version, and hands all else to the real tool.
func (w *workbench) claimVersion(claimed string) {
	w.wrapTool(`[ "$1" = version ] && exec echo '{"terraform_version": "` + claimed + `"}'`)
}

// wrapTool puts a script on PATH that runs a line of shell, in which $tool is the real tool, and then that tool.
func (w *workbench) wrapTool(line string) {
	folder := testenv.TempDir(w)
	script := "#!/bin/sh\ntool='" + testenv.Tool(w, w.kind.Executable) + "'\n" + line + "\nexec \"$tool\" \"$@\"\n"
	w.must(os.WriteFile(filepath.Join(folder, w.kind.Executable), []byte(script), 0o700))
	w.Setenv("PATH", folder+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

func TestAVersionOutsideTheRangeIsNamed(t *testing.T) {
	w := newWorkbench(t, config.Terraform)
	w.request.Preview = true
	w.claimVersion("1.99.0")
	plan, _ := w.succeed()
	equal(w, "a warning", plan.Warnings.Has(CodeVersionUnsupported), true)

	w.claimVersion("1.2.9")
	w.contains(w.fail(CodeVersionUnsupported).text, "1.2.9", "1.3 to 1.15")
	equal(w, "what the tool printed", w.log.text.String(), "")
}

func TestAPlanWithAPartThatNylDoesNotKnowIsRefused(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	w.files["main.tf"] = `resource "terraform_data" "a" {}`
	w.wrapTool(`[ "$1" = show ] && { "$tool" "$@" | sed 's/^{/{"migrations": [1],/'; exit; }`)
	w.contains(w.fail(CodeUnreadable).text, `"migrations"`)
	equal(w, "a state exists", exists(w.stateFile()), false)
}

func TestAnOldOpenTofuAppliesAPlanWithVariables(t *testing.T) {
	w := newWorkbenchWith(t, config.OpenTofu, "oldest")
	w.files["terraform.tfvars"] = `n = 1`
	w.files["main.tf"] = "variable \"n\" {}\noutput \"n\" { value = var.n }"
	w.set("variables", `{"n": 2}`)
	w.declare(`{"n": {"type": "integer"}}`)
	_, outcome := w.succeed()
	equal(w, "output", outcome.Outputs["n"].Text(), "2")
}

func TestFailingCheckBlocksWarn(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.giveSecret("TF_VAR_token", "check-canary")
		w.files["main.tf"] = `
variable "token" {}
resource "terraform_data" "a" {}
check "early" {
  assert {
    condition     = var.token == ""
    error_message = "the token is ${var.token}"
  }
}
check "late" {
  assert {
    condition     = terraform_data.a.id == ""
    error_message = "it has an id"
  }
}
check "passing" {
  assert {
    condition     = terraform_data.a.id != ""
    error_message = "it has no id"
  }
}`
		messages := func(warnings finding.List) (text string) {
			for _, warning := range warnings {
				text += string(warning.Code) + " " + warning.Message + "\n"
			}
			return text
		}
		plan, outcome := w.succeed()
		equal(w, "at plan", messages(plan.Warnings), "NYL-TOFU-CHECK check.early fails: the token is ***\n")
		equal(w, "after apply", messages(outcome.Warnings), "NYL-TOFU-CHECK check.late fails: it has an id\n")
	})
}

func TestExecSuppliesVariablesToTests(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		if w.installedVersion().LessThan(version.Must(version.NewVersion("1.6.0"))) {
			w.Skip("this version has no test command")
		}
		w.files["main.tf"] = `variable "n" {}`
		w.files["a.tftest.hcl"] = `run "a" {
  command = plan
  assert {
    condition     = var.n == 2
    error_message = "another value"
  }
}`
		w.set("variables", `{"n": 2}`)
		w.contains(w.exec(driver.Invocation{Args: []string{"test", "-no-color"}}), "1 passed")
	})
}

func (w *workbench) installedVersion() *version.Version {
	opened, err := w.open()
	w.must(err)
	defer func() { w.must(opened.Close()) }()
	e, _ := opened.(*execution)
	w.must(e.initializer.checkVersion(w.Context()))
	return e.initializer.tool.version
}
