package scaffold

import (
	"maps"
	"os"
	"path"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// instance is a root with one of its setups. It becomes a unit of one environment.
type instance struct {
	setup
	root *root
	// module has been read with the setup's values. It is nil if that failed.
	module *module.Module
	// settings is all of the backend's, and scope is zero unless they locate a state.
	settings        digest.Value
	scope           driver.Scope
	globs, external []string
	outputs         driver.Outputs
	// declared says that the project has a unit for it.
	declared bool
	edges    []edge
	place    placement
}

func (r *root) instance(s setup) *instance {
	i := &instance{setup: s, root: r}
	i.note(r.findings...)
	for _, file := range s.varFiles {
		i.note(file.faults...)
	}
	given := r.inputs(s)
	var faults finding.List
	i.module, faults = r.loader.Load(r.dir, given)
	i.note(faults...)
	if i.module != nil {
		i.locate()
		i.listInputs()
		i.listOutputs()
		i.admitVariables(given)
	}
	if isSample(r.shown(r.dir)) && !r.isProven() {
		i.note(undecided("the module lies among examples").WithHint("check that it is in use"))
	}
	i.declared = i.isDeclared()
	return i
}

// inputs works out the variables by the tools' precedence.
func (r *root) inputs(s setup) module.Inputs {
	values := map[string]digest.Value{}
	for _, name := range module.AutoVarFiles(r.repository.Disk, r.dir) {
		maps.Copy(values, r.readSettingsFile(name).values) // validation names one that is broken
	}
	for _, file := range s.varFiles {
		maps.Copy(values, file.values)
	}
	maps.Copy(values, s.variables)
	return module.Inputs{Values: values, Workspace: s.workspace, Unknown: func(name string) bool {
		_, isGiven := values[name]
		return !isGiven && r.takesFromEnvironment(s, name)
	}}
}

// takesFromEnvironment reports whether a variable is set as TF_VAR_*: by the setup, by a script, or in this shell.
func (r *root) takesFromEnvironment(s setup, variable string) bool {
	_, inShell := os.LookupEnv("TF_VAR_" + variable)
	_, isFixed := s.envValues["TF_VAR_"+variable]
	return inShell || isFixed || slices.Contains(s.passthrough, "TF_VAR_"+variable) || slices.Contains(r.mentions.variables, variable)
}

// needs reports whether a script names a var file, or a required variable gets its value from nowhere else.
func (r *root) needs(file settingsFile, s setup) bool {
	given := r.inputs(s).Values
	for name := range file.values {
		if _, has := given[name]; !has && r.module.Variables[name].Required {
			return true
		}
	}
	return slices.Contains(r.mentions.varFiles, path.Base(file.path))
}

func (i *instance) listInputs() {
	r := i.root.repository
	var varFiles []string
	for _, file := range i.varFiles {
		varFiles = append(varFiles, file.path)
	}
	i.globs, i.external = config.Worktree{Files: r.Files, Disk: r.Disk, Ignored: r.Ignored}.InputsOf(i.module, varFiles)
}

// listOutputs takes a type that the module's text doesn't give from a local state, if there is one.
func (i *instance) listOutputs() {
	var applied digest.Value
	if i.scope.Type == localBackend {
		content, _ := os.ReadFile(i.scope.Address)
		applied, _ = digest.Parse(content) // a state that can't be read tells no types
	}
	i.outputs = driver.Outputs{}
	for name, output := range i.module.Outputs {
		declared := driver.Output{Type: output.Type, Description: output.Description, Sensitive: output.Sensitive, Nullable: output.Nullable}
		if value := applied.Field("outputs").Field(name).Field("value"); !value.IsZero() {
			declared.Type, declared.Nullable = driver.OutputType(value.Type().String()), false
		} else if declared.Type == "" {
			declared.Type = driver.OutputAny
		}
		i.outputs[name] = declared
	}
}

// admitVariables lets the tool find what it found in the user's shell: credentials, and values for variables.
func (i *instance) admitVariables(given module.Inputs) {
	backends := []string{i.root.backendType()}
	for _, state := range i.module.RemoteStates {
		if backends = append(backends, state.Backend); state.Partial != nil {
			backends = append(backends, state.Partial.Backend)
		}
	}
	admitted := slices.Concat(i.passthrough, proposal.Passthrough(backends, i.module.Plugins))
	for name := range i.module.Variables {
		if _, isFixed := i.envValues["TF_VAR_"+name]; given.Unknown(name) && !isFixed {
			admitted = append(admitted, "TF_VAR_"+name)
		}
	}
	i.passthrough = sortedSet(admitted)
	i.note(config.UnsetVariables(i.module, given)...)
}

// awaitsList reports whether a listing of the backend's workspaces would settle the instance's state.
func (i *instance) awaitsList() bool { return i.needsList && !i.scope.IsZero() }

// from is the place that the instance is proposed for.
func (i *instance) from() string { return i.root.placeOf(i.name) }

func (r *root) placeOf(setupName string) string {
	if setupName == "" {
		return r.shown(r.dir)
	}
	return r.shown(r.dir) + "#" + setupName
}

func (r *root) wasProposed(setupName string) bool {
	return slices.ContainsFunc(r.repository.Existing, func(e proposal.Existing) bool { return e.MadeFrom(r.placeOf(setupName)) })
}

// isDeclared leaves a folder alone once someone has written a unit for it, but for a further state that is certain.
func (i *instance) isDeclared() bool {
	r := i.root
	units := slices.DeleteFunc(slices.Clone(r.repository.Existing), func(e proposal.Existing) bool { return e.Dir != r.dir })
	owner, isOwned := ownerOf(r.repository, i.scope)
	isOwned = isOwned && slices.ContainsFunc(units, func(e proposal.Existing) bool { return e.Name == string(owner.Unit) })
	isByHand := slices.ContainsFunc(units, func(e proposal.Existing) bool { return e.From == "" })
	return r.wasProposed(i.name) || isOwned || len(units) > 0 && i.name == "" || isByHand && (i.workspace == config.DefaultWorkspace || i.findings.HasErrors())
}

func ownerOf(r proposal.Repository, scope driver.Scope) (proposal.Owner, bool) {
	if at := slices.IndexFunc(r.Owners, func(o proposal.Owner) bool { return o.Scope == scope }); at >= 0 {
		return r.Owners[at], true
	}
	return proposal.Owner{}, false
}

// separateStates disables the instances that share a state, since either could be the wrong one.
// Validation would too, but with them the other environments of their units.
func separateStates(all []*instance) {
	byScope := map[driver.Scope][]*instance{}
	for _, i := range all {
		if !i.scope.IsZero() && !i.findings.HasErrors() {
			byScope[i.scope] = append(byScope[i.scope], i)
		}
	}
	for _, rivals := range byScope {
		for n, i := range rivals {
			if len(rivals) > 1 {
				i.note(finding.Errorf(proposal.CodeUndecided, "%s and %s would own the same state", i.from(), rivals[(n+1)%len(rivals)].from()).
					WithHint("complete their backend or workspace, or keep only one"))
			}
		}
	}
}
