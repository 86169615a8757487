package scaffold

import (
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/proposal"
	"nyl/internal/words"
)

// documents returns the units, environments and ProviderConfigs of the instances that the project lacks.
func documents(r proposal.Repository, all []*instance) []*proposal.Document {
	link(r, all)
	byLabels := place(r, all)
	fresh := slices.DeleteFunc(slices.Clone(all), func(i *instance) bool { return i.declared })
	separateStates(fresh)
	for _, i := range fresh {
		i.dropForeignEdges()
	}
	grouped, values := groupInstances(r, fresh), newValues()
	var units []*proposal.Document
	var backends []backendUser
	var environments []string
	isSettled := map[string]bool{}
	for _, g := range grouped.groups {
		unit := grouped.document(r, g, values)
		if byLabels {
			unit.Labels = map[string]string{}
			for _, name := range g.environments() {
				maps.Copy(unit.Labels, selectorOf(r, name))
				isSettled[name] = isSettled[name] || !unit.Provisional
			}
			environments = append(environments, g.environments()...)
		}
		if first := g.members[0]; !first.scope.IsZero() && !unit.Provisional {
			backends = append(backends, backendUser{unit, first.scope.Type, first.module.Backend == nil})
		}
		units = append(units, unit)
	}
	shared := shareBackends(r, backends)
	for _, name := range sortedSet(environments) {
		environment := environmentDocument(r, name, values.of[name])
		environment.Provisional = !isSettled[name]
		shared = append(shared, environment)
	}
	return append(shared, units...)
}

func (all grouping) document(r proposal.Repository, g *group, values *environmentValues) *proposal.Document {
	d := &proposal.Document{Kind: g.members[0].root.tool.Kind, Name: g.name, RunsAlone: true}
	d.Provisional = !slices.ContainsFunc(g.members, func(i *instance) bool { return !i.awaitsList() })
	d.Spec, _ = g.spec(r, values) // a group has only members that fit
	d.Spec = append(d.Spec, all.dependsOn(g.members[0]), proposal.Field{
		Name: "approval", Comment: "A plan that changes anything waits for its digest to be approved.",
		Value: digest.Object(map[string]digest.Value{"mode": digest.String("manual"), "bind": digest.String("plan")}),
	})
	var places []string
	for _, i := range g.members {
		places, d.Findings = append(places, i.from()), append(d.Findings, i.findings...)
	}
	d.From, d.Findings = strings.Join(places, proposal.FromSeparator), d.Findings.Distinct()
	return d
}

func (all grouping) dependsOn(i *instance) proposal.Field {
	reasons := map[string][]edgeReason{}
	for _, e := range i.edges {
		name := string(e.owner.Unit)
		if e.producer != nil {
			name = all.of[e.producer].name
		}
		reasons[name] = append(reasons[name], e.reason)
	}
	field := proposal.Field{Name: "dependsOn"}
	var entries []digest.Value
	var inferred []string
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		if slices.Max(reasons[name]) == edgeDeclared {
			entries = append(entries, digest.String(name))
			continue
		}
		entries = append(entries, digest.Object(map[string]digest.Value{"unit": digest.String(name), "track": digest.Bool(true)}))
		field.Comment = "The module reads the tracked units' states, so it is due whenever they change something."
		if !slices.Contains(reasons[name], edgeRead) {
			inferred = append(inferred, name)
		}
	}
	if inferred != nil {
		field.Comment += " Check what is inferred from the state's key alone: " + words.Join(inferred) + "."
	}
	field.Value = unlessEmpty(digest.Array(entries...))
	return field
}

func existingEnvironment(r proposal.Repository, name string) (proposal.Existing, bool) {
	for _, e := range r.Existing {
		if e.Kind == proposal.KindEnvironment && e.Name == name {
			return e, true
		}
	}
	return proposal.Existing{}, false
}

// selectorOf gives each new environment a label of its own, since a unit may be in any set of them.
func selectorOf(r proposal.Repository, environment string) map[string]string {
	if e, has := existingEnvironment(r, environment); has {
		return e.Selector
	}
	return map[string]string{environment: "true"}
}

func environmentDocument(r proposal.Repository, name string, values map[string]digest.Value) *proposal.Document {
	labels := map[string]digest.Value{}
	for label, value := range selectorOf(r, name) {
		labels[label] = digest.String(value)
	}
	return &proposal.Document{Kind: proposal.KindEnvironment, Name: name, Spec: []proposal.Field{
		{Name: "unitSelector", Value: digest.Object(nil).With("matchLabels", digest.Object(labels))},
		{Name: "values", Value: unlessEmpty(digest.Object(values))},
	}}
}
