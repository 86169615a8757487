package query

import (
	"context"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// GetEnvironments lists the declared environments and those that only the state knows. It reads no record.
func GetEnvironments(ctx context.Context, e *engine.Engine, o engine.Options) (listed map[unit.EnvironmentName]report.Listed, result *report.Report) {
	result = e.InProject(ctx, "get environments", o, func(c *engine.Command) error {
		recorded, err := c.Store.Environments(ctx)
		listed = map[unit.EnvironmentName]report.Listed{}
		for _, name := range slices.Concat(recorded, c.Project.Manifests.EnvironmentNames()) {
			listed[name] = report.Listed{Declared: c.Project.Declares(name), Recorded: slices.Contains(recorded, name)}
		}
		for _, name := range c.Project.Manifests.TemplateNames() {
			listed[name] = report.Listed{Declared: true, Recorded: slices.Contains(recorded, name), Template: true}
		}
		return err
	})
	return listed, result
}
