package scaffold

import (
	"path"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
)

// specField says how one field of a unit comes from an instance.
type specField struct {
	name, comment string
	// byValues lets the field differ by more than the environments' names.
	byValues bool
	// value is null if the instance needs no such field.
	value func(*instance) digest.Value
}

func (g *group) fields() []specField {
	return []specField{
		{name: "source", value: func(i *instance) digest.Value {
			return digest.Object(nil).With("path", digest.String(i.root.shown(i.root.dir)))
		}},
		{name: "files", comment: "A change to any of these makes the unit due.", value: g.files},
		{name: "externalFiles", comment: "Git ignores these, so they are copied into each run and never stored.", value: func(i *instance) digest.Value {
			return unlessEmpty(digest.Strings(i.external))
		}},
		{name: "version", byValues: true, value: func(i *instance) digest.Value { return unlessEmpty(digest.String(i.version)) }},
		{name: "backend", byValues: true, value: func(i *instance) digest.Value { return unlessEmpty(i.settings) }},
		{name: "workspace", byValues: true, value: g.workspace},
		{name: "varFiles", byValues: true, value: func(i *instance) digest.Value {
			var names []string
			for _, file := range i.varFiles {
				names = append(names, i.root.shown(file.path))
			}
			return unlessEmpty(digest.Strings(names))
		}},
		{name: "variables", byValues: true, value: func(i *instance) digest.Value { return unlessEmpty(digest.Object(i.variables)) }},
		{name: "env", comment: "The tool sees only the variables that are admitted here, cloud credentials included.", byValues: true, value: g.env},
		{name: "outputs", value: g.outputs},
	}
}

// spec returns the fields with placeholders for what differs, or false if placeholders can't say that.
func (g *group) spec(r proposal.Repository, values *environmentValues) (spec []proposal.Field, ok bool) {
	// The values of an environment that the project has are left as they are.
	isNew := !slices.ContainsFunc(g.environments(), func(name string) bool { _, has := existingEnvironment(r, name); return has })
	for _, field := range g.fields() {
		var each []digest.Value
		for _, i := range g.members {
			each = append(each, field.value(i))
		}
		if !slices.ContainsFunc(each, func(v digest.Value) bool { return !v.IsZero() }) {
			continue
		}
		t := templater{environments: g.environments(), unit: g.name}
		if field.byValues && isNew {
			t.values = values
		}
		value, ok := t.unify(field.name, each)
		if !ok || slices.ContainsFunc(each, digest.Value.IsZero) {
			return nil, false
		}
		spec = append(spec, proposal.Field{Name: field.name, Value: value, Comment: field.comment})
	}
	return spec, true
}

func newValues() *environmentValues {
	return &environmentValues{of: map[string]map[string]digest.Value{}}
}

func unlessEmpty(value digest.Value) digest.Value {
	if value.Len() == 0 && config.IsEmpty(value) {
		return digest.Value{}
	}
	return value
}

// ofRoot returns the members that run the same folder as one. They share its files and outputs.
func (g *group) ofRoot(i *instance) []*instance {
	return slices.DeleteFunc(slices.Clone(g.members), func(other *instance) bool { return other.root != i.root })
}

func (g *group) files(i *instance) digest.Value {
	var globs []string
	for _, other := range g.ofRoot(i) {
		for _, glob := range other.globs {
			if !slices.Contains(globs, glob) {
				globs = append(globs, glob)
			}
		}
	}
	if slices.Equal(globs, []string{path.Join(driver.QuoteGlob(i.root.shown(i.root.dir)), "**")}) {
		return digest.Value{} // that is the default
	}
	return unlessEmpty(digest.Strings(globs))
}

func (g *group) workspace(i *instance) digest.Value {
	if !slices.ContainsFunc(g.members, func(other *instance) bool { return other.workspace != "" && other.workspace != config.DefaultWorkspace }) {
		return digest.Value{}
	}
	return digest.String(i.workspace)
}

func (g *group) env(i *instance) digest.Value {
	var passthrough []string
	for _, other := range g.ofRoot(i) {
		passthrough = append(passthrough, other.passthrough...)
	}
	env := digest.Object(nil)
	if len(passthrough) > 0 {
		env = env.With("passthrough", digest.Strings(sortedSet(passthrough)))
	}
	if len(i.envValues) > 0 {
		env = env.With("values", digest.Object(i.envValues))
	}
	return unlessEmpty(env)
}

func (g *group) outputs(i *instance) digest.Value {
	outputs := map[string]digest.Value{}
	for name, output := range i.outputs {
		for _, other := range g.members {
			if twin, has := other.outputs[name]; has && twin.Type != i.outputs[name].Type {
				output.Type = driver.OutputAny
			} else {
				output.Nullable = output.Nullable || twin.Nullable
			}
		}
		entry := digest.Object(nil).With("type", digest.String(string(output.Type)))
		if output.Sensitive {
			entry = entry.With("sensitive", digest.Bool(true))
		}
		if output.Nullable && output.Type != driver.OutputAny {
			entry = entry.With("nullable", digest.Bool(true))
		}
		if output.Description != "" {
			entry = entry.With("description", digest.String(output.Description))
		}
		outputs[name] = entry
	}
	return unlessEmpty(digest.Object(outputs))
}
