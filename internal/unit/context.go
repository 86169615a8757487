package unit

import (
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

// withContext returns a spec with the ProviderConfigs that its context names in
// place of their names, in the form of a driver.Context, and their env under its own.
// It also returns their commands for credentials.
func (p *Project) withContext(r *report, spec exact.Node, f *filler, forgiving bool) (exact.Node, []Credentials) {
	names := spec.Field("context")
	env := sharedEnv{own: spec.Field("env"), givers: map[string]string{}}
	named := func(name exact.Node) exact.Node {
		d, ok := p.providerConfigs[name.Text]
		if !ok {
			if isKnownText(name) && !p.incomplete {
				r.check(name, finding.Errorf(CodeReference, "unknown ProviderConfig %q", name.Text).
					WithHint("%s", finding.Suggest(name.Text, slices.Sorted(maps.Keys(p.providerConfigs)))))
			}
			return exact.Node{}
		}
		config := r.providerConfig(d, f, forgiving)
		env.add(r, name, config.Field("env"))
		return config.Without("env").With("name", name)
	}
	context := exact.Node{Type: digest.TypeObject, Position: names.Position}
	if providers := names.Field("providers"); len(providers.Items()) > 0 {
		providers.Children = slices.Clone(providers.Children)
		for i, name := range providers.Children {
			providers.Children[i] = named(name)
		}
		context = context.With("providers", providers)
	}
	if backend := names.Field("backend"); backend.Exists() {
		context = context.With("backend", named(backend))
	}
	return spec.With("context", context).With("env", env.merged()), env.credentials
}

// providerConfig returns a ProviderConfig's spec, filled for one unit and checked.
func (r *report) providerConfig(d *document, f *filler, forgiving bool) exact.Node {
	spec := layer(f, []exact.Node{d.spec()})
	r.unfilled(spec, forgiving)
	r.references(spec, "")
	r.add(providerConfigSchema().Check(shape.Document{Root: spec, Name: "spec", Open: isUnfilled})...)
	return spec
}

// sharedEnv gathers the env of a unit's ProviderConfigs.
type sharedEnv struct {
	own, shared exact.Node
	passthrough []exact.Node
	credentials []Credentials
	// givers names the config that gave each variable.
	givers map[string]string
}

func (e *sharedEnv) add(r *report, config, env exact.Node) {
	e.passthrough = append(e.passthrough, env.Field("passthrough").Items()...)
	r.refuseStateDir(env.Field("credentials"))
	for _, given := range credentialsOf(env, config.Text) {
		if !slices.ContainsFunc(e.credentials, func(known Credentials) bool { return slices.Equal(known.Command, given.Command) }) {
			e.credentials = append(e.credentials, given)
		}
	}
	for _, section := range []string{"values", "secrets"} {
		for _, variable := range env.Field(section).Fields() {
			same, inSection := e.shared.Field(section).Lookup(variable.Name)
			switch giver, taken := e.givers[variable.Name]; {
			case e.own.Field("values", variable.Name).Exists(), e.own.Field("secrets", variable.Name).Exists():
			case !taken:
				e.givers[variable.Name] = config.Text
				e.shared = e.shared.With(section, e.shared.Field(section).With(variable.Name, variable))
			case !inSection || same.Text != variable.Text:
				r.invalid(config, "make them agree, or set it in the unit's own env",
					"ProviderConfigs %q and %q give the variable %s different values", giver, config.Text, variable.Name)
			}
		}
	}
	if secrets := e.shared.Field("secrets"); secrets.Exists() {
		secrets.Position = secrets.Children[0].Position
		e.shared = e.shared.With("secrets", secrets)
	}
}

func (e *sharedEnv) merged() exact.Node {
	env := e.shared
	if e.own.Exists() {
		env = merge(e.shared, e.own)
	}
	return env.With("passthrough", exact.Node{Type: digest.TypeArray, Children: slices.Concat(e.passthrough, e.own.Field("passthrough").Items())})
}
