package engine

import (
	"cmp"
	"maps"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// RunnerOf returns where a unit's executions go: to the command's --runner, or else to its own. It is nil for this machine.
func (e *Environment) RunnerOf(kind driver.Kind, governing unit.Governing) (*unit.Runner, error) {
	name := cmp.Or(e.Command.Options.Runner, governing.Runner, unit.LocalRunner)
	if name == unit.LocalRunner {
		return nil, nil
	}
	if d, known := e.Command.Engine.Drivers.For(kind); known && d.Info().StaysLocal {
		return nil, nil
	}
	return e.runners.Get(name, func() (*unit.Runner, error) {
		found, faults := e.Command.Project.Manifests.Runner(name, e.Declared.Units)
		if faults.Has(unit.CodeReference) {
			faults[0].Hint = "the unit's record names that Runner; declare it again, or choose another with --runner NAME or --runner local"
		}
		return found, faults.Err()
	})
}

// runnersInUse returns the Runners that the declared and the recorded units have.
// With no unit left it returns all, since nothing says where the last one was torn down.
func (e *Environment) runnersInUse() []*unit.Runner {
	used := map[*unit.Runner]bool{}
	use := func(kind driver.Kind, governing unit.Governing) {
		// One that can't be had is reported when its unit is to run.
		if found, _ := e.RunnerOf(kind, governing); found != nil {
			used[found] = true
		}
	}
	names := e.Names()
	for _, name := range names {
		use(e.Kind(name), e.Governing(name))
	}
	if len(names) == 0 {
		for _, name := range e.Command.Project.Manifests.RunnerNames() {
			use("", unit.Governing{Runner: name})
		}
	}
	return slices.SortedFunc(maps.Keys(used), func(a, b *unit.Runner) int { return cmp.Compare(a.Name, b.Name) })
}

// uncollected stops a command at a Job that is out of reach, since its tool may be running still.
// The one command that goes on is a recover of such units, by which a person says that it is not.
func (e *Environment) uncollected(left runner.Attempt, err error) error {
	fault := finding.From(err, finding.Internal)[0]
	if fault.Code != runner.CodeUncollected {
		return err
	}
	if e.Command.Options.Recovers {
		e.Report().Warn(fault.AsWarning().WithHint("recover gives up that outcome for the units that it names, so look for resources that their next plans would create again"))
		return nil
	}
	return fault.WithHint("run nyl with a kubeconfig for that cluster. Only if the Job is gone for good, run: %s",
		e.Line("recover").Unit(left.Unit.Unit).With("--retry", "--reason", "its cluster is gone"))
}
