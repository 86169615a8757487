package terragrunt

import (
	"io/fs"
	"path"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// rootModule is the module that a unit runs.
type rootModule struct {
	origin origin
	// loaded is the module with its extra files, or nil. For a remote source it has those alone.
	loaded *module.Module
}

// isKnown reports whether all of the root module has been read.
func (m *rootModule) isKnown() bool {
	return m.loaded != nil && (m.origin.dir != "" || m.origin.generated)
}

// load reads the module, and returns the faults that keep it from being read.
func (m *rootModule) load(tool config.Tool, files *moduleFiles, varFiles []string, variables map[string]digest.Value) finding.List {
	spec := config.Spec{
		Source: config.Source{Inline: generatedModule}, ExtraFiles: slices.Clone(files.extras), VarFiles: varFiles,
		Variables: digest.Object(variables), Workspace: config.DefaultWorkspace,
	}
	if m.origin.dir != "" {
		spec.Source = config.Source{Path: files.tree.Display(m.origin.dir)}
	} else if i := files.extraAt(inlineFile); i >= 0 {
		spec.ExtraFiles[i].Destination = generatedMain
	}
	loaded, faults := tool.Assemble(spec, files.tracked)
	if m.loaded = loaded; loaded == nil {
		return faults
	}
	return nil
}

// inlineFile is where nyl puts an inline source, so a generated file of that name becomes generatedMain.
const (
	inlineFile    = "main.tf"
	generatedMain = "main_generated.tf"
)

// fileGlobs returns the unit's files, or nil if the default serves.
func (m *rootModule) fileGlobs(tree *evaluate.Tree, tracked fs.FS) []string {
	if gitCommit().MatchString(m.origin.address) {
		return []string{"**"} // the module may call any other of its repository
	}
	if m.origin.dir == "" || m.loaded == nil {
		return nil
	}
	covered := []string{m.origin.dir}
	add := func(name string) {
		_, absent := fs.Stat(tracked, name)
		if absent == nil && !slices.ContainsFunc(covered, func(dir string) bool { return isWithin(name, dir) }) {
			covered = append(covered, name)
		}
	}
	for _, call := range m.loaded.Calls {
		for _, name := range append(slices.Clone(call.Links), call.Dir) {
			add(name)
		}
	}
	for _, read := range m.loaded.Reads {
		if read.Kind != module.ReadMention || !tree.IsDir(read.Path) {
			add(read.Path)
		}
	}
	if len(covered) == 1 {
		return nil
	}
	globs := make([]string, len(covered))
	for i, name := range covered {
		if globs[i] = driver.QuoteGlob(tree.Display(name)); tree.IsDir(name) {
			globs[i] = path.Join(globs[i], "**")
		}
	}
	return globs
}
