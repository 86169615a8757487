package project

import (
	"slices"

	"nyl/internal/finding"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Selection narrows a command to some units. The zero Selection is all of them.
type Selection struct {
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

// Graph is the units to select from.
type Graph interface {
	// Names has producers first.
	Names() []unit.Name
	Needs(unit.Name) []unit.Name
	Labels(unit.Name) map[string]string
}

// From returns the units that are named or that the selector matches, with their
// neighbours if asked, in the graph's order.
func (s Selection) From(graph Graph, environment unit.EnvironmentName) ([]unit.Name, error) {
	names := graph.Names()
	if !s.Narrows() {
		return names, nil
	}
	seeds := slices.Clone(s.Units)
	if s.Selector != "" {
		selector, err := unit.ParseSelector(s.Selector)
		if err != nil {
			return nil, err
		}
		matched := slices.DeleteFunc(slices.Clone(names), func(name unit.Name) bool { return !selector.Matches(graph.Labels(name)) })
		if len(matched) == 0 {
			return nil, finding.Usagef("no unit of environment %s matches the selector %q", environment, s.Selector).WithHint("compare it with the units' metadata.labels")
		}
		seeds = append(seeds, matched...)
	}
	chosen := setOf(seeds)
	if s.WithDependencies {
		reach(seeds, graph.Needs, chosen)
	}
	if s.WithDependents {
		dependents := map[unit.Name][]unit.Name{}
		for _, name := range names {
			for _, producer := range graph.Needs(name) {
				dependents[producer] = append(dependents[producer], name)
			}
		}
		reach(seeds, func(name unit.Name) []unit.Name { return dependents[name] }, chosen)
	}
	return slices.DeleteFunc(names, func(name unit.Name) bool { return !chosen[name] }), nil
}

// reach marks all that can be reached from the seeds.
func reach(seeds []unit.Name, next func(unit.Name) []unit.Name, marked map[unit.Name]bool) {
	seen := setOf(seeds)
	for queue := slices.Clone(seeds); len(queue) > 0; queue = queue[1:] {
		for _, name := range next(queue[0]) {
			if !seen[name] {
				seen[name], marked[name] = true, true
				queue = append(queue, name)
			}
		}
	}
}
