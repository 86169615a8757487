package e2e

import (
	"testing"

	"nyl/internal/testenv"
)

func TestALostSettingOrANewNameRunsNothingAgain(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, teamUnit("a", ""))
	tm.JSON(0, "reconcile").WantExecuted("a")

	tm.Write("nyl.toml", "")
	tm.push("Lose the state's setting")
	tm.runner().JSON(1, "reconcile").WantFinding("NYL-STATE-DIVERGED", "state.repository is not set")

	tm.Write("nyl.toml", "project.name = 'other'\nstate.repository = 'origin'\n")
	tm.push("Rename the project")
	runner := tm.runner()
	runner.JSON(1, "state", "init").WantFinding("NYL-STATE-FOREIGN", `recorded as "main"`)
	runner.JSON(1, "reconcile").WantFinding("NYL-STATE-FOREIGN", "restore project.name")
	tm.wantJournal(t, "a")
}

func TestAHostThatDemandsAKnownAuthor(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, teamUnit("a", ""))
	tm.server.PreReceive(`while read -r old new ref; do
	if git log -1 --format=%ae "$new" 2>/dev/null | grep -qv @example.com; then
		echo "the author is not a member" >&2
		exit 1
	fi
done
`)
	tm.JSON(1, "reconcile").WantFinding("NYL-STATE-WRITE", `the host says: "the author is not a member"`, "[state]")

	tm.Write("nyl.toml", "[state]\nrepository = 'origin'\nauthor = 'deploy@example.com'\n")
	tm.JSON(1, "validate").WantFinding("NYL-CONFIG-INVALID", "state.author")
	tm.Replace("nyl.toml", "deploy@example.com", "Deploy Bot <deploy@example.com>")
	tm.Commit("Name the state's author")
	tm.JSON(0, "reconcile").WantExecuted("a")
}
