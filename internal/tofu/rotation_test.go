package tofu

import "testing"

func TestARotatedSecretStaysHiddenThoughNothingMarksIt(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.files["main.tf"] = `
variable "pw" {}
variable "size" {}
resource "terraform_data" "a" { input = { pw = var.pw, size = var.size, set = toset([var.pw, "middle"]) } }
resource "terraform_data" "json" { input = jsonencode({ word = "json-${var.pw}" }) }
output "url" { value = "db://${var.pw}@host" }`
		w.giveSecret("TF_VAR_pw", "first-canary")
		w.set("variables", `{"size": "smallest"}`)
		w.succeed()

		w.giveSecret("TF_VAR_pw", "second-canary")
		w.set("variables", `{"size": "largest"}`)
		plan, _ := w.succeed()
		w.contains(plan.Text, `"smallest" -> "largest"`, `"***" -> "***"`)
		w.hides(plan.Text, "canary")
	})
}
