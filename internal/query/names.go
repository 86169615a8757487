package query

import (
	"context"
	"maps"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Names is what a project declares, for shell completion. Outputs and Artifacts are UNIT/NAME.
type Names struct {
	Environments       []unit.EnvironmentName
	Units              []unit.Name
	Outputs, Artifacts []string
}

// DeclaredNames returns what it can; a project at fault has none.
func DeclaredNames(ctx context.Context, e *engine.Engine, o engine.Options) (names Names) {
	e.InProject(ctx, "completion", o, func(c *engine.Command) error {
		names.Environments, names.Units = c.Project.Manifests.EnvironmentNames(), c.Project.Manifests.UnitNames()
		units, err := declaredAnywhere(ctx, c)
		outputs, artifacts := map[string]bool{}, map[string]bool{}
		for _, u := range units {
			for output := range u.Spec.Outputs {
				outputs[string(u.Name)+"/"+output] = true
			}
			for _, artifact := range c.Project.Driver(u).Info().Artifacts {
				artifacts[string(u.Name)+"/"+artifact] = true
			}
		}
		names.Outputs, names.Artifacts = slices.Sorted(maps.Keys(outputs)), slices.Sorted(maps.Keys(artifacts))
		return err
	})
	return names
}

// Origins returns where the code of each declared unit comes from.
func Origins(ctx context.Context, e *engine.Engine, command string, o engine.Options) (origins map[unit.Name]string, result *report.Report) {
	result = e.InProject(ctx, command, o, func(c *engine.Command) error {
		origins = map[unit.Name]string{}
		for _, name := range c.Project.Manifests.UnitNames() {
			origins[name] = ""
		}
		units, err := declaredAnywhere(ctx, c)
		for _, u := range units {
			description, _ := c.Project.Driver(u).Describe(u.Spec.Fields, c.Project.Files)
			origins[u.Name] = description.Origin
		}
		return err
	})
	return origins, result
}

// declaredAnywhere returns the units of every environment, disabled ones too.
func declaredAnywhere(ctx context.Context, c *engine.Command) (units []*unit.Unit, err error) {
	all, err := c.AllDeclared(ctx)
	for _, env := range all {
		units = slices.AppendSeq(slices.AppendSeq(units, maps.Values(env.Declared.Units.Units)), maps.Values(env.Declared.Units.Disabled))
	}
	return units, err
}
