package tofu

import (
	"slices"
	"strings"
	"testing"

	"nyl/internal/driver"
)

func TestTheHarmlessPartsOfAJSONSecretStayReadable(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		const source = `
locals { engine = "ENGINE" }
variable "user" { sensitive = true }
resource "terraform_data" "secret" {
  input = sensitive(jsonencode({ username = "orders", engine = local.engine, password = "first-canary", word = lower("SECOND-CANARY") }))
}
resource "terraform_data" "orders" { input = { engine = local.engine, table = "orders" } }
resource "terraform_data" "billing" { for_each = toset(["billing"]) }`
		w.set("variables", `{"user": "billing"}`)
		w.files["main.tf"] = strings.Replace(source, "ENGINE", "postgres", 1)
		plan, _ := w.succeed()
		equal(w, "changes", actions(plan), `create terraform_data.billing["***"], create terraform_data.orders, create terraform_data.secret`)
		w.contains(plan.Text, `# terraform_data.billing["***"] will`, `resource "terraform_data" "billing"`)

		w.files["main.tf"], w.request.Preview = strings.Replace(source, "ENGINE", "mariadb", 1), true
		plan, _ = w.succeed()
		w.contains(plan.Text, "# terraform_data.orders will", `"postgres" -> "mariadb"`, `username = "orders"`, `password = "***"`, `word     = "***"`)
		w.contains(w.log.text.String(), `terraform_data.billing["***"]: Refreshing`)
		w.hides(plan.Text, "canary")
	})
}

func TestWhichPartsOfAJSONSecretAreHarmless(t *testing.T) {
	plain := plainParts{
		source:  `engine = "mariadb", port = 3306, account = 123456789, password = "hunter22", resource "t" "orders_db"`,
		updates: map[string][]string{"postgres": {"mariadb"}, "was-elsewhere": {"mariadb"}, "was-password": {"hunter22"}},
	}
	got := plain.secretAmong([]part{
		{"engine", "mariadb"}, {"engine", "postgres"}, {"port", "3306"}, {"username", "orders"},
		{"pin", "3456"}, {"word", "was-elsewhere"}, {"password", "hunter22"}, {"password", "was-password"},
	})
	if slices.Sort(got); !slices.Equal(got, []string{"3456", "hunter22", "was-elsewhere", "was-password"}) {
		t.Errorf("the secret ones are %q", got)
	}
}

func TestAMarkedValueIsRecordedOnlyWhereItIsReleased(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.files["main.tf"] = `
variable "pw" { sensitive = true }
resource "terraform_data" "vpc" {}
resource "terraform_data" "parameter" { input = sensitive(terraform_data.vpc.id) }
output "id" { value = terraform_data.vpc.id }
output "lifted" { value = nonsensitive(terraform_data.parameter.input) }
output "mixed" { value = { lifted = nonsensitive(terraform_data.parameter.input), copy = terraform_data.parameter.output } }
output "env" { value = nonsensitive(urlencode(var.pw)) }
output "marked" {
  value     = terraform_data.vpc.id
  sensitive = true
}`
		w.giveSecret("TF_VAR_pw", "env/canary")
		w.declare(`{"id": {"type": "string"}, "lifted": {"type": "string"}}`)
		failed := w.fail(driver.CodeOutputSensitive)
		w.contains(failed.text, `"id" will hold`, "terraform_data.parameter.input", "outputs.id.public: true")
		w.hides(failed.text, `"lifted"`, "Creating...")

		w.declare(`{"id": {"type": "string", "public": true}, "lifted": {"type": "string"}}`)
		_, outcome := w.succeed()
		equal(w, "the id's length", len(outcome.Outputs["id"].Text()), len("00000000-0000-0000-0000-000000000000"))
		equal(w, "lifted", outcome.Outputs["lifted"].Text(), outcome.Outputs["id"].Text())

		w.declare(`{"lifted": {"type": "string"}, "mixed": {"type": "object"},
			"env": {"type": "string", "public": true}, "marked": {"type": "string", "public": true}}`)
		failed = w.fail(driver.CodeOutputSensitive)
		w.contains(failed.text, `"mixed" holds a value of the sensitive attribute terraform_data.parameter.input`, `"env" holds`, `marks output "marked"`)
		w.hides(failed.text, `"lifted" holds`, "canary", "outputs.env.public")
	})
}
