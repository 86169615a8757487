package update

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/project"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// LockOptions is what update provider-locks takes.
type LockOptions struct {
	Options   engine.Options
	Platforms []string
	Upgrade   bool
}

// ProviderLocks writes the lock file of each selected unit's module, with its own tool.
func ProviderLocks(ctx context.Context, e *engine.Engine, o LockOptions) *report.Report {
	return e.InProject(ctx, "update provider-locks", o.Options, func(c *engine.Command) error {
		units, err := unitsToLock(ctx, c)
		if err != nil {
			return err
		}
		var faults finding.List
		locked := map[string]bool{}
		for _, s := range units {
			file, err := lockProviders(ctx, c, s, o)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			faults = append(faults, s.Desired.Unit.Locate(finding.From(err, finding.Internal))...)
			if file.Path == "" {
				continue
			}
			if locked[file.Path] = true; file.Changed {
				c.Report.Sayf("wrote %s", c.Project.Files.Display(file.Path))
			}
			if rule := c.Project.Repo.IgnoreRule(ctx, file.Path); rule.Pattern != "" {
				c.Report.Warn(finding.Warnf(project.CodeInputIgnored, "the line %q makes Git ignore lock files, which nyl needs committed", rule.Pattern).
					At(finding.Position{File: c.Project.Files.Display(rule.File), Line: rule.Line}).WithHint("remove that line, then commit the lock files"))
			}
		}
		c.Report.Sayf("%s up to date", words.Count(len(locked), "lock file"))
		return c.Report.Note(faults)
	})
}

// unitsToLock returns one unit for each module: of the environment asked for, or else of all.
func unitsToLock(ctx context.Context, c *engine.Command) (units []*project.Unit, err error) {
	names := c.Project.Manifests.EnvironmentNames()
	if asked := c.Options.Environment; asked != "" {
		if _, err := c.ChooseEnvironment(ctx, asked); err != nil {
			return nil, err
		}
		names = []unit.EnvironmentName{asked}
	}
	wanted, found := c.Options.Selection.Units, map[unit.Name]bool{}
	seen := map[string]bool{}
	for _, name := range names {
		env, err := c.WithoutRecords(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, name := range env.Declared.Units.Order {
			if found[name] = true; len(wanted) > 0 && !slices.Contains(wanted, name) {
				continue
			}
			s := env.Declared.Unit(ctx, name)
			// Units of one module have one lock file, unless each brings its own among its listed files.
			module := fmt.Sprint(s.Desired.Unit.Kind, s.Description.Origin, s.Description.Inputs.Files)
			if _, locks := s.Driver.(driver.Locker); locks && !seen[module] {
				seen[module] = true
				units = append(units, s)
			}
		}
	}
	for _, name := range wanted {
		if !found[name] {
			return nil, finding.Usagef("there is no unit %q", name).WithHint("%s", finding.Suggest(name, slices.Sorted(maps.Keys(found))))
		}
	}
	return units, nil
}

func lockProviders(ctx context.Context, c *engine.Command, s *project.Unit, o LockOptions) (driver.LockFile, error) {
	request := driver.LockRequest{Fields: s.Desired.Unit.Spec.Fields, Worktree: c.Project.Repo.Root, Project: c.Project.Files.Project, Platforms: o.Platforms, Upgrade: o.Upgrade}
	for name, value := range s.Desired.Unit.Spec.EnvValues {
		request.Env = append(request.Env, name+"="+value)
	}
	c.Engine.Observer.Notice("locking the providers of " + string(s.Desired.Unit.Name))
	return s.Driver.(driver.Locker).Lock(ctx, request)
}
