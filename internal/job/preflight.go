package job

import (
	"context"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/ownership"
	"nyl/internal/parallel"
	"nyl/internal/unit"
)

// Preflight makes the checks that only units about to run need: those from
// their manifests, and those from their records. With none, it costs nothing.
func Preflight(ctx context.Context, env *engine.Environment, declared, recorded []unit.Name) (neighbours ownership.Neighbours, err error) {
	if len(declared)+len(recorded) == 0 {
		return neighbours, nil
	}
	if err := env.Report().Note(slices.Concat(checkDeclared(ctx, env, declared), CheckRecorded(env, recorded))); err != nil {
		return neighbours, err
	}
	if neighbours, err = ownership.Load(ctx, env, declared, recorded); err != nil {
		return neighbours, err
	}
	if err := env.Command.WarnOfLeftEnvironments(ctx, env.Name); err != nil {
		return neighbours, err
	}
	return neighbours, neighbours.GuardScopes(ctx, unit.SetOf(slices.Concat(declared, recorded)))
}

// checkDeclared returns the units' errors. Their warnings go with each unit's report.
func checkDeclared(ctx context.Context, env *engine.Environment, names []unit.Name) finding.List {
	return slices.Concat(parallel.Map(names, func(name unit.Name) finding.List {
		u := env.Declared.Unit(ctx, name)
		if _, findings := u.Inspect(); findings.HasErrors() {
			return findings
		}
		return checkRunner(env, u.Driver, u.Desired.Unit.Spec, u.Desired.Unit.Governing)
	})...)
}

func checkRunner(env *engine.Environment, d driver.Driver, spec unit.Spec, governing unit.Governing) finding.List {
	on, err := env.RunnerOf(d.Info().Kind, governing)
	if err != nil {
		return finding.From(err, finding.Internal)
	}
	return env.Command.Runner.Check(d, spec, on)
}

// CheckRecorded says why units can't run from their records.
func CheckRecorded(env *engine.Environment, names []unit.Name) (faults finding.List) {
	for _, name := range names {
		record := env.Ledger.Get(name)
		d, known := env.Command.Engine.Drivers.For(record.Kind)
		if !known {
			return finding.List{finding.Errorf(engine.CodeUnitState, "the state holds a unit of kind %q, which this nyl does not know", record.Kind).WithHint("upgrade nyl")}
		}
		if record.Sent.Traits.Remains == "" {
			faults = append(faults, checkRunner(env, d, record.Sent.Spec, env.Governing(name))...)
		}
	}
	return faults
}
