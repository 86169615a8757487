package lifecycle

import (
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/unit"
)

// Desired is a declared unit with all that its key is made of, less the values
// of its references.
type Desired struct {
	Unit *unit.Unit
	Info driver.Info
	// Folder is the project folder from the worktree root. It is not in the key, but paths in KeyFields may hold it.
	Folder string
	// KeyFields is from the driver's Description.
	KeyFields digest.Value
	// Matched is the files that the unit's globs match, in any order.
	Matched []File
	// Listed is the files that it names one by one, in their order.
	Listed []File
}

// File is one input. Path is spelt as in a manifest, so that moving the project
// folder changes no key. Content is a blob id, or a digest for an external file.
type File struct {
	Path    string
	Mode    string
	Content string
}

// Key returns the execution key. What it is made of, and in what form, must
// never change for an existing spec: an upgrade would make every unit due.
func (d *Desired) Key(bound unit.Bindings) digest.Key {
	matched := make(map[string]digest.Value, len(d.Matched))
	for _, file := range d.Matched {
		matched[file.Path] = digest.String(file.Mode + " " + file.Content)
	}
	listed := make([]digest.Value, len(d.Listed))
	for i, file := range d.Listed {
		listed[i] = digest.Strings([]string{file.Path, file.Mode, file.Content})
	}
	return digest.Key(digest.Of(digest.Object(map[string]digest.Value{
		"kind":      digest.String(string(d.Unit.Kind)),
		"behaviour": digest.Int(d.Info.Behaviour),
		"fields":    bound.Fill(d.KeyFields),
		"common":    commonFields(d.Unit.Spec),
		"matched":   digest.Object(matched),
		"listed":    digest.Array(listed...),
	})))
}

// commonFields is the part of the key that every kind has. Empty fields are left
// out, and so is an output's description, which reaches no tool.
func commonFields(spec unit.Spec) digest.Value {
	fields := map[string]digest.Value{}
	for name, output := range spec.Outputs {
		declared := map[string]digest.Value{"type": digest.String(string(output.Type))}
		if output.Sensitive {
			declared["sensitive"] = digest.Bool(true)
		}
		if output.Nullable {
			declared["nullable"] = digest.Bool(true)
		}
		if output.Public {
			declared["public"] = digest.Bool(true)
		}
		fields["outputs."+name] = digest.Object(declared)
	}
	for name, programs := range map[string][][]string{"hooks.beforePlan": spec.Hooks.BeforePlan, "hooks.beforeApply": spec.Hooks.BeforeApply} {
		for _, args := range programs {
			fields[name] = digest.Array(append(fields[name].Items(), digest.Strings(args))...)
		}
	}
	for name, value := range spec.EnvValues {
		fields["env.values."+name] = digest.String(value)
	}
	for name, key := range spec.EnvSecrets {
		fields["env.secrets."+name] = digest.String(key)
	}
	return digest.Object(fields)
}
