package scaffold

import (
	"cmp"
	"path"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// edge leads to what an instance runs after: a new instance, or else a unit that the project has.
type edge struct {
	producer *instance
	owner    proposal.Owner
	reason   edgeReason
	at       finding.Position
}

type edgeReason int

const (
	// edgeDeclared is an entry of depends_on in atlantis.yaml.
	edgeDeclared edgeReason = iota
	// edgeRead is a terraform_remote_state that names the producer's state.
	edgeRead
	// edgeInferred is one of which only the key is known to match.
	edgeInferred
)

func (e edge) environment() string {
	if e.producer != nil {
		return e.producer.place.environment
	}
	return string(e.owner.Environment)
}

// link gives each new instance its edges.
func link(r proposal.Repository, all []*instance) {
	for _, i := range all {
		if i.declared || i.module == nil {
			continue
		}
		for _, state := range i.module.RemoteStates {
			i.linkRead(r, all, state)
		}
		if i.project == nil {
			continue
		}
		for _, name := range i.project.DependsOn {
			if at := slices.IndexFunc(all, func(other *instance) bool { return other.project != nil && other.project.Name == name }); at >= 0 {
				i.addEdge(r, all[at], edgeDeclared, i.project.at)
			} else {
				i.note(doubt("depends_on names the project %q, which has no unit", name).WithHint("add the right unit to dependsOn").At(i.project.at))
			}
		}
	}
}

func (i *instance) linkRead(r proposal.Repository, all []*instance, state module.RemoteState) {
	if scope, isKnown := i.scopeRead(state); isKnown {
		if owner, isOwned := ownerOf(r, scope); isOwned {
			i.edges = append(i.edges, edge{owner: owner, reason: edgeRead, at: state.Position})
		} else if at := slices.IndexFunc(all, func(other *instance) bool { return other.scope == scope }); at >= 0 {
			i.addEdge(r, all[at], edgeRead, state.Position)
		}
		return
	}
	matches := slices.DeleteFunc(slices.Clone(all), func(other *instance) bool { return other.root == i.root || !other.mayBe(state.Partial) })
	if len(matches) > 1 {
		matches = slices.DeleteFunc(matches, func(other *instance) bool { return other.name != i.name })
	}
	if len(matches) == 1 {
		i.addEdge(r, matches[0], edgeInferred, state.Position)
		return
	}
	i.note(finding.Warnf(proposal.CodeUndecided, "only a run can tell which state this reads").
		WithHint("if it is another unit's, add dependsOn: [{unit: NAME, track: true}]").At(state.Position))
}

// scopeRead needs only those settings that say where a state is.
func (i *instance) scopeRead(state module.RemoteState) (scope driver.Scope, isKnown bool) {
	if p := state.Partial; p != nil && p.WorkspaceKnown && !slices.ContainsFunc(p.Unknown, func(name string) bool { return isLocating(p.Backend, name) }) {
		state.Backend, state.Config, state.Workspace = p.Backend, p.Config, p.Workspace
	}
	scope = config.ScopeOf(state.Backend, state.Config, cmp.Or(state.Workspace, config.DefaultWorkspace), "")
	if scope.Type == localBackend && !path.IsAbs(scope.Address) {
		scope.Address = i.root.absolute(scope.Address)
	}
	return scope, state.Backend != ""
}

// mayBe reports whether a state has this instance's key, and nothing that is known of it differs.
func (i *instance) mayBe(state *module.PartialState) bool {
	if state == nil || i.scope.IsZero() || state.Backend != i.scope.Type || state.Config.Field(keySetting(state.Backend)).IsZero() {
		return false
	}
	return (!state.WorkspaceKnown || cmp.Or(state.Workspace, config.DefaultWorkspace) == i.workspace) &&
		!slices.ContainsFunc(state.Config.Names(), func(name string) bool {
			return isLocating(state.Backend, name) && !state.Config.Field(name).Equal(i.settings.Field(name))
		})
}

func (i *instance) addEdge(r proposal.Repository, producer *instance, reason edgeReason, at finding.Position) {
	switch {
	case producer == i:
	case producer.declared:
		if owner, isOwned := ownerOf(r, producer.scope); isOwned {
			i.edges = append(i.edges, edge{owner: owner, reason: reason, at: at})
		}
	case producer.reaches(i, map[*instance]bool{}):
		i.note(finding.Warnf(proposal.CodeUndecided, "%s and %s read each other's states, so the first does not depend on the second", i.from(), producer.from()).
			WithHint("break the cycle, or run this unit with --refresh after the other has changed").At(at))
	default:
		i.edges = append(i.edges, edge{producer: producer, reason: reason, at: at})
	}
}

func (i *instance) reaches(goal *instance, seen map[*instance]bool) bool {
	if i == goal || i == nil || seen[i] {
		return i == goal
	}
	seen[i] = true
	return slices.ContainsFunc(i.edges, func(e edge) bool { return e.producer.reaches(goal, seen) })
}

func (i *instance) leavesEnvironment(e edge) bool { return e.environment() != i.place.environment }

// dropForeignEdges leaves a remark for each edge into another environment, which dependsOn can't express.
func (i *instance) dropForeignEdges() {
	for _, e := range i.edges {
		if i.leavesEnvironment(e) {
			i.note(finding.Warnf(proposal.CodeUndecided, "this needs a unit of environment %s, where dependsOn does not reach", e.environment()).
				WithHint("reconcile that environment first, or pass the values with fromUnit").At(e.at))
		}
	}
	i.edges = slices.DeleteFunc(i.edges, i.leavesEnvironment)
}
