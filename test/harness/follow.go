package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/secret"
)

// Route says whose next command to follow where a report and its unit both have one.
type Route string

// The routes.
const (
	ByUnit   Route = "unit"
	ByReport Route = "report"
)

// ErrNeedsRepair says that the printed commands led to a stop that only a person can end.
var ErrNeedsRepair = errors.New("the stop needs human repair")

// repairCodes are the findings that last until someone edits the project or mends what it manages.
var repairCodes = []string{"NYL-CHECK-FAILED", "NYL-POLICY-DENIED", "NYL-TEARDOWN-CONSUMERS", "NYL-SCOPE-CONFLICT", "NYL-PROMOTION-PENDING"}

// longestRoute ends a route whose commands differ each time, as approvals of a plan that never repeats do.
const longestRoute = 8

// Follower is a user who pastes each next command into a shell, and does nothing else.
type Follower struct {
	Dir     string
	Environ []string
	Route   Route
	// Command is the arguments with which nyl stopped. They are given again after a
	// step that leaves nothing to follow, such as a run in another environment.
	Command []string
}

// Settled reports whether nothing more is to be done for the unit.
func (u Unit) Settled() bool {
	return slices.Contains([]string{"current", "removed", "retained"}, u.State)
}

// NeedsRepair reports whether a unit of the report has a stop that may outlast its next command.
func (r Report) NeedsRepair() bool {
	for _, u := range r.Units {
		if u.State == "failed" || u.State == "uncertain" || u.State == "running" {
			return true
		}
	}
	return slices.ContainsFunc(repairCodes, func(code string) bool {
		_, err := r.Find(code)
		return err == nil
	})
}

// Follow follows the next commands from a report until the unit is settled, and returns the
// commands. It fails if a stop names no command, if nyl refuses one, or if a stop comes back.
func (f Follower) Follow(t testing.TB, report Report, unit string) (commands []string, err error) {
	t.Helper()
	if u, reported := report.Units[unit]; !reported || u.Settled() {
		return nil, fmt.Errorf("%s has not stopped", unit)
	}
	environment, again := report.Environment, secret.ShellWords(append([]string{"nyl"}, f.Command...)...)
	var met []string
	var transcript strings.Builder
	giveUp := func(format string, args ...any) ([]string, error) {
		err := fmt.Errorf(format, args...)
		if report.NeedsRepair() {
			err = errors.Join(ErrNeedsRepair, err)
		}
		return commands, fmt.Errorf("following %s from `%s`: %w\n%s", unit, again, err, &transcript)
	}

	for command := again; ; {
		// A unit that the first command no longer reports has been renamed or forgotten.
		u, reported := report.Units[unit]
		reported = reported && report.Environment == environment
		if reported && u.Settled() || !reported && command == again {
			return commands, nil
		}
		next := f.choose(report, unit, reported)
		if next == "" && command == again {
			return giveUp("it is %s, and no command is named", u.State)
		}
		if command = next; next == "" {
			command = again
		} else if stop := u.State + ", with the next command " + next; slices.Contains(met, stop) {
			return giveUp("the stop came back: %s", stop)
		} else if met = append(met, stop); len(met) > longestRoute {
			return giveUp("it has not settled after %d commands", longestRoute)
		}
		commands = append(commands, command)
		if report, err = f.paste(t, command, &transcript); err != nil {
			return giveUp("%w", err)
		}
	}
}

// choose returns the command that a report gives for the unit or, if it is about others, for those.
func (f Follower) choose(report Report, unit string, reported bool) string {
	if !reported {
		if stopped := report.Stopped(); report.Next == "" && len(stopped) > 0 && report.ExitCode != 0 {
			return report.Units[stopped[0]].Next
		}
		return report.Next
	}
	if own := report.Units[unit].Next; report.Next == "" || f.Route == ByUnit && own != "" {
		return own
	}
	return report.Next
}

// reportingShell makes nyl write its report to a file, so that a command is run just as it was printed.
// exec and state rescue have no report: their standard output is the tool's, or a state.
const reportingShell = `nyl() {
	case " $* " in
	*" exec "* | *" state rescue "*) command nyl "$@" ;;
	*) command nyl -o json "$@" >"$FOLLOWED_REPORT" ;;
	esac
}
`

// paste runs a command in a shell, and returns the last report that it gave, if any.
func (f Follower) paste(t testing.TB, command string, transcript *strings.Builder) (Report, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	file, output := filepath.Join(t.TempDir(), "report.json"), outputFile(t)
	must(t, os.WriteFile(file, nil, 0o600))
	shell := exec.CommandContext(ctx, "sh", "-ec", reportingShell+command)
	shell.Dir, shell.Env = f.Dir, append(slices.Clone(f.Environ), "FOLLOWED_REPORT="+file)
	shell.Stdout, shell.Stderr = output, output
	err := shell.Run()
	printed := readFile(t, file)
	fmt.Fprintf(transcript, "$ %s\n%s%s", command, readFile(t, output.Name()), printed)
	if printed == "" {
		return Report{}, err
	}
	report, unreadable := ParseReport(printed)
	if unreadable != nil {
		return Report{}, unreadable
	}
	if report.ExitCode == 1 || report.ExitCode != shell.ProcessState.ExitCode() {
		return Report{}, fmt.Errorf("`%s` does not work: %w", command, err)
	}
	return report, nil
}

// Follow ends the test unless the next commands settle a unit that a report shows stopped. It returns those commands.
func (p *Project) Follow(report Report, unit string, route Route) []string {
	p.t.Helper()
	commands, err := Follower{Dir: p.Dir, Environ: p.environ, Route: route, Command: report.Result.args}.Follow(p.t, report, unit)
	if err != nil {
		p.t.Fatalf("%v\nit began with %s", err, report.Result)
	}
	return commands
}
