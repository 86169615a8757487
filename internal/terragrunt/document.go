package terragrunt

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
)

// fields is the fields of a manifest that nothing else depends on.
type fields []proposal.Field

// set replaces any earlier field of that name. The value is spelled for a manifest already.
func (all *fields) set(field proposal.Field) {
	*all = append(slices.DeleteFunc(*all, func(f proposal.Field) bool { return f.Name == field.Name }), field)
}

func (t *translation) document(im *importer, provider secretsProvider, read map[evaluate.Output]bool) *proposal.Document {
	plain := func(name string, value digest.Value) proposal.Field {
		return proposal.Field{Name: name, Value: proposal.Literal(value)}
	}
	spec := append([]proposal.Field{
		plain("source", t.module.origin.field(im.tree)),
		plain("files", digest.Strings(t.module.fileGlobs(im.tree, im.repository.Files.FS))),
		plain("backend", digest.Object(t.state.settings)),
		plain("workspace", digest.String(t.arguments.workspace)),
		plain("extraFiles", t.files.extraFiles()),
		plain("externalFiles", digest.Strings(t.files.external)),
		plain("varFiles", digest.Strings(t.arguments.varFiles)),
		{Name: "variables", Value: digest.Object(t.variables)},
		plain("env", t.env.field(t.state.backend, t.module.loaded, provider, im.repository.Files.Project)),
		plain("outputs", t.outputs(im, read)),
		plain("dependsOn", digest.Strings(t.references.dependsOn())),
	}, t.rest...)
	return &proposal.Document{
		Kind: t.tool.Kind, Name: im.names[t.unit.dir], From: im.shown(t.unit.dir), Findings: t.unit.findings,
		Spec: slices.DeleteFunc(spec, func(f proposal.Field) bool { return isBlank(f.Value) }),
	}
}

func isBlank(v digest.Value) bool {
	return v.Equal(digest.String("")) || v.Len() == 0 && (v.Type() == digest.TypeArray || v.Type() == digest.TypeObject)
}

// outputs declares what other units read. A unit that handles no secret declares
// the rest too, for units that are imported later.
func (t *translation) outputs(im *importer, read map[evaluate.Output]bool) digest.Value {
	var names []string
	for output := range read {
		if output.Dir == t.unit.dir {
			names = append(names, output.Name)
		}
	}
	if t.module.isKnown() && !t.handlesSecrets() {
		names = append(names, sortedKeys(t.module.loaded.Outputs)...)
	}
	declared := map[string]digest.Value{}
	for _, name := range names {
		if declared[name] = digest.Object(nil).With("type", digest.String("any")); im.isSensitive(evaluate.Output{Dir: t.unit.dir, Name: name}) {
			declared[name] = declared[name].With("sensitive", digest.Bool(true))
		}
	}
	return digest.Object(declared)
}

func (t *translation) handlesSecrets() bool {
	for _, variable := range t.module.loaded.Variables {
		if variable.Sensitive || variable.Ephemeral {
			return true
		}
	}
	return len(t.env.secrets) > 0 || len(t.files.external) > 0
}
