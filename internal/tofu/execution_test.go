package tofu

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
)

func TestLifeOfAUnit(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.files["terraform.tfvars"] = `n = 1`
		w.files["main.tf"] = `
variable "n" { type = number }
resource "terraform_data" "a" { input = var.n }
variable "token" {
  ephemeral = true
  default   = "the default"
}
resource "terraform_data" "b" {
  provisioner "local-exec" { command = "test '${var.token}' = 'for this run'" }
}
output "n" { value = var.n }
output "partly" { value = { n = var.n, id = terraform_data.a.id } }
output "nothing" { value = null }
output "undeclared" { value = "not-for-the-record" }`
		w.set("variables", `{"n": 9007199254740993, "token": "for this run"}`)
		w.declare(`{"n": {"type": "integer"}, "partly": {"type": "object"}, "nothing": {"type": "string", "nullable": true}}`)

		plan, first := w.succeed()
		equal(w, "changes", actions(plan), "create terraform_data.a, create terraform_data.b")
		equal(w, "state before", *plan.State, driver.NativeState{})
		equal(w, "known", digest.Object(plan.Known.Outputs).String(), `{"n":9007199254740993,"nothing":null}`)
		equal(w, "recorded", first.Outputs["partly"].Field("n").Text(), "9007199254740993")
		equal(w, "resources", first.State.Resources, 2)
		equal(w, "progress", w.progress[len(w.progress)-1], driver.Progress{Step: "apply", Done: 2, Total: 2})
		w.contains(plan.Text, "terraform_data.a will be created")
		w.contains(w.log.text.String(), "terraform_data.a: Creation complete", "Apply complete!", "n = 9007199254740993")
		w.hides(plan.Text, "[id=", "for this run", "Saved the plan", "format_version", "\nundeclared =")

		plan, second := w.succeed()
		equal(w, "inert", plan.Inert, true)
		equal(w, "outputs", digest.Object(second.Outputs).String(), digest.Object(first.Outputs).String())
		equal(w, "lineage", second.State.Lineage, first.State.Lineage)
		equal(w, "serial", second.State.Serial, first.State.Serial)

		w.request.Operation = driver.OperationDestroy
		plan, last := w.succeed()
		equal(w, "changes", actions(plan), "delete terraform_data.a, delete terraform_data.b")
		equal(w, "emptied", last.State.Empty() && last.State.Exists(), true)
	})
}

func TestSecretsStayHiddenThroughARotation(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.files["main.tf"] = `
variable "password" { sensitive = true }
variable "port" {
  type    = number
  default = 1
}
resource "terraform_data" "a" { input = var.password }
resource "terraform_data" "late" { input = sensitive(terraform_data.a.id) }
output "leak" { value = terraform_data.late.output }`
		w.set("variables", `{"password": "first-canary"}`)
		w.declare(`{"leak": {"type": "string"}}`)
		failed := w.fail(driver.CodeOutputSensitive)
		equal(w, "resources that the failure still reports", failed.outcome.State.Resources, 2)
		content, _ := os.ReadFile(w.stateFile())
		state, _ := digest.Parse(content)
		w.hides(failed.text, "first-canary", state.Field("outputs").Field("leak").Field("value").Text())

		w.request.Preview, w.request.Outputs = true, nil
		w.set("variables", `{"password": "second-canary"}`)
		plan, _ := w.succeed()
		w.contains(plan.Text, "terraform_data.a will be updated")
		w.hides(plan.Text, "canary")

		w.files["one-line.tfvars.json"] = `{"password": "abc", "port": "eighty"}`
		w.set("varFiles", `["app/one-line.tfvars.json"]`)
		failed = w.fail(CodeFailed)
		w.contains(failed.text, "port")
		w.hides(failed.text, "canary", `"abc"`, w.dir)
	})
}

func TestDeposedObjectsAreChangesOfTheirOwn(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		const module = `
resource "terraform_data" "a" {
  triggers_replace = VERSION
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "test VERSION != 2" }
}`
		w.files["main.tf"] = strings.ReplaceAll(module, "VERSION", "1")
		w.succeed()
		w.files["main.tf"] = strings.ReplaceAll(module, "VERSION", "2")
		equal(w, "objects after the failed replacement", w.fail(CodeFailed).outcome.State.Resources, 2)

		w.files["main.tf"] = strings.ReplaceAll(module, "VERSION", "3")
		plan, outcome := w.succeed()
		equal(w, "changes", actions(plan), "replace terraform_data.a, delete terraform_data.a")
		equal(w, "only the deletion is of a deposed object", plan.Changes[0].Deposed == "" && plan.Changes[1].Deposed != "", true)
		equal(w, "objects", outcome.State.Resources, 1)
		// When two objects of one address are destroyed at once, the tool may announce the end of only one.
		last := w.progress[len(w.progress)-1]
		equal(w, "addresses to change", last.Total, 1)
		equal(w, "progress stays within them", last.Done <= last.Total, true)
	})
}

func TestAPlanThatHoldsTheCheckoutsPathWarns(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	w.request.Preview = true
	for input, warns := range map[string]bool{"path.module": false, "abspath(path.module)": true} {
		w.files["main.tf"] = `resource "terraform_data" "a" { input = ` + input + ` }`
		plan, _ := w.succeed()
		equal(w, input, plan.Warnings.Has(CodeCheckoutPath), warns)
	}
}

func TestAMarkCanBeLifted(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		const module = `
variable "v" { sensitive = MARK }
resource "terraform_data" "a" { triggers_replace = var.v }
output "o" {
  value     = var.v
  sensitive = MARK
}`
		w.files["main.tf"] = strings.ReplaceAll(module, "MARK", "true")
		w.set("variables", `{"v": "soon-public"}`)
		w.declare(`{"o": {"type": "string", "sensitive": true}}`)
		_, outcome := w.succeed()
		equal(w, "recorded outputs", len(outcome.Outputs), 0)

		w.files["main.tf"] = strings.ReplaceAll(module, "MARK", "false")
		w.declare(`{"o": {"type": "string"}}`)
		plan, outcome := w.succeed()
		equal(w, "output changes", len(plan.OutputChanges), 1)
		equal(w, "recorded", outcome.Outputs["o"].Text(), "soon-public")
	})
}

func TestLockedAndUnsavedStates(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		server := testenv.StartStateServer(w)
		w.files["backend.tf"] = strings.Replace(localBlock, "local", "http", 1)
		w.files["main.tf"] = `resource "terraform_data" "a" {}`
		w.set("backend", strings.Replace(server.Backend("app"), "{", `{"retry_max": 0, `, 1))

		server.Lock("app", "lock-17", "ada@build")
		failed := w.fail(CodeStateLocked)
		equal(w, "non-retryable", failed.how.NonRetryable, true)
		w.contains(failed.text, "nyl exec -u app -e prod --reason … -- force-unlock lock-17")
		server.Unlock("app")

		server.RejectWrites(true)
		w.fail(CodeStateUnsaved)
		rescued, err := os.Stat(w.request.Folders.RescueFile)
		w.must(err)
		equal(w, "mode", rescued.Mode(), 0o600)

		server.RejectWrites(false)
		w.exec(driver.Invocation{Args: []string{"state", "push", "attempt/rescued"}, Dir: w.dir})
		server.Lock("app", "lock-18", "ada@build")
		w.request.Preview = true
		plan, _ := w.succeed()
		equal(w, "changes after the push", actions(plan), "")
	})
}

func TestAPreviewCreatesNoWorkspace(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		spaces := filepath.Join(w.dir, "spaces")
		w.files["main.tf"] = `output "name" { value = terraform.workspace }`
		w.set("backend", `{"workspace_dir": `+quoted(spaces)+`}`)
		w.set("workspace", `"blue"`)
		w.declare(`{"name": {"type": "string"}}`)
		w.request.Preview = true
		preview, _ := w.succeed()
		equal(w, "the workspaces' folder exists", exists(spaces), false)

		w.request.Preview = false
		plan, outcome := w.succeed()
		equal(w, "digest", plan.OutputChanges["name"], preview.OutputChanges["name"])
		equal(w, "workspace", outcome.Outputs["name"].Text(), "blue")
		equal(w, "the state exists", exists(filepath.Join(spaces, "blue", "terraform.tfstate")), true)
	})
}

func TestAnInterruptedApplyReportsItsState(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	server := testenv.StartStateServer(t)
	w.files["backend.tf"] = strings.Replace(localBlock, "local", "http", 1)
	w.set("backend", server.Backend("app"))
	w.files["main.tf"] = `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo under way; exec sleep 600" }
}`
	execution, err := w.open()
	w.must(err)
	defer execution.Close()
	_, err = execution.Plan(t.Context())
	w.must(err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.log.onLine = func(line string) {
		if strings.HasSuffix(line, "): under way\n") {
			interrupt()
		}
	}
	outcome, err := execution.Apply(ctx)
	failure, ok := errors.AsType[*driver.Failure](err)
	equal(w, "a certain failure", ok && !failure.Uncertain, true)
	equal(w, "resources", outcome.State.Resources, 1)
	equal(w, "locked", server.Locked("app"), false)
}

func TestEncryptionAndEarlyEvaluation(t *testing.T) {
	t.Run("installed", func(t *testing.T) { encryptAndEvaluateEarly(newWorkbench(t, config.OpenTofu)) })
	t.Run("oldest", func(t *testing.T) { encryptAndEvaluateEarly(newWorkbenchWith(t, config.OpenTofu, "oldest")) })
}

func encryptAndEvaluateEarly(w *workbench) {
	w.files["terraform.tfvars"] = `key = "one that the unit overrides"`
	w.files["child/main.tf"] = `resource "terraform_data" "a" {}`
	w.files["main.tf"] = `
variable "key" {}
variable "child" {}
module "child" { source = var.child }
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.key
      iterations = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
    plan { method = method.aes_gcm.m }
  }
}`
	w.set("variables", `{"key": "a passphrase that is long enough", "child": "./child"}`)
	_, outcome := w.succeed()
	equal(w, "resources", outcome.State.Resources, 1)
	equal(w, "masked passphrase", w.log.masker.Mask("a passphrase that is long enough"), "***")
	content, _ := os.ReadFile(w.stateFile())
	w.contains(string(content), "encrypted_data")
	links, _ := filepath.Glob(filepath.Join(w.request.Folders.Source, "app", "*.auto.tfvars*"))
	equal(w, "links left in the checkout", len(links), 0)
}

func TestEncryptingARemoteState(t *testing.T) {
	testenv.Slow(t)
	w, server := newWorkbench(t, config.OpenTofu), testenv.StartStateServer(t)
	w.files["backend.tf"] = strings.Replace(localBlock, "local", "http", 1)
	w.files["main.tf"] = `resource "terraform_data" "a" {}`
	w.set("backend", server.Backend("app"))
	_, plain := w.succeed()

	const encryption = `
key_provider "pbkdf2" "k" {
  passphrase    = "a passphrase that is long enough"
  iterations    = 200000
  hash_function = "sha256"
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
method "unencrypted" "u" {}
state {
  method = method.aes_gcm.m
`
	t.Setenv(encryptionVariable, encryption+"}")
	w.contains(w.fail(CodeFailed).text, "not encrypted yet", "--rewrite-state")

	t.Setenv(encryptionVariable, encryption+"fallback { method = method.unencrypted.u }\n}")
	w.request.RewriteState = true
	_, rewritten := w.succeed()
	w.contains(string(server.State("app")), "encrypted_data")
	equal(w, "lineage", rewritten.State.Lineage, plain.State.Lineage)

	t.Setenv(encryptionVariable, "")
	w.contains(w.fail(CodeFailed).text, "admit TF_ENCRYPTION")
}

func TestMovingAStateToAnotherBackendAndTool(t *testing.T) {
	w := newWorkbench(t, config.Terraform)
	w.files["main.tf"] = `resource "terraform_data" "a" {}`
	w.succeed()

	server, recorded := testenv.StartStateServer(t), w.fields
	w.kind = kind{config.OpenTofu}
	w.files["backend.tf"] = strings.Replace(localBlock, "local", "http", 1)
	w.set("backend", server.Backend("app"))
	w.exec(driver.Invocation{
		Args: []string{"init", "-migrate-state", "-force-copy"}, RecordedFields: recorded, RecordedScope: driver.Scope{Type: "local"},
	})
	plan, _ := w.succeed()
	equal(w, "inert", plan.Inert, true)
}

func TestRefusals(t *testing.T) {
	t.Run("another version", func(t *testing.T) {
		w := newWorkbench(t, config.OpenTofu)
		w.set("version", `"0.0.1"`)
		w.fail(CodeVersionMismatch)
	})
	t.Run("no tool", func(t *testing.T) {
		w := newWorkbench(t, config.OpenTofu)
		t.Setenv("PATH", t.TempDir())
		w.fail(CodeToolMissing)
	})
	t.Run("encryption that Terraform ignores", func(t *testing.T) {
		w := newWorkbench(t, config.Terraform)
		t.Setenv(encryptionVariable, "state {}")
		w.fail(config.CodeEncryption)
	})
	t.Run("a state in the checkout", func(t *testing.T) {
		w := newWorkbench(t, config.OpenTofu)
		w.must(os.Symlink("checkout", filepath.Join(w.dir, "link")))
		w.set("backend", `{"path": `+quoted(filepath.Join(w.dir, "link", "new", "state"))+`}`)
		w.fail(config.CodeBackendUnsafe)
	})
	t.Run("a backend setting from a variable", func(t *testing.T) {
		w := newWorkbench(t, config.OpenTofu)
		w.files["backend.tf"] = "variable \"d\" {}\nterraform {\n backend \"local\" { workspace_dir = var.d }\n}"
		w.set("variables", `{"d": `+quoted(w.dir)+`}`)
		w.fail(config.CodeBackendUndeclared)
	})
	t.Run("outputs that break their declarations", func(t *testing.T) {
		w := newWorkbench(t, config.OpenTofu)
		w.files["main.tf"] = "output \"text\" { value = 1 }\noutput \"marked\" {\n value = 1\n sensitive = true\n}"
		w.declare(`{"text": {"type": "string"}, "marked": {"type": "integer"}, "txet": {"type": "string"}}`)
		failed := w.fail(driver.CodeOutputMissing)
		w.contains(failed.text, string(driver.CodeOutputType), string(driver.CodeOutputSensitive))
		equal(w, "a state exists", exists(w.stateFile()), false)
	})
	t.Run("an error in the module", func(t *testing.T) {
		w := newWorkbench(t, config.OpenTofu)
		w.files["main.tf"] = "\noutput \"o\" { value = var.nowhere }"
		failed := w.fail(CodeFailed)
		w.contains(failed.text, "app/main.tf:2: tofu plan failed")
	})
}

func TestAnApplyThatMeetsANetworkFailureIsNotRetried(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	runs := filepath.Join(w.dir, "runs")
	w.files["main.tf"] = `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo run >>'` + runs + `'; echo connection reset by peer; exit 1" }
}`
	equal(w, "init would take it for transient", transientFault().MatchString(w.fail(CodeFailed).text), true)
	content, err := os.ReadFile(runs)
	w.must(err)
	equal(w, "runs", string(content), "run\n")
}

func TestAKilledApplyIsUncertain(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	w.files["main.tf"] = `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "kill -KILL $PPID" }
}`
	failed := w.fail(CodeFailed)
	equal(w, "uncertain", failed.how.Uncertain, true)
}

func TestADamagedStateCanStillBeReached(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	server := testenv.StartStateServer(t)
	w.files["backend.tf"] = strings.Replace(localBlock, "local", "http", 1)
	w.set("backend", server.Backend("app"))
	server.SetState("app", []byte(`{"version": 4, "lin`))
	w.contains(w.exec(driver.Invocation{Args: []string{"workspace", "show"}}), "default")
	w.contains(w.log.text.String(), "init failed, but the backend is set up")
}
