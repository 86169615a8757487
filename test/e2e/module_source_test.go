package e2e

import (
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// A library's module has neither backend nor lock file, and knows nothing of the project that runs it.
func TestModuleSourceWithContextAndExtraFiles(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	library := testenv.NewRepo(t)
	library.Write("stacks/site/main.tf", `
		variable "name" {}
		module "label" { source = "../../modules/label" }
		resource "terraform_data" "a" {
		  provisioner "local-exec" {
		    when    = destroy
		    command = "cue count destroyed"
		  }
		}
		output "label" { value = "${module.label.text}-${var.name}-${local.team}" }`)
	library.Write("modules/label/main.tf", `output "text" { value = "v1" }`)
	first := library.Commit("Add site")
	library.Write("README", "About the stacks.")
	unrelated := library.Commit("Add a README")
	library.Write("modules/label/main.tf", `output "text" { value = "v2" }`)
	second := library.Commit("Change the label")

	p := harness.NewProject(t)
	address := "{module: 'git::file://" + library.Dir + "//stacks/site?ref=" + first + "'}"
	p.Write("team.tf", `locals { team = "blue" }`)
	p.Write("site.tfvars", `name = "shop"`)
	p.Write("empty.lock.hcl", "")
	p.Write("site.yaml", `
apiVersion: gitops.nyl/v1
kind: ProviderConfig
metadata: {name: state}
spec: {type: local, config: {path: '{{ project.stateDir }}/{{ unit.name }}.tfstate'}}
`+harness.Manifest("OpenTofu", "site", "source: "+address, "context: {backend: state}", "varFiles: [site.tfvars]",
		"outputs: {label: {type: string}}", "extraFiles:", "- {source: team.tf, destination: team.tf}", "# more"))
	refusal := p.JSON(1, "validate")
	refusal.WantFinding("NYL-TOFU-LOCKFILE", "extraFiles")
	refusal.WantFinding("NYL-TOFU-MODULE-UNCOVERED", "'modules/label/**'")

	p.Replace("site.yaml", "# more", "- {source: empty.lock.hcl, destination: .terraform.lock.hcl}\n  files: ['stacks/site/**', 'modules/label/**']")
	p.Commit("Add site")
	p.JSON(0, "reconcile").WantExecuted("site")
	if label := p.Run("get", "output", "site/label").Want(0).Stdout; strings.TrimSpace(label) != "v1-shop-blue" {
		t.Errorf("the label is %q", label)
	}

	// The key is the long form's, and follows the files rather than the commit.
	p.Replace("site.yaml", address, "{repository: 'file://"+library.Dir+"', commit: '"+unrelated+"', path: stacks/site}")
	p.JSON(0, "status").WantStates("site=current")
	p.Replace("site.yaml", unrelated, second)
	p.JSON(0, "status").WantStates("site=due")
	p.Git("checkout", "site.yaml")
	p.Replace("team.tf", "blue", "green")
	p.JSON(0, "status").WantStates("site=due")
	p.Replace("site.yaml", first, "main")
	p.JSON(1, "validate").WantFinding("NYL-TOFU-SPEC", "pinned")

	p.Git("rm", "--force", "site.yaml", "team.tf", "site.tfvars", "empty.lock.hcl")
	p.Commit("Remove site")
	p.JSON(0, "reconcile", "--allow-teardown").WantStates("site=removed")
	if p.Runs("destroyed") != 1 {
		t.Errorf("the journal is %v", p.Journal())
	}
}
