package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestAPinnedSourceMovesOnlyWithItsLock(t *testing.T) {
	t.Parallel()
	modules := newTeamWithoutState(t)
	modules.WriteModule("modules/db", `resource "terraform_data" "a" {}`)
	first := modules.push("Release 1")

	manifest := func(commit string) string {
		return fmt.Sprintf(`# The database.
apiVersion: units.gitops.nyl/v1
kind:   OpenTofu
metadata: {name: db}

spec:
    source:
        repository: %s
        revision: main   # moves
        commit: "%s"   # does not
        path: modules/db
    backend: {path: '{{ project.stateDir }}/db.tfstate'}
`, modules.server.URL, commit)
	}
	tm := newTeam(t, manifest(first))
	modules.WriteModule("modules/db", `resource "terraform_data" "b" {
		provisioner "local-exec" {
			when    = destroy
			command = "cue count undo-b"
		}
	}`)
	second := modules.push("Release 2")
	if plan := tm.JSON(0, "plan").Units["db"]; len(plan.Resources) != 1 || plan.Resources[0].Address != "terraform_data.a" {
		t.Fatalf("the pinned commit was not the one planned: %+v", plan)
	}

	teamWantText(t, tm.Run("update", "source-locks").Want(0).Stdout, second)
	if got := tm.Read("units.yaml"); got != manifest(second) {
		t.Fatalf("more than the commit was rewritten:\n%s", got)
	}
	tm.push("Update the locks")
	tm.runner().JSON(0, "reconcile").WantExecuted("db")
	tm.JSON(0, "status").WantStates("db=current")

	modules.server.GoAway()
	tm.JSON(0, "status").WantStates("db=current")
	tm.JSON(1, "update", "source-locks").WantFinding("NYL-SOURCE-FETCH", modules.server.URL)
	tm.Git("rm", "--quiet", "units.yaml")
	tm.push("Remove db")
	tm.runner().JSON(0, "reconcile", "--allow-teardown").WantStates("db=removed")
	tm.wantJournal(t, "undo-b")
}

func TestAnAddressIsNeverAnOptionOrACredential(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	server := testenv.StartGitServer(t)
	withPassword := strings.Replace(server.URL, "://", "://writer:"+testenv.GitPassword+"@", 1)
	const option = "--upload-pack=cue count option"
	refused := func(code string, args ...string) {
		t.Helper()
		report := p.JSON(1, args...)
		report.WantFinding(code)
		if strings.Contains(report.Result.String(), testenv.GitPassword) || len(p.Journal()) > 0 {
			t.Fatalf("the password was shown, or one of %v ran:\n%s", p.Journal(), report.Result)
		}
	}
	for _, c := range []struct{ repository, revision, code string }{
		{option, "main", "NYL-GIT-URL"},
		{"ext::cue count helper", "main", "NYL-GIT-URL"},
		{withPassword, "main", "NYL-TOFU-CREDENTIAL"},
		{server.URL, option, "NYL-GIT-REVISION"},
	} {
		p.Write("units.yaml", harness.Manifest("OpenTofu", "db",
			fmt.Sprintf("source: {repository: %q, revision: %q, commit: %s, path: db}", c.repository, c.revision, strings.Repeat("a", 40))))
		refused(c.code, "plan")
		refused(strings.Replace(c.code, "TOFU-CREDENTIAL", "GIT-URL", 1), "update", "source-locks")
	}
	p.Write("units.yaml", "")
	for _, repository := range []string{option, withPassword} {
		p.Write("nyl.toml", fmt.Sprintf("[state]\nrepository = %q\n", repository))
		refused("NYL-GIT-URL", "state", "init")
	}
}
