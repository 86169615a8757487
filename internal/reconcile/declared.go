package reconcile

import (
	"context"
	"maps"
	"slices"

	"nyl/internal/unit"
)

// Names is what a project declares, for shell completion. Outputs and Artifacts are UNIT/NAME.
type Names struct {
	Environments       []unit.EnvironmentName
	Units              []unit.Name
	Outputs, Artifacts []string
}

// Names returns what it can; a project at fault has none.
func (e *Engine) Names(ctx context.Context, o Options) (names Names) {
	e.inProject(ctx, "completion", o, func(p *project) error {
		names.Environments, names.Units = p.manifests.EnvironmentNames(), p.manifests.UnitNames()
		units, err := p.declaredAnywhere(ctx)
		outputs, artifacts := map[string]bool{}, map[string]bool{}
		for _, u := range units {
			for output := range u.Spec.Outputs {
				outputs[string(u.Name)+"/"+output] = true
			}
			for _, artifact := range p.declaredDriver(u).Info().Artifacts {
				artifacts[string(u.Name)+"/"+artifact] = true
			}
		}
		names.Outputs, names.Artifacts = sortedKeys(outputs), sortedKeys(artifacts)
		return err
	})
	return names
}

// Origins returns where the code of each declared unit comes from.
func (e *Engine) Origins(ctx context.Context, command string, o Options) (origins map[unit.Name]string, report *Report) {
	report = e.inProject(ctx, command, o, func(p *project) error {
		origins = map[unit.Name]string{}
		for _, name := range p.manifests.UnitNames() {
			origins[name] = ""
		}
		units, err := p.declaredAnywhere(ctx)
		for _, u := range units {
			description, _ := p.declaredDriver(u).Describe(u.Spec.Fields, p.files)
			origins[u.Name] = description.Origin
		}
		return err
	})
	return origins, report
}

// declaredAnywhere returns the units of every environment, disabled ones too.
func (p *project) declaredAnywhere(ctx context.Context) (units []*unit.Unit, err error) {
	for _, name := range p.manifests.EnvironmentNames() {
		env, err := p.declare(ctx, name)
		if err != nil {
			return nil, err
		}
		units = slices.AppendSeq(slices.AppendSeq(units, maps.Values(env.declared.Units)), maps.Values(env.declared.Disabled))
	}
	return units, nil
}
