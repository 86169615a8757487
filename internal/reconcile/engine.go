// Package reconcile carries out nyl's commands. It loads a project, asks
// lifecycle what each unit needs and approval whether a plan may pass, runs the
// jobs in workers, and records their events.
//
// It promises that bad input is refused before anything runs, that an attempt
// is durable before its tool may change anything, and that every command ends
// in a Report, whatever went wrong.
package reconcile

import (
	"strings"
	"time"

	"nyl/internal/driver"
	"nyl/internal/unit"
)

// Engine is what the commands get from the process around them.
type Engine struct {
	Drivers  driver.Set
	Environ  []string
	Observer Observer
	// Prompter is nil when there is no one to ask.
	Prompter Prompter
	// HardStop is closed when running tools are to be killed rather than awaited.
	HardStop <-chan struct{}
	Now      func() time.Time
}

// Options says what a command works on.
type Options struct {
	// Dir is where the search for the project starts; empty for the current folder.
	Dir         string
	Environment unit.EnvironmentName
	// Source is a revision to read in place of the working tree.
	Source string
	// Worktree allows uncommitted inputs to be applied.
	Worktree  bool
	Selection Selection
	// Concurrency is zero for the project's.
	Concurrency int
	WaitLease   time.Duration
}

func (e *Engine) getenv(name string) string {
	for _, variable := range e.Environ {
		if key, value, _ := strings.Cut(variable, "="); key == name {
			return value
		}
	}
	return ""
}

func (e *Engine) inCI() bool {
	value := strings.ToLower(e.getenv("CI"))
	return value != "" && value != "false" && value != "0"
}

func (e *Engine) now() time.Time { return stamp(e.Now()) }

// stamp is a time as records hold it.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
