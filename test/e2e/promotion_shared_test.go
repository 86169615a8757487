package e2e

import (
	"fmt"
	"testing"

	"nyl/internal/testenv"
)

// newTeamAroundGlobal has a shared zone that the apps of staging and production read, and further units.
func newTeamAroundGlobal(t *testing.T, more ...string) team {
	t.Helper()
	return newTeam(t, append(more, groupEnvironment("global", "shared"), groupEnvironment("staging", "apps"),
		teamEnvironment("production", "unitSelector: {matchLabels: {group: apps}}, promotion: {from: staging}"),
		inGroup("shared", forwarding("zone", "zone-1")), inGroup("apps", forwarding("app", "[app-1, "+valueOf("global", "zone")+"]")))...)
}

func forwarding(name, value string) string {
	return teamUnit(name, "forward", "values: {v: "+value+"}", "outputs: {v: {type: any}}")
}

func valueOf(environment, name string) string {
	return fmt.Sprintf("{fromUnit: {environment: %s, unit: %s, output: v}}", environment, name)
}

func TestPromoteDoesNotAskASharedEnvironmentToGoBack(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	tm := newTeamAroundGlobal(t)
	first := tm.Git("rev-parse", "HEAD")
	tm.JSON(0, "reconcile", "--all-environments")
	tm.Replace("units.yaml", "app-1", "app-2")
	tm.push("Change the app")
	tm.JSON(0, "reconcile", "-e", "staging")
	tm.Replace("units.yaml", "zone-1", "zone-2")
	tm.push("Change the zone")
	tm.JSON(0, "reconcile", "-e", "global")

	deployed := func() string {
		return tm.Run("get", "output", "app/v", "--allow-stale", "-e", "production").Want(0).Stdout
	}
	tm.runner().JSON(0, "promote", "-e", "production").WantExecuted("app")
	teamWantText(t, deployed(), "app-2", "zone-2")
	tm.runner().JSON(0, "promote", "-e", "production", "--source", first, "--allow-rollback").WantExecuted("app")
	teamWantText(t, deployed(), "app-1", "zone-2")
}

func TestASharedEnvironmentHandsOnNothingThatIsNotProven(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	tm := newTeamAroundGlobal(t, inGroup("apps", forwarding("image", "image-1")), inGroup("shared", forwarding("mirror", valueOf("staging", "image"))),
		inGroup("apps", forwarding("deployment", valueOf("global", "mirror"))))
	tm.JSON(0, "reconcile", "--environments", "global,staging")
	tm.Replace("units.yaml", "image-1", "image-2")
	tm.push("Change the image")
	tm.JSON(0, "reconcile", "--environments", "global,staging", "-u", "image", "-u", "mirror")
	tm.runner().JSON(2, "promote", "-e", "production").WantStates("deployment=blocked").WantExecuted("app", "image")
}

func TestOneCommandPromotesThroughAnEnvironmentOnBothSides(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	tm := newTeamAroundGlobal(t, inGroup("shared", forwarding("records", valueOf("production", "app"))))
	tm.runner().JSON(0, "reconcile", "--all-environments").WantExecuted("global/zone", "staging/app", "production/app", "global/records")
	tm.runner().JSON(0, "reconcile", "--all-environments", "--refresh", "-u", "zone", "-u", "app", "-u", "records")
	tm.wantJournal(t, "zone app app records zone app app records")
}
