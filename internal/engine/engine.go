// Package engine opens what every command works on: the project, its state, and
// an environment's declared units beside their records. It says where each unit
// stands, and it runs none.
//
// It promises that every command ends in a Report, whatever went wrong, and
// that a lock which was taken is given up.
package engine

import (
	"context"
	"time"

	"nyl/internal/driver"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// Engine is what the commands get from the process around them.
type Engine struct {
	Drivers  driver.Set
	Environ  project.Environ
	Observer Observer
	// Prompter is nil when there is no one to ask.
	Prompter Prompter
	// NewRunner returns what runs a project's executions.
	NewRunner func(*project.Project) runner.Runner
	Now       func() time.Time
}

// Options says what a command works on.
type Options struct {
	// Dir is where the search for the project starts; empty for the current folder.
	Dir         string
	Environment unit.EnvironmentName
	// Choice is for the commands that can work on several environments.
	Choice Choice
	// Choose, if set, picks the environment of InEnvironments in place of Environment.
	Choose func(context.Context, *Command) (unit.EnvironmentName, error)
	// Source is a revision to read in place of the working tree.
	Source string
	// Worktree allows uncommitted inputs to be applied.
	Worktree  bool
	Selection project.Selection
	// Concurrency is zero for the project's.
	Concurrency int
	WaitLease   time.Duration
	// Runner, if set, takes the place of each unit's own.
	Runner unit.RunnerName
	// Recovers says that the command may go on past a Job whose outcome is out of reach.
	Recovers bool
	// Offline says that no remote may be reached.
	Offline bool
	// StateAs, if set, says where the state is, in place of the tree's own configuration: it may have moved since.
	StateAs *unit.Config
}

// Stamp returns the present time as records hold it.
func (e *Engine) Stamp() time.Time { return receipt.Stamp(e.Now()) }

// Observer is told how a run goes. Its methods are called from many goroutines.
type Observer interface {
	runner.Observer
	// RunStarted gives the number of units that may have work, and RunEnded closes
	// the run. A command can hold several runs, one after another, or none.
	RunStarted(total int)
	RunEnded()
	UnitStarted(unit.ID)
	// UnitEnded is called once for each of the total, also for one that never started.
	UnitEnded(unit.ID, *report.Unit)
}

// Prompter asks a person about a saved plan. Calls may overlap; it puts them one at a time.
type Prompter interface {
	// Confirm reports whether the answer was yes. It gives up when ctx ends.
	Confirm(ctx context.Context, id unit.ID, plan *report.Unit) bool
}
