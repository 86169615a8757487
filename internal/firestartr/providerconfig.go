package firestartr

import (
	"cmp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/proposal"
	"nyl/internal/unit/exact"
)

// renderedPlace stands in a manifest for a file of --rendered, whose path holds on one machine only.
const renderedPlace = "rendered"

// configSecret captures the name of one of a FirestartrProviderConfig's secrets.
var configSecret = lazy.Regexp(`\$\{\{\s*secrets\.([\w.-]+)\s*\}\}`)

// role is what a claim uses a FirestartrProviderConfig for. Nothing in the document says so.
type role string

const (
	roleBackend  role = "backend"
	roleProvider role = "provider"
)

// providerConfig is a FirestartrProviderConfig in one role, on its way to being a ProviderConfig.
type providerConfig struct {
	written document
	role    role
	// name is the ProviderConfig's, and imported says that the project has it already.
	name     string
	imported bool

	// tofuType is the backend's or provider's type to the tool.
	tofuType string
	// One of settings and inline is set.
	settings digest.Value
	inline   string
	// secrets is its env.secrets.
	secrets map[string]string

	// An error among the findings keeps out every claim that names it.
	findings finding.List
}

// providerConfigs translates those that claims name, each once.
type providerConfigs struct {
	written  []document
	existing []proposal.Existing
	taken    names
	used     []*providerConfig
}

func newProviderConfigs(r proposal.Repository, written []document) *providerConfigs {
	p := &providerConfigs{written: written, taken: names{}}
	for _, e := range r.Existing {
		if e.Kind == proposal.KindProviderConfig {
			p.existing, p.taken[e.Name] = append(p.existing, e), true
		}
	}
	return p
}

func (w *workspace) findConfigs(configs *providerConfigs) {
	find := func(entry exact.Node, as role) *providerConfig {
		c := configs.find(entry.Field("name"), as)
		if i := slices.IndexFunc(c.findings, func(f finding.Finding) bool { return f.Severity == finding.SeverityError }); i >= 0 {
			w.refuse(c.findings[i])
		}
		return c
	}
	context := w.settings.Field("context")
	if !context.Field("backend", "name").Exists() {
		w.refuse(refusal(w.position(), "it names no backend").WithHint("%s, or set context.backend in the claim", hintRendered))
	}
	w.backend = find(context.Field("backend"), roleBackend)
	for _, entry := range context.Field("providers").Items() {
		w.providers = append(w.providers, find(entry, roleProvider))
	}
}

func (w *workspace) hasProvidersOf(other *workspace) bool {
	types := func(w *workspace) (all []string) {
		for _, c := range w.providers {
			all = append(all, c.tofuType+" "+c.spec("source").Text+" "+c.spec("version").Text)
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	return slices.Equal(types(w), types(other))
}

func (p *providerConfigs) find(name exact.Node, as role) *providerConfig {
	if i := slices.IndexFunc(p.used, func(c *providerConfig) bool { return c.role == as && c.writtenName() == name.Text }); i >= 0 {
		return p.used[i]
	}
	c := &providerConfig{role: as, secrets: map[string]string{}}
	for _, candidate := range p.written {
		switch own := candidate.Field("metadata", "name"); {
		case own.Text != name.Text:
		case !c.written.Exists():
			c.written = candidate
		case !candidate.Field("spec").Value().Equal(c.written.Field("spec").Value()):
			c.note(refusal(own.Position, "%s differs from the one of that name at %s", c, c.written.Field("metadata", "name").Position).
				WithHint("keep only the one that is in use"))
		}
	}
	if !c.written.Exists() {
		c.note(refusal(name.Position, "its %s %q was not found", kindProviderConfig, name.Text).WithHint(hintRendered))
		return c
	}
	p.used = append(p.used, c)
	// A ProviderConfig that only has the same name could lead to other states.
	i := slices.IndexFunc(p.existing, func(e proposal.Existing) bool { return madeFor(e, c.id()) })
	if c.imported = i >= 0; c.imported {
		c.name = p.existing[i].Name
	} else {
		c.name = p.taken.take(name.Text)
	}
	c.translate()
	return c
}

func (c *providerConfig) translate() {
	if env := c.spec("env"); env.Exists() && strings.Trim(env.Text, "{} \n") != "" {
		c.note(remark(env.Position, "the env of %s is not copied, since Firestartr does not give it to the tool", c).
			WithHint("if the tool needs a variable of it, add that to the ProviderConfig's env"))
	}
	if c.role == roleBackend {
		c.translateBackend()
	} else {
		c.translateProvider()
	}
}

func (c *providerConfig) note(f finding.Finding) { c.findings = append(c.findings, f) }

func (c *providerConfig) spec(field string) exact.Node { return c.written.Field("spec", field) }

func (c *providerConfig) writtenName() string { return c.written.Field("metadata", "name").Text }

func (c *providerConfig) id() string { return string(c.role) + ":" + c.writtenName() }

func (c *providerConfig) String() string { return kindProviderConfig + " " + c.writtenName() }

// writtenSettings reads the JSON of config. It does not quote what is wrong there, which may be a secret.
func (c *providerConfig) writtenSettings() digest.Value {
	written := c.spec("config")
	if written.IsMap() {
		return written.Value()
	}
	settings, err := digest.Parse([]byte(cmp.Or(written.Text, "{}")))
	if err != nil || settings.Type() != digest.TypeObject {
		c.note(refusal(written.Position, "the config of %s is not a JSON object", c))
		return digest.Object(nil)
	}
	return settings
}

// secretKey returns the key in the secrets provider for one of the config's secrets: its Kubernetes Secret, and the key there.
func (c *providerConfig) secretKey(name string, at finding.Position) string {
	ref := c.spec("secrets").Field(name, "secretRef")
	if !ref.Field("name").Exists() || !ref.Field("key").Exists() {
		c.note(refusal(at, "%s has no secretRef for its secret %q", c, name).WithHint("add one under spec.secrets"))
	}
	key := ref.Field("name").Text + "/" + ref.Field("key").Text
	if namespace, own := ref.Field("namespace").Text, c.written.Field("metadata", "namespace").Text; namespace != "" && own != "" && namespace != own {
		return namespace + "/" + key
	}
	return key
}

// keyForWritten returns the key in the secrets provider for a credential that the config spells out.
func (c *providerConfig) keyForWritten(setting string) string {
	key := c.name + "/" + setting
	c.note(remark(c.spec("config").Position, "setting %q of %s is a credential, so it is not copied", setting, c).WithHint("store it as the secret %s", key))
	return key
}

// documents returns the new ProviderConfigs that some workspaces need.
func (p *providerConfigs) documents(workspaces []*workspace) (documents []*proposal.Document) {
	for _, c := range p.used {
		users := slices.DeleteFunc(slices.Clone(workspaces), func(w *workspace) bool { return w.backend != c && !slices.Contains(w.providers, c) })
		if c.imported || len(users) == 0 {
			continue
		}
		spec := []proposal.Field{{Name: "type", Value: digest.String(c.tofuType)}}
		passthrough := proposal.Passthrough([]string{c.tofuType}, nil)
		if c.role == roleProvider {
			spec, passthrough = append(spec, c.requirement(users)...), proposal.Passthrough(nil, []string{c.tofuType})
		}
		spec = append(spec,
			proposal.Field{Name: "config", Value: c.settings},
			proposal.Field{Name: "inline", Value: digest.String(c.inline)},
			proposal.Field{Name: "env", Value: env(passthrough, c.secrets)})
		for i, field := range spec {
			spec[i].Value = proposal.Literal(field.Value)
		}
		file := renderedPlace
		if c.written.path != "" {
			file = c.written.Position.File
		}
		documents = append(documents, &proposal.Document{
			Kind: proposal.KindProviderConfig, Name: c.name, From: place(file, c.id()), Spec: withoutEmpty(spec), Findings: c.findings.Distinct(),
		})
	}
	return documents
}

func env(passthrough []string, secrets map[string]string) digest.Value {
	fields, keys := map[string]digest.Value{}, map[string]digest.Value{}
	if len(passthrough) > 0 {
		fields["passthrough"] = digest.Strings(passthrough)
	}
	for variable, key := range secrets {
		keys[variable] = digest.String(key)
	}
	if len(keys) > 0 {
		fields["secrets"] = digest.Object(keys)
	}
	return digest.Object(fields)
}

func withoutEmpty(fields []proposal.Field) []proposal.Field {
	return slices.DeleteFunc(fields, func(f proposal.Field) bool {
		return slices.ContainsFunc([]digest.Value{{}, digest.String(""), digest.Array(), digest.Object(nil)}, f.Value.Equal)
	})
}
