package reconcile

import (
	"context"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// GetOptions is what the get commands take.
type GetOptions struct {
	Options
	AllowStale bool
	// Pointer picks a part of the value.
	Pointer string
}

// GetOutput returns the recorded output UNIT/NAME.
func (e *Engine) GetOutput(ctx context.Context, o GetOptions, path string) (digest.Value, *Report) {
	return e.getOne(ctx, o, "output", path, func(p driver.Published) map[string]digest.Value { return p.Outputs })
}

// GetArtifact returns the recorded artifact UNIT/NAME.
func (e *Engine) GetArtifact(ctx context.Context, o GetOptions, path string) (digest.Value, *Report) {
	return e.getOne(ctx, o, "artifact", path, func(p driver.Published) map[string]digest.Value { return p.Artifacts })
}

func (e *Engine) getOne(ctx context.Context, o GetOptions, what, path string, from func(driver.Published) map[string]digest.Value) (value digest.Value, report *Report) {
	report = e.inEnvironment(ctx, "get "+what, o.Options, func(env *environment) error {
		before, field, _ := strings.Cut(path, "/")
		name := unit.Name(before)
		if field == "" {
			return usagef("%q names no %s", path, what).WithHint("write it as UNIT/NAME")
		}
		published, err := env.published(ctx, name, o.AllowStale)
		if err != nil {
			return err
		}
		whole, ok := from(published)[field]
		if !ok {
			f := finding.Errorf(CodeValueMissing, "%s has no recorded %s %q", name, what, field)
			if env.ledger.get(name).Sent.Spec.Outputs[field].Sensitive {
				return f.WithHint("it is sensitive, and nyl never records those; read it with nyl exec -- output")
			}
			return f.WithHint("%s", finding.Suggest(field, sortedKeys(from(published))))
		}
		value, err = pick(whole, o.Pointer)
		return err
	})
	return value, report
}

func pick(whole digest.Value, text string) (digest.Value, error) {
	pointer, err := digest.ParsePointer(text)
	if err != nil {
		return digest.Value{}, usagef("--pointer: %v", err)
	}
	part, ok := whole.At(pointer)
	if !ok {
		return part, finding.Errorf(CodeValueMissing, "the value has nothing at %s", pointer).WithHint("leave out --pointer to see all of it")
	}
	return part, nil
}

// GetOutputs returns the recorded outputs of the selected units, by unit.
func (e *Engine) GetOutputs(ctx context.Context, o GetOptions) (outputs digest.Value, report *Report) {
	report = e.inEnvironment(ctx, "get outputs", o.Options, func(env *environment) error {
		selected, err := env.selectUnits()
		if err != nil {
			return err
		}
		byUnit := map[string]digest.Value{}
		var faults finding.List
		for _, name := range selected {
			// Unless it was asked for, a unit that has left or that declares nothing can't spoil the rest.
			u, r := env.declared.Units[name], env.ledger.get(name)
			if !o.Selection.narrows() && (u == nil || len(u.Spec.Outputs) == 0 || o.AllowStale && (r == nil || r.Receipt == nil)) {
				continue
			}
			published, err := env.published(ctx, name, o.AllowStale)
			faults = append(faults, finding.From(err, finding.Internal)...)
			byUnit[string(name)] = digest.Object(published.Outputs)
		}
		outputs = digest.Object(byUnit)
		return faults.Err()
	})
	return outputs, report
}

// GetUnit returns a unit's record, with where it stands.
func (e *Engine) GetUnit(ctx context.Context, o GetOptions, unitName string) (value digest.Value, report *Report) {
	name := unit.Name(unitName)
	report = e.inEnvironment(ctx, "get unit", o.Options, func(env *environment) (err error) {
		if err := env.requireKnown(name); err != nil {
			return err
		}
		record := env.ledger.get(name)
		if record == nil {
			record = lifecycle.Fresh(env.declared.Units[name], "")
		}
		if value, err = digest.Encode(record); err != nil {
			return err
		}
		d := env.stand(ctx, name)
		value = value.With("state", digest.String(string(d.State))).With("reasons", digest.Strings(d.Reasons))
		value, err = pick(value, o.Pointer)
		return err
	})
	return value, report
}

// published returns what a unit's receipt holds, if a consumer could use it.
func (e *environment) published(ctx context.Context, name unit.Name, allowStale bool) (driver.Published, error) {
	if err := e.requireKnown(name); err != nil {
		return driver.Published{}, err
	}
	r := e.ledger.get(name)
	if r == nil || r.Receipt == nil {
		return driver.Published{}, finding.Errorf(CodeValueMissing, "%s has no receipt yet", name).
			WithHint("run: %s", e.command("reconcile").unit(name).with("--with-dependencies"))
	}
	if !allowStale && e.offer(ctx, name).Supply != lifecycle.SupplyReady {
		d := e.stand(ctx, name)
		return driver.Published{}, finding.Errorf(CodeValueStale, "%s is %s, so its values may be out of date: %s", name, d.State, strings.Join(d.Reasons, "; ")).
			WithHint("reconcile it, or pass --allow-stale for the last recorded ones")
	}
	return r.Receipt.Published, nil
}
