package config

import (
	"cmp"
	"path"
	"strings"
	"testing/fstest"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// The generated files are JSON, in which the tool's schema, not nyl, tells blocks from maps.
const (
	blocksFile = "nyl_context.tf.json"
	// requirementsFile is an override file, since a module may have only one required_providers block.
	requirementsFile = "nyl_context_override.tf.json"
)

// placeContext generates the blocks that the unit's ProviderConfigs stand for.
func (a *assembly) placeContext(inputs module.Inputs) {
	own := a.loadWithoutContext(inputs)
	if own == nil {
		return // the next Load reports why
	}
	a.checkClashes(own)
	for i, provider := range a.spec.Context.Providers {
		if provider.Inline != "" {
			a.place(inlineProviderFile(i), &fstest.MapFile{Data: []byte(provider.Inline + "\n")}, item("/context/providers", i))
		}
	}
	blocks := digest.Object(nil)
	if providers := a.providerBlocks(); providers.Len() > 0 {
		blocks = blocks.With("provider", providers)
	}
	switch shared := a.spec.Context.Backend; {
	case shared == nil:
	case own.Backend == nil:
		blocks = blocks.With("terraform", nested(digest.Object(nil), "backend", shared.Type))
	case own.Backend.Type != shared.Type:
		a.report(finding.Errorf(CodeClash, "the module's backend is %q, but ProviderConfig %q is of type %q", own.Backend.Type, shared.Name, shared.Type).
			WithHint("remove the module's block, or context.backend").At(own.Backend.Position))
	}
	a.place(blocksFile, &fstest.MapFile{Data: blocks.AppendJSON(nil)}, "/context")
	if required := a.requirements(own); required.Len() > 0 {
		a.place(requirementsFile, &fstest.MapFile{Data: nested(required, "terraform", "required_providers").AppendJSON(nil)}, "/context")
	}
}

// loadWithoutContext blanks the generated files, which an earlier Materialize may have left.
func (a *assembly) loadWithoutContext(inputs module.Inputs) *module.Module {
	blank := &fstest.MapFile{Data: []byte("{}")}
	files := a.source
	blanks := fstest.MapFS{path.Join(a.dir, blocksFile): blank, path.Join(a.dir, requirementsFile): blank}
	for i, provider := range a.spec.Context.Providers {
		if provider.Inline != "" {
			blanks[path.Join(a.dir, inlineProviderFile(i))] = &fstest.MapFile{}
		}
	}
	files.FS = overlay{base: a.overlay, added: blanks}
	own, _ := a.tool.loader(files).Load(a.dir, inputs)
	return own
}

// checkClashes finds the providers, and the variables of inline ProviderConfigs, that would be declared twice.
func (a *assembly) checkClashes(own *module.Module) {
	configuredBy, declaredBy := map[string]string{}, map[string]string{}
	for i, provider := range a.spec.Context.Providers {
		field := string(item("/context/providers", i))
		addresses, variables := declarations(provider)
		for _, address := range addresses {
			if at, ok := own.Providers[address]; ok {
				a.report(finding.Errorf(CodeClash, "the module configures provider %q, and so does ProviderConfig %q", address, provider.Name).
					WithHint("remove the module's block, or give one of the two an alias").At(at))
			} else if first, ok := configuredBy[address]; ok {
				a.report(finding.Errorf(CodeClash, "ProviderConfigs %q and %q both configure provider %q", first, provider.Name, address).
					WithHint("name only one, or set config.alias in one of them").InField(field))
			}
			configuredBy[address] = provider.Name
		}
		for _, name := range variables {
			if variable, ok := own.Variables[name]; ok {
				a.report(finding.Errorf(CodeClash, "the module declares variable %q, and so does ProviderConfig %q", name, provider.Name).
					WithHint("remove one of the two blocks").At(variable.Position))
			} else if first, ok := declaredBy[name]; ok {
				a.report(finding.Errorf(CodeClash, "ProviderConfigs %q and %q both declare variable %q", first, provider.Name, name).
					WithHint("remove one of the two blocks").InField(field))
			}
			declaredBy[name] = provider.Name
		}
	}
}

func (a *assembly) providerBlocks() digest.Value {
	blocks := map[string]digest.Value{}
	for _, provider := range a.spec.Context.Providers {
		if provider.Inline == "" {
			blocks[provider.Type] = digest.Array(append(blocks[provider.Type].Items(), EscapeTemplates(object(provider.Config)))...)
		}
	}
	return digest.Object(blocks)
}

// requirements returns the entries that add to what the module requires itself.
func (a *assembly) requirements(own *module.Module) digest.Value {
	entries := map[string]digest.Value{}
	for i, provider := range a.spec.Context.Providers {
		earlier := own.Requirements[provider.Type]
		if a.tool.contradicts(provider, earlier) {
			a.report(finding.Errorf(CodeClash, "ProviderConfig %q gives provider %q another source or version than it already has", provider.Name, provider.Type).
				WithHint("make them agree, or give source and version in one place only").
				At(earlier.Position).InField(string(item("/context/providers", i))))
			continue
		}
		merged := earlier
		merged.Source, merged.Version = cmp.Or(earlier.Source, provider.Source), cmp.Or(earlier.Version, provider.Version)
		if merged != earlier {
			own.Requirements[provider.Type] = merged
			entries[provider.Type] = withoutEmpty(map[string]digest.Value{"source": digest.String(merged.Source), "version": digest.String(merged.Version)})
		}
	}
	return digest.Object(entries)
}

func (t Tool) contradicts(provider driver.ProviderConfig, earlier module.Requirement) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	source := func(s string) string { return strings.TrimPrefix(strings.ToLower(s), t.registry+"/") }
	version := func(s string) string { return strings.TrimPrefix(strings.ReplaceAll(s, " ", ""), "=") }
	return differ(source(provider.Source), source(earlier.Source)) || differ(version(provider.Version), version(earlier.Version))
}

func nested(v digest.Value, outer, inner string) digest.Value {
	return digest.Object(nil).With(outer, digest.Object(nil).With(inner, v))
}

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// EscapeTemplates keeps a value's texts and keys literal where a tool reads JSON strings as templates.
func EscapeTemplates(v digest.Value) digest.Value {
	switch v.Type() {
	case digest.TypeString:
		return digest.String(templateEscaper.Replace(v.Text()))
	case digest.TypeArray:
		items := make([]digest.Value, v.Len())
		for i, element := range v.Items() {
			items[i] = EscapeTemplates(element)
		}
		return digest.Array(items...)
	case digest.TypeObject:
		fields := make(map[string]digest.Value, v.Len())
		for name, field := range v.Fields() {
			fields[templateEscaper.Replace(name)] = EscapeTemplates(field)
		}
		return digest.Object(fields)
	default:
		return v
	}
}
