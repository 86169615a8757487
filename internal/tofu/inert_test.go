package tofu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
)

func (w *workbench) storedState() string {
	w.Helper()
	content, err := os.ReadFile(w.stateFile())
	w.must(err)
	return string(content)
}

// edit replaces a part of main.tf.
func (w *workbench) edit(old, replacement string) {
	w.Helper()
	w.contains(w.files["main.tf"], old)
	w.files["main.tf"] = strings.Replace(w.files["main.tf"], old, replacement, 1)
}

// lockMainProviders writes the lock file for the providers of main.tf.
func (w *workbench) lockMainProviders() {
	w.Helper()
	folder := filepath.Join(w.checkOut().Source, "app")
	testenv.LockProviders(w, w.kind.Executable, folder)
	lock, err := os.ReadFile(filepath.Join(folder, ".terraform.lock.hcl"))
	w.must(err)
	w.files[".terraform.lock.hcl"] = string(lock)
}

// applyEmptyPlan runs a plan that must have no changes and must be applied, and returns the new state.
func (w *workbench) applyEmptyPlan(what string) string {
	w.Helper()
	plan, _ := w.succeed()
	equal(w, what+": empty", plan.Empty(), true)
	equal(w, what+": inert", plan.Inert, false)
	return w.storedState()
}

func TestAnEmptyPlanIsAppliedWhenTheStateWouldChange(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.files["main.tf"] = `
provider "terraform" { alias = "other" }
resource "terraform_data" "a" { input = { x = sensitive(1), y = sensitive(2), z = sensitive(3) } }
resource "terraform_data" "b" {
  # settings
}`
		w.succeed()
		before := w.storedState()

		w.edit("# settings", "depends_on = [terraform_data.a]\n# settings")
		w.request.Observe = true
		plan, _ := w.succeed()
		equal(w, "observe skips the plan and warns", plan.Inert && plan.Warnings.Has(CodeStateOutdated), true)
		equal(w, "state under observe", w.storedState(), before)
		w.request.Observe = false
		w.contains(w.applyEmptyPlan("depends_on"), `"dependencies"`)

		w.edit("# settings", "provider = terraform.other\n# settings")
		w.contains(w.applyEmptyPlan("provider"), `].other"`)

		w.edit("# settings", "lifecycle { create_before_destroy = true }")
		w.contains(w.applyEmptyPlan("create_before_destroy"), `"create_before_destroy"`)

		w.request.Observe = true
		plan, _ = w.succeed()
		equal(w, "no change", plan.Inert && len(plan.Warnings) == 0, true)
	})
}

func TestObjectsThatAreGoneLeaveTheState(t *testing.T) {
	testenv.Slow(t)
	withBothTools(t, func(w *workbench) {
		resource := func(name string) string {
			return `resource "local_file" "` + name + `" {
  filename = "` + filepath.Join(w.dir, name) + `"
  content  = "text"
}
`
		}
		w.files["main.tf"] = resource("first") + resource("second")
		w.lockMainProviders()
		w.succeed()

		w.must(os.Remove(filepath.Join(w.dir, "first")))
		w.edit(resource("first"), "")
		w.hides(w.applyEmptyPlan("gone and removed"), `"first"`)

		w.must(os.Remove(filepath.Join(w.dir, "second")))
		w.request.Operation = driver.OperationDestroy
		w.hides(w.applyEmptyPlan("gone before the teardown"), `"second"`)
	})
}

func TestAnOlderSchemaVersionInARemoteStateIsUpgraded(t *testing.T) {
	testenv.Slow(t)
	w, server := newWorkbench(t, config.OpenTofu), testenv.StartStateServer(t)
	w.files["backend.tf"] = strings.Replace(localBlock, "local", "http", 1)
	w.set("backend", server.Backend("app"))
	w.files["main.tf"] = `resource "random_string" "a" { length = 4 }`
	w.lockMainProviders()
	w.succeed()
	current := string(server.State("app"))
	older := strings.NewReplacer(`"schema_version":2`, `"schema_version":1`, `"schema_version": 2`, `"schema_version":1`).Replace(current)
	w.contains(older, `"schema_version":1`)
	server.SetState("app", []byte(older))

	plan, _ := w.succeed()
	equal(w, "an empty plan that is applied", plan.Empty() && !plan.Inert, true)
	w.hides(string(server.State("app")), `"schema_version":1`, `"schema_version": 1`)
}
