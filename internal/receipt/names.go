package receipt

import (
	"maps"
	"slices"
	"strings"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// names gives the names of a project's refs. Names that begin with an underscore can't be
// those of environments.
type names struct {
	project string
	shared  bool
	// previews is set for the refs of previews, and stands for the repository that holds them.
	previews string
}

func (r *stateRefs) names() names { return names{string(r.at.Project), r.shared(), r.previews} }

func (n names) asLocal() names  { return names{n.project, false, n.previews} }
func (n names) asShared() names { return names{n.project, true, n.previews} }

const branchPrefix = "refs/heads/"

// BranchFolder starts the name of every branch that holds shared state.
const BranchFolder = "nyl-state/"

// prefix is what the refs that hold the state begin with.
func (n names) prefix() string {
	switch {
	case n.shared:
		return branchPrefix + n.branches()
	case n.previews != "":
		return "refs/nyl-previews/" + n.project + "/"
	default:
		return "refs/nyl/" + n.project + "/"
	}
}

// branches is what the names of the branches of shared state begin with.
func (n names) branches() string {
	if n.previews != "" {
		return PreviewBranchFolder + n.project + "/"
	}
	return BranchFolder + n.project + "/"
}

func (n names) seenPrefix() string {
	if n.previews != "" {
		return "refs/nyl-previews-seen/" + n.project + "/" + n.previews + "/"
	}
	return "refs/nyl-seen/" + n.project + "/"
}

// trackingPattern matches what the user's own fetches keep of shared state.
func (n names) trackingPattern() string {
	return "refs/remotes/*/" + n.branches() + "*/state"
}

func refAt(prefix string, env unit.EnvironmentName, last string) git.RefName {
	return git.RefName(prefix + string(env) + "/" + last)
}

func (n names) state(env unit.EnvironmentName) git.RefName { return refAt(n.prefix(), env, "state") }
func (n names) lease(env unit.EnvironmentName) git.RefName { return refAt(n.prefix(), env, "lease") }

func (n names) sources(env unit.EnvironmentName) git.RefName {
	return refAt(n.prefix(), env, "sources")
}

// private keeps the trees with untracked files. It is always in the clone.
func (n names) private(env unit.EnvironmentName) git.RefName {
	return refAt(n.asLocal().prefix(), env, "private")
}

// marker says that shared state was initialised.
func (n names) marker() git.RefName { return git.RefName(n.prefix() + "_project") }

// known says that an environment has had a shared state.
func (n names) known(env unit.EnvironmentName) git.RefName {
	return git.RefName(n.prefix() + "_known/" + string(env))
}

// seen is the newest state commit that the clone has met.
func (n names) seen(env unit.EnvironmentName) git.RefName {
	if n.shared {
		return refAt(n.seenPrefix(), env, "shared")
	}
	return refAt(n.seenPrefix(), env, "local")
}

// fetchedSources keeps the shared sources that the clone has fetched.
func (n names) fetchedSources(env unit.EnvironmentName) git.RefName {
	return refAt(n.seenPrefix(), env, "sources")
}

// environmentOf returns the environment whose state a ref holds or attests.
func (n names) environmentOf(ref git.RefName) (unit.EnvironmentName, bool) {
	parts := strings.Split(string(ref), "/")
	for _, part := range parts[max(0, len(parts)-2):] {
		env := unit.EnvironmentName(part)
		for _, side := range []names{n.asLocal(), n.asShared()} {
			if (ref == side.state(env) || ref == side.seen(env) || ref == side.known(env)) && checkEnvironment(env) == nil {
				return env, true
			}
		}
	}
	return "", false
}

func (n names) environmentsIn(v view) []unit.EnvironmentName {
	found := map[unit.EnvironmentName]bool{}
	for _, refs := range []git.Refs{v.tips, v.clone} {
		for ref := range refs {
			if env, ok := n.environmentOf(ref); ok {
				found[env] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}
