package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// reviewFile plans, and returns the file that approves that plan.
func reviewFile(t *testing.T, p *harness.Project) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "review.json")
	if err := os.WriteFile(file, []byte(p.JSON(0, "plan").Result.Stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAReviewFromBeforeARescueCreatesNothingAgain(t *testing.T) {
	t.Parallel()
	p, backend := refusingProject(t, harness.OpenTofu, countedResource)
	review := reviewFile(t, p)
	p.JSON(3, "reconcile", "--approve-plan", review).WantStates("db=held")
	backend.RejectWrites(false)
	p.JSON(0, "resume", "-u", "db")
	p.JSON(2, "reconcile", "--approve-plan", review).WantExecuted().WantFinding("NYL-APPROVAL-MISMATCH")
	wantRunCounts(t, p, map[string]int{"create": 1})
}

// The second unit plans on the empty state, and the first fills it before that plan is applied.
func TestAFailedAttemptDoesNotMakeAnothersStateItsOwn(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	backend := testenv.StartStateServer(t)
	p.Setenv("TF_HTTP_ADDRESS=" + backend.Address("one"))
	for name, check := range map[string]string{"first": "wait, second-planned", "second": "raise, second-planned, wait, first-applied"} {
		p.WriteModule(name, `resource "terraform_data" "`+name+`" {}`)
		p.Write(name+"/backend.tf", "terraform {\n  backend \"http\" {}\n}\n")
		p.Write(name+".yaml", harness.Manifest("OpenTofu", name, "source: {path: "+name+"}", "backendId: "+name,
			"env: {passthrough: [TF_HTTP_ADDRESS]}", "checks: [{name: order, command: [cue, "+check+"]}]"))
	}
	p.Write("after.yaml", shellUnit("after", "cue raise first-applied", "dependsOn: [first]"))
	p.Commit("Add the units")
	p.JSON(3, "reconcile").WantStates("first=current", "second=failed")
	p.JSON(2, "reconcile").WantStates("second=awaiting-approval").WantExecuted()
}

func TestAReviewFileFinishesAPartialTeardown(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.WriteModule("db", `
resource "terraform_data" "last" {
  provisioner "local-exec" {
    when    = destroy
    command = "cue fail-if broken"
  }
}
resource "terraform_data" "first" { depends_on = [terraform_data.last] }`)
	p.Write("db.yaml", harness.OpenTofu.Unit("db"))
	p.Commit("Add db")
	p.JSON(0, "reconcile")
	p.Git("rm", "--quiet", "db.yaml")
	p.Commit("Remove db")
	teardown := []string{"reconcile", "--allow-teardown", "--approve-plan", reviewFile(t, p)}
	p.Raise("broken")
	p.JSON(3, teardown...)
	p.Lower("broken")
	p.JSON(0, teardown...).WantStates("db=removed")
}
