package tofu

import (
	"testing"

	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

func TestAnActionIsAChange(t *testing.T) {
	w := newWorkbenchWith(t, config.Terraform, "newest")
	w.files["main.tf"] = `
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
variable "argument" {}
action "local_command" "notify" {
  config {
    command   = "echo"
    arguments = [var.argument, sensitive("action-${"canary"}")]
  }
}
resource "terraform_data" "a" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.local_command.notify]
    }
  }
}`
	w.lockMainProviders()
	w.set("variables", `{"argument": "hello"}`)
	plan, _ := w.succeed()
	equal(w, "changes", actions(plan), "invoke action.local_command.notify, create terraform_data.a")
	equal(w, "trigger", plan.Changes[0].Trigger, "after_create of terraform_data.a")
	equal(w, "configuration", plan.Changes[0].Config.String(), `{"arguments":["hello","(sensitive value)"],"command":"echo"}`)
	w.contains(w.log.text.String(), "hello ***")
	w.hides(plan.Text+plan.Changes[0].Detail.After.String(), "action-canary")
}

func TestExecSuppliesAConstVariable(t *testing.T) {
	w := newWorkbenchWith(t, config.Terraform, "newest")
	w.files["child/main.tf"] = `resource "terraform_data" "a" {}`
	w.files["terraform.tfvars"] = `child = "./one that the unit overrides"`
	w.files["main.tf"] = `
variable "child" {
  type  = string
  const = true
}
module "child" { source = var.child }`
	w.set("variables", `{"child": "./child"}`)
	w.succeed()
	w.contains(w.exec(driver.Invocation{Args: []string{"state", "show", "module.child.terraform_data.a"}}), `resource "terraform_data" "a"`)
}
