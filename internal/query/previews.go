package query

import (
	"context"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/preview"
)

// checkTemplates returns two previews of each template, whose native states must differ, and the faults of their units.
func checkTemplates(ctx context.Context, c *engine.Command) (samples []*engine.Environment, findings finding.List, err error) {
	if samples, err = c.Previews.Samples(ctx, 2); err != nil {
		return nil, nil, err
	}
	for pair := range slices.Chunk(samples, 2) {
		e := pair[0]
		findings = slices.Concat(findings, e.Survey.CheckSelector(), checkUnits(ctx, e))
		for _, name := range e.Declared.Units.Order {
			u := e.Declared.Enabled(name)
			if obstacle := preview.Obstacle(u.Governing, e.Declared.Units.Rules); obstacle != "" {
				findings = append(findings, finding.Warnf(preview.CodeRemains, "in the previews of %s, %s has %s, so nyl preview down won't destroy it", e.Preview.Template, name, obstacle).
					WithHint("leave it to the template's base, or take that field from the environment's values").At(u.Position))
			}
		}
	}
	return samples, findings, nil
}
