package e2e

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

var followEveryStop = cmp.Or(os.Getenv("NYL_TEST_FOLLOW"), testenv.ByEffort("0", "1")) != "0"

// scriptStops follows the next commands of the stops that one script meets.
type scriptStops struct {
	t *testing.T
	// followAll says to follow every stop, and not only those that the script names.
	followAll bool
	// folders holds everything that nyl can change in a script.
	folders []string
	// command is the arguments of the last run of nyl.
	command     []string
	needsRepair bool
}

// ran takes note of a run of nyl. With followAll, if it left units waiting,
// their next commands are followed on a copy of the script's folders.
func (s *scriptStops) ran(ts *testscript.TestScript, args []string, status int) {
	excused := s.needsRepair
	s.command, s.needsRepair = args, false
	if excused || status != 2 || !s.followAll {
		return
	}
	report, err := harness.ParseReport(ts.ReadFile("stdout"))
	if err != nil || report.NeedsRepair() || len(report.Stopped()) == 0 {
		return
	}
	// A blocked unit moves when its producer does, so a unit with a stop of its own goes first.
	stopped := report.Stopped()
	unit := stopped[max(0, slices.IndexFunc(stopped, func(name string) bool { return report.Units[name].State != "blocked" }))]
	follower := s.follower(ts, harness.ByReport)
	harness.OnCopies(s.t, s.folders, func() { _, err = follower.Follow(s.t, report, unit) })
	if err != nil && !errors.Is(err, harness.ErrNeedsRepair) {
		ts.Fatalf("%v\nif only a person can end this stop, write needsrepair on the line before", err)
	}
}

// follow is the command of that name.
func (s *scriptStops) follow(ts *testscript.TestScript, args []string) {
	route := harness.ByUnit
	if len(args) == 2 {
		if route = harness.ByReport; args[0] != "-report" {
			ts.Fatalf("usage: follow [-report] UNIT")
		}
	}
	report := lastReport(ts)
	commands, err := s.follower(ts, route).Follow(s.t, report, args[len(args)-1])
	ts.Logf("%s", strings.Join(commands, "\n"))
	ts.Check(err)
}

// follower stands where the script does. testscript tells its variables only to the programs that it runs.
func (s *scriptStops) follower(ts *testscript.TestScript, route harness.Route) harness.Follower {
	stdout, stderr := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	ts.Check(ts.Exec("env", "-0"))
	environ := strings.Split(ts.ReadFile("stdout"), "\x00")
	// What a command writes to these becomes the script's last output again.
	_, errOut := ts.Stdout().Write([]byte(stdout))
	_, errErr := ts.Stderr().Write([]byte(stderr))
	ts.Check(errors.Join(errOut, errErr))
	return harness.Follower{Dir: ts.MkAbs("."), Environ: slices.Clip(environ[:len(environ)-1]), Route: route, Command: s.command}
}
