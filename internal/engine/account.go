package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// Account returns what is to be told of a unit that stands as decided.
func (e *Environment) Account(name unit.Name, d lifecycle.Decision) report.Account {
	record := e.Ledger.Get(name)
	a := report.Account{Kind: e.Kind(name), Needs: e.Needs(name), Decision: d, Record: record}
	if e.Command.Options.Choice.Several() {
		a.Reads = e.Reads(name)
	}
	if u := e.Declared.Manifest(name); u != nil {
		a.About = u.About
	} else if record != nil {
		a.About = record.About
	}
	if d.State == lifecycle.StateHeld && lifecycle.AwaitsPush(record) {
		a.Decision.Findings = append(slices.Clip(d.Findings), e.RescueOf(record).Finding())
	}
	a.Next = e.next(name, d)
	if cause, ok := e.Survey.stoppedProducer(name, d); ok {
		a.Next = e.next(cause, e.Survey.standings[cause].Decision)
	}
	if record != nil && record.Sent != nil {
		a.StateLimit = e.Command.Engine.Drivers.StateLimit(record.Kind, record.Sent.Scope)
	}
	if e.AwaitsPublication(name, d.State) {
		return e.withPendingSecret(name, a)
	}
	return a
}

func (e *Environment) next(name unit.Name, d lifecycle.Decision) string {
	record := e.Ledger.Get(name)
	switch {
	case d.State == lifecycle.StateCurrent:
		return ""
	case d.State == lifecycle.StateHeld && lifecycle.AwaitsPush(record):
		return e.RescueOf(record).Push()
	}
	// A repair of drift is no reason to deploy uncommitted edits.
	source := e.Source.Flags(d.Remedy == lifecycle.RemedyNone)
	return e.Command.Commands().Next(report.Stop{
		ID: e.ID(name), Decision: d, Record: record, Awaited: e.Survey.awaited(name), Needed: e.Survey.needed[name], Source: source,
	}).String()
}

// Rescue says where a unit's rescued state is, and how it gets back into its backend.
type Rescue struct {
	Unit unit.Name
	// Where completes "the copy is …".
	Where  string
	push   []string
	resume report.Command
}

// RescueOf takes a record that has a Rescue.
func (e *Environment) RescueOf(r *receipt.Record) Rescue {
	rescue := Rescue{Unit: r.Name, resume: e.Line("resume").Unit(r.Name)}
	file := e.Attempts().Rescues.File(r.Rescue.Attempt)
	switch _, err := os.Stat(file); {
	case err == nil:
		rescue.Where = "at " + file
	case r.Rescue.Sealed:
		// Outside the worktree, so that no commit picks it up.
		file, rescue.Where = filepath.Join(e.Command.Project.Repo.CommonDir, string(r.Name)+".rescued"+driver.StateFileSuffix), "in nyl's state, encrypted"
		rescue.push = append(rescue.push, fmt.Sprintf("%s > %s", e.Line("state", "rescue").Unit(r.Name).With("--identity", "KEY_FILE"), report.Command{file}))
	default:
		file = filepath.Base(file)
		rescue.Where = fmt.Sprintf("only on the machine that ran it, as %s under nyl/rescued in the Git folder", file)
	}
	const reason = "push the rescued state"
	if r.Hold == nil {
		rescue.push = append(rescue.push, e.Line("hold").Unit(r.Name).With("--reason", reason).String())
	}
	push := e.Line("exec").Unit(r.Name).With("--reason", reason, "--").With(e.Command.Engine.Drivers.HandCommands(r.Kind).PushState...)
	rescue.push = append(rescue.push, push.With(file).String())
	return rescue
}

// Push returns the command that pushes the state.
func (r Rescue) Push() string { return strings.Join(r.push, " && ") }

// Finding tells of the state, and of what to do with it.
func (r Rescue) Finding() finding.Finding {
	return finding.Errorf(runner.CodeStateRescued, "the backend refused the state of %s; its copy, the only record of real resources, is %s", r.Unit, r.Where).
		WithHint("to go on without it, give nyl resume a --reason. Otherwise mend the backend, then run:\n%s\n%s", strings.Join(r.push, "\n"), r.resume)
}
