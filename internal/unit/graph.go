package unit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"nyl/internal/finding"
)

// link checks an environment's edges and puts its units in order.
func (p *Project) link(e *declaration) (*Environment, finding.List) {
	r := report{faults: slices.Clone(e.faults)}
	names := slices.Sorted(maps.Keys(e.Units))
	search := cycleSearch{project: p, home: e, report: &r, depth: map[address]int{}}
	linked := e.Environment
	linked.Units = make(map[Name]*Unit, len(names))
	for _, name := range names {
		linked.Units[name] = p.checkEdges(&r, e, e.Units[name])
		search.visit(address{e.Name, name})
	}
	p.checkPromotion(&r, e.Name)
	if r.faults.HasErrors() {
		return nil, consolidate(r.faults)
	}
	linked.Order = order(e.Units, names)
	return &linked, consolidate(r.faults)
}

// order repeatedly takes the first unit, by name, whose producers are all taken.
func order(units map[Name]*Unit, sorted []Name) []Name {
	waiting, consumers := map[Name]int{}, map[Name][]Name{}
	var ready []Name
	for _, name := range sorted {
		for _, producer := range units[name].Needs() {
			waiting[name]++
			consumers[producer] = append(consumers[producer], name)
		}
		if waiting[name] == 0 {
			ready = append(ready, name)
		}
	}
	ordered := make([]Name, 0, len(sorted))
	for len(ready) > 0 {
		next := ready[0]
		ordered, ready = append(ordered, next), ready[1:]
		for _, consumer := range consumers[next] {
			if waiting[consumer]--; waiting[consumer] == 0 {
				i, _ := slices.BinarySearch(ready, consumer)
				ready = slices.Insert(ready, i, consumer)
			}
		}
	}
	return ordered
}

// address names a unit among all environments: a cycle may lead through several.
type address struct {
	environment EnvironmentName
	unit        Name
}

type cycleSearch struct {
	*report
	project *Project
	home    *declaration
	path    []address
	// depth is a unit's index in path, or finished.
	depth  map[address]int
	cycles int
}

const (
	finished = -1
	// mostCycles keeps a tangle from being reported at quadratic length.
	mostCycles = 10
)

func (s *cycleSearch) unit(a address) *Unit {
	if a.environment == s.home.Name {
		return s.home.Units[a.unit]
	}
	if environment, ok := s.project.environments[a.environment]; ok {
		return environment.declared().Units[a.unit]
	}
	return nil
}

func (s *cycleSearch) visit(a address) {
	if depth, seen := s.depth[a]; seen {
		if depth != finished {
			s.found(s.path[depth:])
		}
		return
	}
	u := s.unit(a)
	if u == nil {
		return
	}
	s.depth[a], s.path = len(s.path), append(s.path, a)
	for _, name := range u.Needs() {
		s.visit(address{a.environment, name})
	}
	for _, reference := range u.Spec.References {
		if reference.Environment != "" {
			s.visit(address{reference.Environment, reference.Unit})
		}
	}
	s.depth[a], s.path = finished, s.path[:len(s.path)-1]
}

// found reports a cycle from its first member by name, so that it reads the same
// from whichever environment it is reached.
func (s *cycleSearch) found(cycle []address) {
	if s.cycles++; s.cycles > mostCycles {
		return
	}
	first := slices.MinFunc(cycle, func(a, b address) int {
		return cmp.Or(cmp.Compare(a.environment, b.environment), cmp.Compare(a.unit, b.unit))
	})
	start := slices.Index(cycle, first)
	crosses := slices.ContainsFunc(cycle, func(a address) bool { return a.environment != s.home.Name })
	var names []string
	for _, a := range slices.Concat(cycle[start:], cycle[:start+1]) {
		if crosses {
			a.unit = Name(a.environment) + "/" + a.unit
		}
		names = append(names, string(a.unit))
	}
	s.add(finding.Errorf(CodeCycle, "units need each other in a cycle: %s", strings.Join(names, " -> ")).
		WithHint("remove one of these fromUnit or dependsOn edges").At(s.unit(first).Position))
}
