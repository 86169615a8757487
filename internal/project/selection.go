package project

import (
	"fmt"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Selection narrows a command to some units. The zero Selection is all of them.
type Selection struct {
	// Units holds UNIT or ENV/UNIT.
	Units            []unit.Name
	Selector         string
	WithDependencies bool
	WithDependents   bool
}

// Narrows reports whether it leaves any unit out.
func (s Selection) Narrows() bool { return len(s.Units) > 0 || s.Selector != "" }

// Flags returns the flags that make the selection.
func (s Selection) Flags() []string {
	var flags report.Command
	for _, name := range s.Units {
		flags = flags.Unit(name)
	}
	return flags.Option("-l", s.Selector).Flag("--with-dependencies", s.WithDependencies).Flag("--with-dependents", s.WithDependents)
}

// Named returns the units of an environment that -u names.
func (s Selection) Named(environment unit.EnvironmentName) unit.Set {
	named := unit.Set{}
	for _, written := range s.Units {
		if id, qualified := written.Split(); !qualified {
			named[written] = true
		} else if id.Environment == environment {
			named[id.Unit] = true
		}
	}
	return named
}

// MayReach reports whether one of the chosen environments has to be read to make the selection.
func (s Selection) MayReach(environment unit.EnvironmentName, chosen []unit.EnvironmentName) bool {
	return len(s.Units) == 0 || s.Selector != "" || s.WithDependencies || s.WithDependents || slices.ContainsFunc(s.Units, func(written unit.Name) bool {
		id, qualified := written.Split()
		return !qualified || id.Environment == environment || !slices.Contains(chosen, id.Environment)
	})
}

// Graph is the units to select from. Its String names their environments.
type Graph interface {
	fmt.Stringer
	Units() []unit.ID
	Producers(unit.ID) []unit.ID
	Labels(unit.ID) map[string]string
}

// From returns the named units and those that the selector matches, with their neighbours if asked.
func (s Selection) From(graph Graph, named []unit.ID) (map[unit.ID]bool, error) {
	all, seeds := graph.Units(), slices.Clone(named)
	if s.Selector != "" {
		selector, err := unit.ParseSelector(s.Selector)
		if err != nil {
			return nil, err
		}
		matched := slices.DeleteFunc(slices.Clone(all), func(id unit.ID) bool { return !selector.Matches(graph.Labels(id)) })
		if len(matched) == 0 {
			return nil, finding.Usagef("no unit of environment %s matches the selector %q", graph, s.Selector).WithHint("compare it with the units' metadata.labels")
		}
		seeds = append(seeds, matched...)
	}
	chosen := setOf(seeds)
	if s.WithDependencies {
		reach(seeds, graph.Producers, chosen)
	}
	if s.WithDependents {
		dependents := map[unit.ID][]unit.ID{}
		for _, id := range all {
			for _, producer := range graph.Producers(id) {
				dependents[producer] = append(dependents[producer], id)
			}
		}
		reach(seeds, func(id unit.ID) []unit.ID { return dependents[id] }, chosen)
	}
	return chosen, nil
}

// reach marks all that can be reached from the seeds.
func reach(seeds []unit.ID, next func(unit.ID) []unit.ID, marked map[unit.ID]bool) {
	seen := setOf(seeds)
	for queue := slices.Clone(seeds); len(queue) > 0; queue = queue[1:] {
		for _, id := range next(queue[0]) {
			if !seen[id] {
				seen[id], marked[id] = true, true
				queue = append(queue, id)
			}
		}
	}
}
