package reconcile

import (
	"context"

	"nyl/internal/driver"
	"nyl/internal/unit"
)

// Observer is told how a run goes. Its methods are called from many goroutines.
type Observer interface {
	// RunStarted gives the number of units that may have work, and RunEnded closes
	// the run. A command can hold several runs, one after another, or none.
	RunStarted(environment unit.EnvironmentName, total int)
	RunEnded()
	UnitStarted(unit.Name)
	UnitProgress(unit.Name, driver.Progress)
	// UnitLine is a masked line of the unit's transcript.
	UnitLine(name unit.Name, line string)
	// UnitEnded is called once for each of the total, also for one that never started.
	UnitEnded(unit.Name, *UnitReport)
	// Notice is a line from nyl itself, such as what it waits for.
	Notice(text string)
}

// Prompter asks a person about a saved plan. Calls may overlap; it puts them one at a time.
type Prompter interface {
	// Confirm reports whether the answer was yes. It gives up when ctx ends.
	Confirm(ctx context.Context, name unit.Name, plan *UnitReport) bool
}
