package config

import (
	"io/fs"
	"path"
	"slices"
	"testing/fstest"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// diskOnly returns the files that the tool would load from the user's own copy of
// the root module, and that the tree lacks.
func (t Tool) diskOnly(spec Spec, request driver.InspectRequest) []string {
	dir, faults := spec.Source.dir(request.Project)
	if request.Disk == nil || spec.Source.Remote != nil || faults != nil {
		return nil
	}
	return lacking(request.Source, append(module.AutoVarFiles(request.Disk, dir), t.configFiles(request.Disk, dir)...))
}

// withExternalModules adds to the source the external files of modules that the root may call, such as a vendored one.
func (t Tool) withExternalModules(spec Spec, request driver.InspectRequest) fs.FS {
	root, _ := spec.Source.dir(request.Project) // assemble reports its faults
	added := fstest.MapFS{}
	for name, content := range request.External {
		inSubmodule := slices.ContainsFunc(request.Submodules, func(folder string) bool { return within(name, folder) })
		if module.IsConfigFile(path.Base(name), t.isOpenTofu()) && path.Dir(name) != root && !inSubmodule {
			added[name] = &fstest.MapFile{Data: content}
		}
	}
	if len(added) == 0 {
		return request.Source
	}
	return overlay{base: request.Source, added: added}
}

// diskOnlyInCalls is diskOnly for the local modules.
func (i inspection) diskOnlyInCalls() []string {
	var names []string
	for _, call := range i.module.Calls {
		if call.Dir != "" && i.request.Disk != nil && i.spec.Source.Remote == nil {
			names = append(names, i.tool.configFiles(i.request.Disk, call.Dir)...)
		}
	}
	slices.Sort(names)
	return lacking(i.request.Source, slices.Compact(names))
}

// configFiles returns the paths of a folder's configuration files; none if it can't be read.
func (t Tool) configFiles(tree fs.FS, dir string) []string {
	var names []string
	entries, _ := fs.ReadDir(tree, dir)
	for _, entry := range entries {
		if !entry.IsDir() && module.IsConfigFile(entry.Name(), t.isOpenTofu()) {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

func lacking(tree fs.FS, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := fs.Stat(tree, name)
		return err == nil
	})
}

// checkIgnored stops a run that would plan without values or resources that the user's own runs have.
func (i inspection) checkIgnored(diskOnly []string) {
	for _, name := range diskOnly {
		if i.covered(name) || !i.request.Ignored(name) {
			continue
		}
		report := finding.Errorf
		if module.IsConfigFile(path.Base(name), true) && module.IsOverride(path.Base(name)) {
			report = finding.Warnf
		}
		shown := i.source.Display(name)
		i.report(report(CodeFileIgnored, "%s loads %s in your worktree, but Git ignores it, so a run would go without it", i.tool.Kind, shown).
			WithHint("commit it, list it under externalFiles, or remove it").At(finding.Position{File: shown}))
	}
}
