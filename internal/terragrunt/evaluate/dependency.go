package evaluate

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"nyl/internal/finding"
)

// Known returns a setting's value as a type, or the reason why it is not known before a run. One that is not set is null.
func (u *Unit) Known(s Setting, to cty.Type) (cty.Value, *finding.Finding) {
	if !s.IsSet() {
		return cty.NullVal(to), nil
	}
	value := u.Freeze(s.Value)
	if HoldsSymbol(value) {
		_, fault := Express(value, s.At)
		return cty.NullVal(to), cmp.Or(fault, new(Faultf(s.At, "this setting depends on another unit's output, which nyl allows only for variables")))
	}
	converted, err := convert.Convert(value, to)
	if err != nil {
		return cty.NullVal(to), new(Faultf(s.At, "a %s is needed here", to.FriendlyName()))
	}
	return converted, nil
}

// Text is Known for a string. It is "" if the setting is not set.
func (u *Unit) Text(s Setting) (string, *finding.Finding) {
	value, fault := u.Known(s, cty.String)
	if value.IsNull() {
		return "", fault
	}
	return value.AsString(), nil
}

// Flag is Known for a boolean.
func (u *Unit) Flag(s Setting, fallback bool) (bool, *finding.Finding) {
	value, fault := u.Known(s, cty.Bool)
	if value.IsNull() {
		return fallback, fault
	}
	return value.True(), nil
}

// Texts is Known for a list of strings.
func (u *Unit) Texts(s Setting) (texts []string, fault *finding.Finding) {
	value, fault := u.Known(s, cty.List(cty.String))
	if value.IsNull() {
		return nil, fault
	}
	for _, item := range value.AsValueSlice() {
		if !item.IsNull() {
			texts = append(texts, item.AsString())
		}
	}
	return texts, nil
}

// UnitDir returns the folder of the unit that a dependency's path, written in dir, names.
func (t *Tree) UnitDir(dir, written string) string {
	target := t.Resolve(dir, written)
	if strings.HasPrefix(path.Base(target), UnitFile) {
		return path.Dir(target)
	}
	return target
}

func (c *configuration) dependencies(at finding.Position) cty.Value {
	return c.parts.get("dependency", at, func() cty.Value {
		all := map[string]cty.Value{}
		for _, b := range c.merged("dependency").Blocks {
			fields := map[string]cty.Value{"inputs": wrap(&Unknown{Reason: Faultf(b.At, "nyl can't read the inputs of a dependency")})}
			maps.Copy(fields, b.object().AsValueMap())
			outputs, fault := c.outputsOf(b)
			if fields["outputs"] = outputs; fault != nil {
				fields["outputs"] = wrap(&Unknown{Reason: *fault})
			}
			all[b.Name] = cty.ObjectVal(fields)
		}
		return cty.ObjectVal(all)
	})
}

// outputsOf returns what a dependency gives to an apply. A mock is among it only if Terragrunt would apply that mock.
func (c *configuration) outputsOf(b *Block) (cty.Value, *finding.Finding) {
	u := c.main.unit
	enabled, enabledFault := u.Flag(b.Settings["enabled"], true)
	skipped, skipFault := u.Flag(b.Settings["skip_outputs"], false)
	commands, commandsFault := u.Texts(b.Settings["mock_outputs_allowed_terraform_commands"])
	strategy, strategyFault := u.Text(b.Settings["mock_outputs_merge_strategy_with_state"])
	merges, mergeFault := u.Flag(b.Settings["mock_outputs_merge_with_state"], false)
	if fault := cmp.Or(enabledFault, skipFault, commandsFault, strategyFault, mergeFault); fault != nil {
		return cty.NilVal, fault
	}
	mocks := cty.EmptyObjectVal
	if given := b.Settings["mock_outputs"]; given.IsSet() && (!enabled || commands == nil || slices.Contains(commands, "apply")) {
		mocks = given.Value
	}
	if !enabled || skipped {
		return mocks, nil
	}
	written, fault := u.Text(b.Settings["config_path"])
	if fault != nil {
		return cty.NilVal, fault
	}
	dir := u.tree.UnitDir(c.dir, written)
	if u.host.UnitName(dir) == "" {
		return cty.NilVal, new(Faultf(b.At, "the dependency %q names %s, where the project has no unit", b.Name, dir))
	}
	names, known := u.host.Outputs(dir)
	if !known {
		return wrap(&outputSet{dir}), nil
	}
	outputs := map[string]cty.Value{}
	if merges = strategy != "no_merge" && (merges || strategy != ""); IsMap(mocks) && (merges || len(names) == 0) {
		maps.Copy(outputs, mocks.AsValueMap())
	}
	for _, name := range names {
		if mock, ok := outputs[name]; ok && IsMap(mock) && strategy == "deep_map_only" {
			outputs[name] = wrap(&Unknown{Reason: Faultf(b.At, "an apply merges the mock of %q into the real output", name)})
			continue
		}
		outputs[name] = u.output(dir, name)
	}
	return cty.ObjectVal(outputs), nil
}
