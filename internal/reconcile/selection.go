package reconcile

import (
	"slices"

	"nyl/internal/finding"
	"nyl/internal/unit"
)

// Selection narrows a command to some units. The zero Selection is all of them.
type Selection struct {
	Units            []unit.Name
	Selector         string
	WithDependencies bool
	WithDependents   bool
}

func (s Selection) narrows() bool { return len(s.Units) > 0 || s.Selector != "" }

// selectUnits returns the units that are named or that the selector matches,
// with their neighbours if asked, in the order of names.
func (e *environment) selectUnits() ([]unit.Name, error) {
	selection, names := e.options.Selection, e.names()
	if !selection.narrows() {
		return names, nil
	}
	if err := e.requireKnown(selection.Units...); err != nil {
		return nil, err
	}
	seeds := slices.Clone(selection.Units)
	if selection.Selector != "" {
		matched, err := e.matchSelector(selection.Selector, names)
		if err != nil {
			return nil, err
		}
		seeds = append(seeds, matched...)
	}
	chosen := setOf(seeds)
	if selection.WithDependencies {
		reach(seeds, e.needs, chosen)
	}
	if selection.WithDependents {
		dependents := map[unit.Name][]unit.Name{}
		for _, name := range names {
			for _, producer := range e.needs(name) {
				dependents[producer] = append(dependents[producer], name)
			}
		}
		reach(seeds, func(name unit.Name) []unit.Name { return dependents[name] }, chosen)
	}
	return slices.DeleteFunc(names, func(name unit.Name) bool { return !chosen[name] }), nil
}

func (e *environment) matchSelector(text string, names []unit.Name) ([]unit.Name, error) {
	selector, err := unit.ParseSelector(text)
	if err != nil {
		return nil, err
	}
	matched := slices.DeleteFunc(slices.Clone(names), func(name unit.Name) bool {
		if u := e.declaration(name); u != nil {
			return !selector.Matches(u.Labels)
		}
		return !selector.Matches(e.ledger.get(name).Labels)
	})
	if len(matched) == 0 {
		return nil, usagef("no unit of environment %s matches the selector %q", e.name, text).WithHint("compare it with the units' metadata.labels")
	}
	return matched, nil
}

// requireKnown refuses a name that is neither declared nor recorded.
func (e *environment) requireKnown(names ...unit.Name) error {
	var faults finding.List
	for _, name := range names {
		switch {
		case e.declared.Units[name] != nil || e.ledger.get(name) != nil:
		case e.declared.Disabled[name] != nil:
			faults = append(faults, usagef("unit %q is disabled, and nothing is recorded of it", name).WithHint("set enabled: true"))
		default:
			faults = append(faults, usagef("environment %s has no unit %q", e.name, name).WithHint("%s", finding.Suggest(name, e.names())))
		}
	}
	return faults.Err()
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
