package scaffold

import (
	"fmt"
	"maps"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/proposal"
)

// group is the instances that one document stands for, each in another environment.
type group struct {
	members []*instance
	name    string
}

func (g *group) environments() (names []string) {
	for _, i := range g.members {
		names = append(names, i.place.environment)
	}
	return names
}

// grouping is all groups, and the one of each instance.
type grouping struct {
	groups []*group
	of     map[*instance]*group
}

// groupInstances joins those of a family that differ only in what placeholders can say.
func groupInstances(r proposal.Repository, all []*instance) grouping {
	g := grouping{of: map[*instance]*group{}}
	for _, i := range all {
		at := slices.IndexFunc(g.groups, func(other *group) bool { return other.takes(r, i) })
		if at < 0 {
			at, g.groups = len(g.groups), append(g.groups, &group{})
		}
		g.groups[at].members, g.of[i] = append(g.groups[at].members, i), g.groups[at]
	}
	for g.splitByProducers() {
	}
	g.name(r)
	return g
}

func (g *group) takes(r proposal.Repository, i *instance) bool {
	first := g.members[0]
	errorsOf := func(i *instance) finding.List {
		return slices.DeleteFunc(slices.Clone(i.findings), func(f finding.Finding) bool { return f.Severity != finding.SeverityError })
	}
	if first.place.family != i.place.family || slices.Contains(g.environments(), i.place.environment) ||
		first.root.tool != i.root.tool || first.root.backendType() != i.root.backendType() || !slices.Equal(errorsOf(first), errorsOf(i)) {
		return false
	}
	joined := group{members: append(slices.Clip(g.members), i)}
	_, ok := joined.spec(r, newValues())
	return ok
}

// splitByProducers parts one group whose members run after different units, and reports whether there was one.
func (g *grouping) splitByProducers() bool {
	producers := func(i *instance) []string {
		var all []string
		for _, e := range i.edges {
			all = append(all, fmt.Sprint(slices.Index(g.groups, g.of[e.producer]), e.owner.Unit, e.reason))
		}
		return sortedSet(all)
	}
	for n, whole := range g.groups {
		likeFirst := func(i *instance) bool { return slices.Equal(producers(i), producers(whole.members[0])) }
		rest := &group{members: slices.DeleteFunc(slices.Clone(whole.members), likeFirst)}
		if len(rest.members) == 0 {
			continue
		}
		whole.members = slices.DeleteFunc(whole.members, func(i *instance) bool { return slices.Contains(rest.members, i) })
		for _, i := range rest.members {
			g.of[i] = rest
		}
		g.groups = slices.Insert(g.groups, n+1, rest)
		return true
	}
	return false
}

// name goes by a lone instance's Atlantis project, else by the family, else by the first member.
func (g *grouping) name(r proposal.Repository) {
	taken, inFamily := map[string]bool{}, map[string]int{}
	for _, e := range r.Existing {
		taken[e.From] = true
	}
	for _, each := range g.groups {
		inFamily[each.members[0].place.family]++
	}
	places := map[*group]string{}
	for _, each := range g.groups {
		first := each.members[0]
		place := first.place.family
		isAlone := len(each.members) == 1
		if isAlone && first.project != nil && first.project.Name != "" {
			place = proposal.Name(first.project.Name)
		} else if isAlone && (inFamily[place] > 1 || slices.ContainsFunc(r.Existing, func(e proposal.Existing) bool { return e.Dir == first.root.dir })) {
			place = first.from()
		}
		if taken[place] {
			place = first.from()
		}
		for taken[place] {
			place += "#"
		}
		places[each], taken[place] = place, true
	}
	names := r.UnitNames(slices.Collect(maps.Values(places)))
	for each, place := range places {
		each.name = names[place]
	}
}
