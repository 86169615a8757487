package scaffold

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"nyl/internal/proposal"
)

// placement says which environment an instance goes into.
type placement struct {
	environment string
	// family is a path that the instances share which differ only by their environments. It names their unit.
	family string
}

// stageIn returns the word of a name that says how near to production it is, or "".
func stageIn(name string) string {
	stages := strings.Fields("dev devel develop development test testing tst qa uat sit int integration stage staging stg preprod nonprod prod prd production sandbox")
	for _, word := range wordsOf(name) {
		if slices.Contains(stages, strings.TrimRight(word, "0123456789")) {
			return word
		}
	}
	return ""
}

func isStage(name string) bool { return stageIn(name) != "" }

// place puts the instances into environments, and reports whether those select their units by labels.
// It prefers many environments, but not at the price of a dependency.
func place(r proposal.Repository, all []*instance) (byLabels bool) {
	environments := slices.DeleteFunc(slices.Clone(r.Existing), func(e proposal.Existing) bool { return e.Kind != proposal.KindEnvironment })
	// An environment that selects every unit would take those that are meant for others.
	if at := slices.IndexFunc(environments, func(e proposal.Existing) bool { return len(e.Selector) == 0 }); at >= 0 {
		placeInOne(all, environments[at].Name)
		return false
	}
	if placeInOne(all, proposal.DefaultEnvironment); r.UsesImpliedEnvironment() {
		return false
	}
	placeBySetups(all)
	lost, _ := lostEdges(all)
	placeByFolders(all)
	if lostNow, _ := lostEdges(all); lostNow > lost {
		placeInOne(all, proposal.DefaultEnvironment)
		placeBySetups(all)
	}
	if _, declared := lostEdges(all); declared > 0 && len(environments) == 0 {
		placeInOne(all, proposal.DefaultEnvironment)
	}
	return len(environments) > 0 || slices.ContainsFunc(all, func(i *instance) bool { return i.place.environment != proposal.DefaultEnvironment })
}

func placeInOne(all []*instance, environment string) {
	for _, i := range all {
		i.place = placement{environment, i.root.shown(i.root.dir)}
	}
}

// placeBySetups makes an environment of each name that tells the setups of some root apart, or that all setups have.
func placeBySetups(all []*instance) {
	count, names, shared := map[*root]int{}, map[string]bool{}, map[string]bool{}
	for _, i := range all {
		count[i.root]++
		names[i.name] = true
	}
	for _, i := range all {
		shared[i.name] = shared[i.name] || count[i.root] > 1 || len(names) == 1
	}
	hasSeveral := len(count) < len(all)
	for _, i := range all {
		if i.name != "" && (shared[i.name] || hasSeveral && (isStage(i.name) || i.filesName != "")) {
			i.place = placement{proposal.Name(i.name), i.root.shown(i.root.dir)}
		}
	}
}

// placeByFolders makes an environment of each folder such as envs/prod, if some root has a twin in another.
func placeByFolders(all []*instance) {
	places, count := map[*instance]placement{}, map[string]int{}
	for _, i := range all {
		if p, ok := environmentFolder(i.root.shown(i.root.dir)); ok && i.name == "" {
			places[i] = p
			count[p.family]++
		}
	}
	hasTwin := map[string]bool{}
	for _, p := range places {
		hasTwin[p.environment] = hasTwin[p.environment] || count[p.family] > 1
	}
	for i, p := range places {
		if hasTwin[p.environment] {
			i.place = p
		}
	}
}

func environmentFolder(dir string) (placement, bool) {
	parts := strings.Split(dir, "/")
	for n, part := range parts {
		above := parts[:n]
		isListed := n > 0 && hasFolder(parts[n-1], "env", "envs", "environment", "environments", "stages")
		if isListed {
			above = parts[:n-1]
		}
		// A module that lies right in such a folder may as well be named after an account or an application.
		if (isListed && (n < len(parts)-1 || isStage(part) && len(wordsOf(part)) <= 2) || stageIn(part) == part) && proposal.Name(part) == part {
			return placement{part, cmp.Or(path.Join(slices.Concat(above, parts[n+1:])...), ".")}, true
		}
	}
	return placement{}, false
}

// lostEdges counts the edges between environments, and those of them that someone has declared.
func lostEdges(all []*instance) (lost, declared int) {
	for _, i := range all {
		for _, e := range i.edges {
			if !i.leavesEnvironment(e) {
				continue
			}
			if lost++; e.reason == edgeDeclared {
				declared++
			}
		}
	}
	return lost, declared
}
