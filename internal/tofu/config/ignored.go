package config

import (
	"io/fs"
	"path"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// offTree returns the files that the tool would load from the user's own copy of
// the root module, and that the tree lacks.
func (t Tool) offTree(spec Spec, subject driver.Subject) []string {
	dir, faults := spec.Source.dir(subject.Project)
	if subject.Disk == nil || spec.Source.Remote != nil || faults != nil {
		return nil
	}
	names := module.AutoVarFiles(subject.Disk, dir)
	entries, _ := fs.ReadDir(subject.Disk, dir) // a folder that isn't on disk hides nothing
	for _, entry := range entries {
		if !entry.IsDir() && module.IsConfigFile(entry.Name(), t.isOpenTofu()) {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := fs.Stat(subject.Source, name)
		return err == nil
	})
}

// checkIgnored stops a run that would plan without values or resources that the user's own runs have.
func (i inspection) checkIgnored(offTree []string) {
	for _, name := range offTree {
		if i.covered(name) || !i.subject.Ignored(name) {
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
