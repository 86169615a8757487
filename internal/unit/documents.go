package unit

import (
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

// Document names something that the manifests declare.
type Document struct {
	Kind        driver.Kind
	Name        string
	Annotations map[string]string
	// Selector is the labels that an environment's unitSelector asks for, as they are written.
	Selector map[string]string
}

// Documents lists the units with their plainly written variants, the ProviderConfigs and the declared environments.
func (p *Project) Documents() []Document {
	var all []Document
	for _, name := range slices.Sorted(maps.Keys(p.units)) {
		d := p.units[name]
		all = append(all, Document{Kind: driver.Kind(d.kind), Name: name, Annotations: d.about.Annotations})
		for _, variant := range d.spec().Field("variants").Items() {
			all = append(all, Document{Kind: driver.Kind(d.kind), Name: name + "-" + nameIn(variant, "name").Text})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.providerConfigs)) {
		all = append(all, Document{Kind: kindProviderConfig, Name: name, Annotations: p.providerConfigs[name].about.Annotations})
	}
	for _, name := range p.EnvironmentNames() {
		if d := p.environments[name].document; d.position.File != "" {
			all = append(all, Document{kindEnvironment, d.name, d.about.Annotations, textsByName(d.spec().Field("unitSelector", "matchLabels"))})
		}
	}
	return all
}

// Defaults returns what nyl.toml gives to the units of a kind, with its placeholders as they are written.
func (c Config) Defaults(kind driver.Kind) digest.Value {
	return c.defaults.Field(string(kind)).Value()
}
