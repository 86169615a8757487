package project

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/parallel"
	"nyl/internal/source"
	"nyl/internal/unit"
)

const mostFilesListed = 20

// DirtyConfiguration returns the manifests and nyl.toml files that differ from HEAD.
func (p *Project) DirtyConfiguration() []string {
	var wasCandidate map[string]bool
	base := p.Tree.Base()
	return slices.DeleteFunc(slices.Clone(p.Tree.Differences()), func(file string) bool {
		inProject := p.Files.Project == "." || strings.HasPrefix(file, p.Files.Project+"/")
		if p.isManifest[file] || file == path.Join(p.Files.Project, unit.ConfigFile) {
			return false
		}
		if base == nil || !inProject {
			return true
		}
		if path.Base(file) == unit.ConfigFile {
			// A nested one counts when it comes or goes, which moves manifests out of the project or into it.
			_, errBefore := fs.Lstat(base, file)
			_, errAfter := fs.Lstat(p.Tree, file)
			return (errBefore == nil) == (errAfter == nil)
		}
		if wasCandidate == nil {
			wasCandidate = setOf(unit.Candidates(driver.Files{FS: base, Project: p.Files.Project}, p.Config, base.Paths()))
		}
		if !wasCandidate[file] {
			return true
		}
		content, err := fs.ReadFile(base, file)
		return err == nil && !unit.IsManifest(content, p.Drivers.Infos()...)
	})
}

func (e *Environment) dirtyFiles(ctx context.Context) []string {
	differences := e.project.Tree.Differences()
	if len(differences) == 0 {
		return nil
	}
	matters := setOf(e.project.DirtyConfiguration())
	for _, files := range parallel.Map(e.Units.Order, func(name unit.Name) []source.File {
		files := e.Unit(ctx, name).inputsIn(e.project.Tree)
		// A deleted input shows only among HEAD's.
		if base := e.project.Tree.Base(); base != nil {
			files = append(files, e.project.describe(ctx, e.Enabled(name), base).inputsIn(base)...)
		}
		return files
	}) {
		for _, file := range files {
			matters[file.Path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(differences), func(file string) bool { return !matters[file] })
}

// withoutNewManifests leaves out the manifests that HEAD lacks. No unit reads
// them, and an untracked file would keep the recorded source from other clones.
func (e *Environment) withoutNewManifests(ctx context.Context, dirty []string) []string {
	base := e.project.Tree.Base()
	if base == nil || len(dirty) == 0 {
		return dirty
	}
	if _, err := fs.Stat(base, e.project.Files.Project); err != nil {
		return dirty // without them, the checkout might lack the project's folder
	}
	listed := map[string]bool{}
	for _, name := range e.Units.Order {
		for _, file := range e.Unit(ctx, name).listed {
			listed[file.Path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(dirty), func(file string) bool {
		_, err := fs.Lstat(base, file)
		return err != nil && e.project.isConfiguration(file) && !listed[file]
	})
}

// Dirty returns the configuration and the inputs that differ from HEAD.
func (e *Environment) Dirty() []string { return e.dirty() }

// ListPaths spells files for a message.
func (p *Project) ListPaths(files []string) string { return ListPaths(p.Files.Project, files) }

// ListPaths is Project.ListPaths for the project in a folder.
func ListPaths(folder string, files []string) string {
	var names []string
	for _, file := range files[:min(len(files), mostFilesListed)] {
		names = append(names, driver.Files{Project: folder}.Display(file))
	}
	if more := len(files) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
