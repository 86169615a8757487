package tofu

import (
	"testing"

	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

func TestASecretPartOfAJSONSecretIsRecordedOnlyWhereItIsReleased(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	w.files["main.tf"] = `
variable "login" { sensitive = true }
locals { engine = "postgres" }
resource "terraform_data" "a" { input = var.login }
output "dsn" { value = jsondecode(terraform_data.a.output).dsn }
output "engine" { value = jsondecode(terraform_data.a.output).engine }
output "lifted" { value = nonsensitive(jsondecode(var.login).dsn) }`
	w.set("variables", `{"login": `+quoted(`{"dsn": "Zq81-dsn-canary", "engine": "postgres"}`)+`}`)
	w.declare(`{"dsn": {"type": "string"}, "engine": {"type": "string"}}`)
	// The first run finds it in the state, and the second in the plan.
	for range 2 {
		failed := w.fail(driver.CodeOutputSensitive)
		w.contains(failed.text, `"dsn" holds a value of the sensitive attribute terraform_data.a.input`)
		w.hides(failed.text, "canary", `"engine" holds`)
	}

	w.declare(`{"dsn": {"type": "string", "public": true}, "engine": {"type": "string"}, "lifted": {"type": "string"}}`)
	_, outcome := w.succeed()
	for name, want := range map[string]string{"dsn": "Zq81-dsn-canary", "lifted": "Zq81-dsn-canary", "engine": "postgres"} {
		equal(w, name, outcome.Outputs[name].Text(), want)
	}
}
