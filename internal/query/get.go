package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// CodeValueStale: the unit is not current. Reconcile it, or pass --allow-stale.
const CodeValueStale finding.Code = "NYL-VALUE-STALE"

// GetOptions is what the get commands take.
type GetOptions struct {
	Options    engine.Options
	AllowStale bool
	// Pointer picks a part of the value.
	Pointer string
}

// GetOutput returns the recorded output UNIT/NAME.
func GetOutput(ctx context.Context, e *engine.Engine, o GetOptions, path string) (digest.Value, *report.Report) {
	return getOne(ctx, e, o, "output", path, func(p driver.Published) map[string]digest.Value { return p.Outputs })
}

// GetArtifact returns the recorded artifact UNIT/NAME.
func GetArtifact(ctx context.Context, e *engine.Engine, o GetOptions, path string) (digest.Value, *report.Report) {
	return getOne(ctx, e, o, "artifact", path, func(p driver.Published) map[string]digest.Value { return p.Artifacts })
}

func getOne(ctx context.Context, e *engine.Engine, o GetOptions, what, path string, from func(driver.Published) map[string]digest.Value) (value digest.Value, result *report.Report) {
	result = e.InEnvironment(ctx, "get "+what, o.Options, func(env *engine.Environment) error {
		before, field, _ := strings.Cut(path, "/")
		name := unit.Name(before)
		if field == "" {
			return finding.Usagef("%q names no %s", path, what).WithHint("write it as UNIT/NAME")
		}
		published, err := publishedBy(ctx, env, name, o.AllowStale)
		if err != nil {
			return err
		}
		whole, ok := from(published)[field]
		if !ok {
			f := finding.Errorf(engine.CodeValueMissing, "%s has no recorded %s %q", name, what, field)
			if r := env.Ledger.Get(name); r.Sent.Spec.Outputs[field].Sensitive {
				return f.WithHint("it is sensitive, and nyl never records those; read it with %s",
					env.Line("inspect").Unit(name).With("--").With(e.Drivers.HandCommands(r.Kind).ShowOutputs...))
			}
			return f.WithHint("%s", finding.Suggest(field, slices.Sorted(maps.Keys(from(published)))))
		}
		value, err = pick(whole, o.Pointer)
		return err
	})
	return value, result
}

func pick(whole digest.Value, text string) (digest.Value, error) {
	pointer, err := digest.ParsePointer(text)
	if err != nil {
		return digest.Value{}, finding.Usagef("--pointer: %v", err)
	}
	part, ok := whole.At(pointer)
	if !ok {
		return part, finding.Errorf(engine.CodeValueMissing, "the value has nothing at %s", pointer).WithHint("leave out --pointer to see all of it")
	}
	return part, nil
}

// GetOutputs returns the recorded outputs of the selected units, by unit.
func GetOutputs(ctx context.Context, e *engine.Engine, o GetOptions) (outputs digest.Value, result *report.Report) {
	result = e.InEnvironment(ctx, "get outputs", o.Options, func(env *engine.Environment) error {
		selected, err := env.Select()
		if err != nil {
			return err
		}
		byUnit := map[string]digest.Value{}
		var faults finding.List
		for _, name := range selected {
			// Unless it was asked for, a unit that has left or that declares nothing can't spoil the rest.
			u, r := env.Declared.Enabled(name), env.Ledger.Get(name)
			if !o.Options.Selection.Narrows() && (u == nil || len(u.Spec.Outputs) == 0 || o.AllowStale && (r == nil || r.Receipt == nil)) {
				continue
			}
			published, err := publishedBy(ctx, env, name, o.AllowStale)
			faults = append(faults, finding.From(err, finding.Internal)...)
			byUnit[string(name)] = digest.Object(published.Outputs)
		}
		outputs = digest.Object(byUnit)
		return faults.Err()
	})
	return outputs, result
}

// GetUnit returns a unit's record, with where it stands.
func GetUnit(ctx context.Context, e *engine.Engine, o GetOptions, unitName string) (value digest.Value, result *report.Report) {
	name := unit.Name(unitName)
	result = e.InEnvironment(ctx, "get unit", o.Options, func(env *engine.Environment) (err error) {
		if err := env.RequireKnown(name); err != nil {
			return err
		}
		record := env.Ledger.Get(name)
		if record == nil {
			record = lifecycle.Fresh(env.Declared.Enabled(name), "")
		}
		if value, err = digest.Encode(record); err != nil {
			return err
		}
		d := env.Survey.Of(ctx, name).Decision
		value = value.With("state", digest.String(string(d.State))).With("reasons", digest.Strings(d.Reasons))
		value, err = pick(value, o.Pointer)
		return err
	})
	return value, result
}

// publishedBy returns what a unit's receipt holds, if a consumer could use it.
func publishedBy(ctx context.Context, e *engine.Environment, name unit.Name, allowStale bool) (driver.Published, error) {
	if err := e.RequireKnown(name); err != nil {
		return driver.Published{}, err
	}
	r := e.Ledger.Get(name)
	if r == nil || r.Receipt == nil {
		return driver.Published{}, finding.Errorf(engine.CodeValueMissing, "%s has no receipt yet", name).
			WithHint("run: %s", e.Line("reconcile").Unit(name).With("--with-dependencies"))
	}
	if !allowStale && e.Survey.Offer(ctx, e.ID(name)).Supply != lifecycle.SupplyReady {
		d := e.Survey.Of(ctx, name).Decision
		return driver.Published{}, finding.Errorf(CodeValueStale, "%s is %s, so its values may be out of date: %s", name, d.State, strings.Join(d.Reasons, "; ")).
			WithHint("reconcile it, or pass --allow-stale for the last recorded ones")
	}
	return r.Receipt.Published, nil
}
