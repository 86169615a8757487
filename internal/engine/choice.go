package engine

import (
	"context"
	"maps"
	"path"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Choice names several environments for one command. The zero Choice leaves it to Options.Environment.
type Choice struct {
	// Patterns holds names and globs.
	Patterns []string
	All      bool
}

// Several reports whether the command was asked for several environments, however many there turn out to be.
func (c Choice) Several() bool { return c.All || len(c.Patterns) > 0 }

// Flags returns the flags that make the choice.
func (c Choice) Flags() []string {
	flags := report.Command{}.Flag("--all-environments", c.All)
	for _, pattern := range c.Patterns {
		flags = flags.With("--environments", pattern)
	}
	return flags
}

// InEnvironments runs a command on the chosen environments, which may be one. It is given those that
// can be read and have a selected unit, and must give up the locks that it takes.
func (e *Engine) InEnvironments(ctx context.Context, name string, o Options, do func(Environments) error) *report.Report {
	stops := map[unit.EnvironmentName]error{}
	result := e.InTree(ctx, name, o, func(c *Command) error {
		var preparing parallel.Group
		preparing.Go(func() { c.Store.Prepare(ctx) })
		err := c.loadManifests(ctx)
		if preparing.Wait(); err != nil {
			return err
		}
		c.stops = stops
		if err = c.inChosen(ctx, do); err != nil {
			// An empty part would read as a success.
			c.Report.Arrange(slices.DeleteFunc(c.Report.Order, func(name unit.EnvironmentName) bool { return stops[name] == nil && len(c.Report.Of(name).Units) == 0 }))
		}
		return err
	})
	for name, err := range stops {
		result.Of(name).Fail(err)
	}
	return result.Total()
}

func (c *Command) inChosen(ctx context.Context, do func(Environments) error) error {
	chosen, err := c.openChosen(ctx)
	if err == nil && len(chosen) > 0 {
		chosen, err = chosen.narrow()
	}
	if err != nil {
		return err
	}
	if c.Report.Arrange(slices.Concat(chosen.upstreamFirst(), slices.Sorted(maps.Keys(c.stops)))); len(chosen) == 0 {
		return nil
	}
	return do(chosen)
}

// openChosen gives each chosen environment its part of the report, and returns those that can be read.
func (c *Command) openChosen(ctx context.Context) (chosen Environments, err error) {
	names, err := c.choose(ctx)
	if err != nil {
		return nil, err
	}
	if c.Options.Choice.Several() {
		c.Report.Divide(names)
	} else {
		c.Report.Environment = names[0]
	}
	for _, name := range names {
		if !c.Options.Selection.MayReach(name, names) {
			continue
		}
		if env, err := c.Environment(ctx, name); err != nil {
			c.Stop(name, err)
		} else {
			chosen = append(chosen, env)
		}
	}
	return chosen, nil
}

// choose returns the names of the chosen environments, in order.
func (c *Command) choose(ctx context.Context) (names []unit.EnvironmentName, err error) {
	choice := c.Options.Choice
	if c.Options.Choose != nil {
		name, err := c.Options.Choose(ctx, c)
		return []unit.EnvironmentName{name}, err
	}
	if !choice.Several() {
		name, err := c.ChooseEnvironment(ctx, c.Options.Environment)
		return []unit.EnvironmentName{name}, err
	}
	if choice.All {
		return c.Project.Manifests.EnvironmentNames(), nil
	}
	var faults finding.List
	for _, pattern := range choice.Patterns {
		matched, err := c.match(ctx, pattern)
		names, faults = append(names, matched...), append(faults, finding.From(err, finding.Internal)...)
	}
	slices.Sort(names)
	return slices.Compact(names), faults.Err()
}

// match returns the environments that a name or a glob stands for. One that only the state knows
// must be named in full: all of its units are leaving, and a glob must not bring about their teardown.
func (c *Command) match(ctx context.Context, pattern string) (matched []unit.EnvironmentName, err error) {
	if unit.CheckName("environment", pattern) == nil {
		name, err := c.ChooseEnvironment(ctx, unit.EnvironmentName(pattern))
		return []unit.EnvironmentName{name}, err
	}
	declared := c.Project.Manifests.EnvironmentNames()
	for _, name := range declared {
		ok, err := path.Match(pattern, string(name))
		if err != nil {
			return nil, finding.Usagef("--environments: %q is neither a name nor a glob", pattern).WithHint("a glob may hold *, ? and [a-z], as in 'prod-*'")
		}
		if ok {
			matched = append(matched, name)
		}
	}
	if len(matched) == 0 {
		return nil, finding.Usagef("no declared environment matches %q", pattern).WithHint("%s", finding.OneOf(declared))
	}
	return matched, nil
}

// Stop ends the command's work in one of its environments, if there is an error. The others go on.
func (c *Command) Stop(name unit.EnvironmentName, err error) {
	if err != nil && c.stops[name] == nil {
		c.stops[name] = err
	}
}

// Stopped reports whether an error has ended the command's work in any environment.
func (c *Command) Stopped() bool { return len(c.stops) > 0 }

// Label names a unit as this command's flags and messages do.
func (c *Command) Label(id unit.ID) unit.Name {
	if c.Options.Choice.Several() {
		return id.Qualified()
	}
	return id.Unit
}
