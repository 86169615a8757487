package terragrunt

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
)

// environment is a unit's env.
type environment struct {
	values      map[string]string
	secrets     map[string]secretSource
	passthrough []string
	credentials []string
}

// setField sets one of the last fields. Its value is spelled for a manifest already.
func (t *translation) setField(field proposal.Field) {
	t.rest = append(slices.DeleteFunc(t.rest, func(f proposal.Field) bool { return f.Name == field.Name }), field)
}

func (t *translation) document(provider secretsProvider, read map[evaluate.Output]bool) *proposal.Document {
	plain := func(name string, value digest.Value) proposal.Field {
		return proposal.Field{Name: name, Value: proposal.Literal(value)}
	}
	spec := append([]proposal.Field{
		plain("source", t.sourceField()),
		plain("files", digest.Strings(t.fileGlobs())),
		plain("backend", digest.Object(t.state.settings)),
		plain("workspace", digest.String(t.arguments.workspace)),
		plain("extraFiles", t.extraFiles()),
		plain("externalFiles", digest.Strings(t.external)),
		plain("varFiles", digest.Strings(t.arguments.varFiles)),
		{Name: "variables", Value: digest.Object(t.variables)},
		plain("env", t.envField(provider)),
		plain("outputs", t.outputs(read)),
		plain("dependsOn", digest.Strings(t.dependsOn())),
	}, t.rest...)
	return &proposal.Document{
		Kind: t.tool.Kind, Name: t.names[t.dir], From: t.shown(t.dir), Findings: t.findings,
		Spec: slices.DeleteFunc(spec, func(f proposal.Field) bool { return isBlank(f.Value) }),
	}
}

func isBlank(v digest.Value) bool {
	return v.Equal(digest.String("")) || v.Len() == 0 && (v.Type() == digest.TypeArray || v.Type() == digest.TypeObject)
}

func (t *translation) extraFiles() digest.Value {
	var entries []digest.Value
	for _, extra := range t.extras {
		entry := digest.Object(nil).With("destination", digest.String(extra.Destination))
		if extra.Source != "" {
			entry = entry.With("source", digest.String(extra.Source))
		} else {
			entry = entry.With("content", digest.String(extra.Content))
		}
		if extra.Replace {
			entry = entry.With("replace", digest.Bool(true))
		}
		entries = append(entries, entry)
	}
	return digest.Array(entries...)
}

func (t *translation) envField(provider secretsProvider) digest.Value {
	var providers []string
	if t.module != nil {
		providers = t.module.Plugins
	}
	// Under Terragrunt the shell can set any variable of the module, and a secret often comes that way.
	passthrough := slices.Concat(proposal.Passthrough([]string{t.state.backend}, providers), t.env.passthrough, []string{inputPrefix + "*"})
	slices.Sort(passthrough)
	env := digest.Object(nil).With("passthrough", digest.Strings(slices.Compact(passthrough)))
	values, secrets := map[string]digest.Value{}, map[string]digest.Value{}
	for name, text := range t.env.values {
		values[name] = digest.String(text)
	}
	for name, source := range t.env.secrets {
		secrets[name] = digest.String(provider.key(source, t.repository.Files.Project))
	}
	if len(values) > 0 {
		env = env.With("values", digest.Object(values))
	}
	if len(secrets) > 0 {
		env = env.With("secrets", digest.Object(secrets))
	}
	if t.env.credentials != nil {
		env = env.With("credentials", digest.Object(nil).With("command", digest.Strings(t.env.credentials)))
	}
	return env
}
