package engine

import (
	"cmp"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Select returns the units that the command works on in this environment.
func (e *Environment) Select() (names []unit.Name, err error) {
	selection, selected := e.Command.Options.Selection, e.Command.selected
	if !selection.Narrows() {
		return e.Names(), nil
	}
	if selected == nil {
		if err := e.RequireKnown(selection.Units...); err != nil {
			return nil, err
		}
		if selected, err = (Environments{e}).selectUnits(); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(e.Names(), func(name unit.Name) bool { return !selected[e.ID(name)] }), nil
}

// narrow settles which units the command works on, and returns the environments that have any of them.
func (all Environments) narrow() (kept Environments, err error) {
	c := all.Command()
	if !c.Options.Selection.Narrows() {
		return all, nil
	}
	if c.selected, err = all.selectUnits(); err != nil {
		return nil, err
	}
	reached := map[unit.EnvironmentName]bool{}
	for id := range c.selected {
		reached[id.Environment] = true
	}
	return slices.DeleteFunc(all, func(e *Environment) bool { return !reached[e.Name] }), nil
}

func (all Environments) selectUnits() (map[unit.ID]bool, error) {
	selection := all.Command().Options.Selection
	var named []unit.ID
	var faults finding.List
	for _, written := range selection.Units {
		ids, err := all.find(written)
		named, faults = append(named, ids...), append(faults, finding.From(err, finding.Usage)...)
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return selection.From(unitGraph{all}, named)
}

// unitGraph is the units of some environments, as a selection sees them.
type unitGraph struct{ Environments }

func (g unitGraph) Labels(id unit.ID) map[string]string { return g.Get(id.Environment).Labels(id.Unit) }

func (g unitGraph) Producers(id unit.ID) []unit.ID {
	if env := g.Get(id.Environment); env != nil {
		return env.Producers(id.Unit)
	}
	return nil
}

// find returns the units that a name stands for: ENV/UNIT for one, and UNIT for that of each environment which has it.
func (all Environments) find(written unit.Name) (ids []unit.ID, err error) {
	c := all.Command()
	if id, qualified := written.Split(); qualified {
		switch env := all.Get(id.Environment); {
		case env != nil:
			return []unit.ID{id}, env.RequireKnown(id.Unit)
		case c.stops[id.Environment] != nil:
			return []unit.ID{id}, nil // its part of the report says why nothing is known of it
		default:
			return nil, finding.Usagef("%q is no unit of the environments that this command works on", written).
				WithHint("write UNIT or ENV/UNIT, and choose that environment with --environments")
		}
	}
	if len(all) == 1 {
		return []unit.ID{all[0].ID(written)}, all[0].RequireKnown(written)
	}
	var known []unit.Name
	for _, env := range all {
		if known = append(known, env.Names()...); env.Knows(written) {
			ids = append(ids, env.ID(written))
		}
	}
	if len(ids) == 0 {
		slices.Sort(known)
		return nil, finding.Usagef("none of the environments %s has a unit %q", all, written).WithHint("%s", finding.Suggest(written, slices.Compact(known)))
	}
	return ids, nil
}

// SelectedUnit returns the one selected unit that a flag names. A bare name must not
// stand for several, since what is meant for staging would then reach production.
func (all Environments) SelectedUnit(flag string, written unit.Name) (unit.ID, error) {
	c := all.Command()
	ids, err := all.find(written)
	if err != nil {
		return unit.ID{}, err
	}
	var candidates []unit.Name
	var found unit.ID
	for _, id := range ids {
		env := all.Get(id.Environment)
		if env == nil {
			return id, nil
		}
		selected, selectErr := env.Select()
		if err = cmp.Or(err, selectErr); slices.Contains(selected, id.Unit) {
			found, candidates = id, append(candidates, id.Qualified())
		}
	}
	_, qualified := written.Split()
	switch {
	case err != nil:
		return found, err
	case len(candidates) == 0:
		return found, finding.Usagef("%s names %s, which is not selected", flag, written).WithHint("add -u %s, or leave it out", written)
	case len(candidates) > 1, !qualified && c.Stopped():
		return found, finding.Usagef("%s names %s, but not its environment", flag, written).WithHint("write it as ENV/UNIT, such as %s", words.Join(candidates))
	}
	return found, nil
}
