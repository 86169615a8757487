package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

const inspectedModule = `
terraform {
  backend "http" {}
}
variable "size" {}
resource "terraform_data" "server" { input = var.size }
output "size" { value = terraform_data.server.output }
`

// console runs nyl inspect's console on one expression.
func console(t *testing.T, p *harness.Project, expression string) string {
	t.Helper()
	result := p.RunWithInput(expression+"\n", "inspect", "-u", "app", "--", "console").Want(0)
	// On a busy machine, the tool first says that it is locking its copy of the state.
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	return lines[len(lines)-1]
}

func TestInspectWritesNothingAndWaitsForNothing(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p, states := harness.NewProject(t), testenv.StartStateServer(t)
		p.Write("app/main.tf", inspectedModule)
		p.Write("app/.terraform.lock.hcl", "")
		p.Write("units.yaml", harness.Manifest(tool.Kind, "app", "source: {path: app}", "backend: "+states.Backend("app"), "variables: {size: 1}"))
		p.Commit("Declare")
		p.Run("reconcile").Want(0)
		refs, writes := p.Git("for-each-ref"), states.Writes()

		// Another run holds the native lock, and the working tree has an edit.
		states.Lock("app", "theirs", "another run")
		p.Replace("units.yaml", "size: 1", "size: 2")
		for command, want := range testenv.ByEffort(map[string]string{"state list": "terraform_data.server", "plan -no-color": "1 -> 2"}, map[string]string{
			"state list": "terraform_data.server", "plan -no-color": "1 -> 2", "state show terraform_data.server": "input", "state pull": "lineage",
			"show": "terraform_data", "output size": "1", "validate": "valid", "graph": "digraph", "providers": "builtin", "providers schema -json": "format_version",
		}) {
			if result := p.Run(strings.Fields("inspect -u app -- " + command)...).Want(0); !strings.Contains(result.Stdout, want) {
				t.Errorf("%s lacks %q: %s", command, want, result)
			}
		}
		if got := console(t, p, "terraform_data.server.output + var.size"); got != "3" {
			t.Errorf("the console gives %s", got)
		}
		p.Run("inspect", "-u", "app", "--", "plan", "-detailed-exitcode").Want(2)

		for _, command := range []string{"apply", "state rm terraform_data.server", "plan -lock=true", "-chdir=.. state list", "providers lock", "plan -var a=b -state-out x"} {
			p.Run(strings.Fields("inspect -o json -u app -- "+command)...).Want(125).Report().WantFinding("NYL-TOFU-NOT-READ-ONLY", "nyl exec")
		}
		p.Run("inspect", "-o", "json", "-u", "app", "--", "plan", "-out=units.yaml").Want(125).Report().WantFinding("NYL-TOFU-NOT-READ-ONLY", "would overwrite")
		if states.Writes() != writes || p.Git("for-each-ref") != refs {
			t.Errorf("the backend had %d writes or locks before and has %d now, or nyl's state has moved", writes, states.Writes())
		}
	})
}

func TestTheConsoleOpensAnEncryptedStateInAWorkspace(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := harness.NewProject(t)
	p.Setenv("TF_ENCRYPTION=" + strings.Replace(canaryEncryption, "plan {", "state {", 1))
	p.WriteModule("app", `resource "terraform_data" "server" { input = 7 }`)
	p.Write("units.yaml", harness.Manifest("OpenTofu", "app", "source: {path: app}", "workspace: blue",
		"backend: {workspace_dir: '{{ project.stateDir }}/app'}", "env: {passthrough: [TF_ENCRYPTION]}"))
	p.Commit("Declare")
	if got := console(t, p, "terraform.workspace"); got != `"blue"` {
		t.Errorf("before the first run, the console gives %s", got)
	}
	p.Run("reconcile").Want(0)
	if got := console(t, p, `"${terraform.workspace}-${terraform_data.server.output}"`); got != `"blue-7"` {
		t.Errorf("the console gives %s", got)
	}
}

func TestTheDebugLogIsPrivateAndWarnedOf(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.WriteModule("app", `resource "terraform_data" "server" {}`)
	p.Write("units.yaml", harness.OpenTofu.Unit("app"))
	p.Commit("Declare")
	for _, command := range []string{"plan --debug-log FILE", "inspect -u app --debug-log FILE -- plan"} {
		file := filepath.Join(testenv.TempDir(t), "debug.log")
		args := strings.Fields(strings.Replace(command, "FILE", file, 1))
		result := p.Run(args...).Want(0)
		log, _ := os.ReadFile(file)
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || !strings.Contains(string(log), "terraform_data.server") {
			t.Errorf("%s left no private log of the plan: %v", command, err)
		}
		if !strings.Contains(result.Stderr, "holds secrets in clear") || strings.Contains(result.Stderr, "[DEBUG]") {
			t.Errorf("want a warning, and no line of the log: %s", result)
		}
		if again := p.Run(args...); again.Status == 0 {
			t.Errorf("the log was overwritten: %s", again)
		}
	}
}
