package reconcile

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/source"
	"nyl/internal/unit"
)

const mostFilesListed = 20

// dirtyConfiguration returns the manifests and nyl.toml files that differ from HEAD.
func (p *project) dirtyConfiguration() []string {
	var wasCandidate map[string]bool
	base := p.tree.Base()
	return slices.DeleteFunc(slices.Clone(p.tree.Differences()), func(file string) bool {
		inProject := p.files.Project == "." || strings.HasPrefix(file, p.files.Project+"/")
		if p.isManifest[file] || file == path.Join(p.files.Project, unit.ConfigFile) {
			return false
		}
		if base == nil || !inProject {
			return true
		}
		if path.Base(file) == unit.ConfigFile {
			// A nested one counts when it comes or goes, which moves manifests out of the project or into it.
			_, errBefore := fs.Lstat(base, file)
			_, errAfter := fs.Lstat(p.tree, file)
			return (errBefore == nil) == (errAfter == nil)
		}
		if wasCandidate == nil {
			wasCandidate = setOf(unit.Candidates(driver.Files{FS: base, Project: p.files.Project}, p.config, base.Paths()))
		}
		if !wasCandidate[file] {
			return true
		}
		content, err := fs.ReadFile(base, file)
		return err == nil && !unit.IsManifest(content, p.Drivers.Infos()...)
	})
}

// dirtyFiles returns the configuration and the inputs that differ from HEAD.
func (e *environment) dirtyFiles(ctx context.Context) []string {
	differences := e.tree.Differences()
	if len(differences) == 0 {
		return nil
	}
	matters := setOf(e.dirtyConfiguration())
	for _, files := range mapAll(e.declared.Order, func(name unit.Name) []source.File {
		files := e.subject(ctx, name).inputsIn(e.tree)
		// A deleted input shows only among HEAD's.
		if base := e.tree.Base(); base != nil {
			files = append(files, e.describe(ctx, e.declared.Units[name], base).inputsIn(base)...)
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
func (e *environment) withoutNewManifests(ctx context.Context, dirty []string) []string {
	base := e.tree.Base()
	if base == nil || len(dirty) == 0 {
		return dirty
	}
	if _, err := fs.Stat(base, e.files.Project); err != nil {
		return dirty // without them, the checkout might lack the project's folder
	}
	listed := map[string]bool{}
	for _, name := range e.declared.Order {
		for _, file := range e.subject(ctx, name).listed {
			listed[file.Path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(dirty), func(file string) bool {
		_, err := fs.Lstat(base, file)
		return err != nil && e.isConfiguration(file) && !listed[file]
	})
}

func (s *subject) inputsIn(tree *source.Tree) []source.File {
	if s.code != tree {
		return slices.Clone(s.listed)
	}
	return slices.Concat(s.listed, s.covered)
}

// refuseDirty keeps an uncommitted edit from being deployed, or ignored, in silence.
func (p *project) refuseDirty(dirty []string) error {
	if len(dirty) == 0 || p.options.Worktree {
		return nil
	}
	return finding.Errorf(CodeSourceDirty, "these files have uncommitted changes: %s", p.listPaths(dirty)).
		WithHint("commit them; or pass --worktree to use them as they are, or --source HEAD to leave them out")
}

// refuseReviewAsInput finds a review file that lies among a unit's files, where
// writing it has changed the very key that it was to approve.
func (e *environment) refuseReviewAsInput(reviewFile string) error {
	review, err := os.Stat(reviewFile)
	if err != nil {
		return nil // there is none, or reading it will say why
	}
	for _, file := range e.dirty() {
		if input, err := os.Stat(filepath.Join(e.repo.Root, file)); err == nil && os.SameFile(input, review) {
			return finding.Errorf(CodeSourceDirty, "the review file %s is among a unit's files", e.files.Display(file)).
				WithHint("add it to .gitignore or keep it elsewhere, and plan again")
		}
	}
	return nil
}

// warnIfDirty is for the commands that read the working copies without being asked to.
func (e *environment) warnIfDirty() {
	if dirty := e.dirty(); len(dirty) > 0 && !e.options.Worktree {
		e.warn(finding.Warnf(CodeSourceDirty, "this includes uncommitted changes: %s", e.listPaths(dirty)).
			WithHint("commit them before you reconcile, or pass --worktree to it"))
	}
}

func (p *project) listPaths(files []string) string {
	var names []string
	for _, file := range files[:min(len(files), mostFilesListed)] {
		names = append(names, p.files.Display(file))
	}
	if more := len(files) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// sourceOf returns the trees that a declared unit would run from.
func (e *environment) sourceOf(ctx context.Context, s *subject) (receipt.Source, error) {
	snapshot, err := e.snapshot()
	if err != nil {
		return receipt.Source{}, err
	}
	from := receipt.Source{Commit: snapshot.Commit, Tree: snapshot.Tree, Folder: e.files.Project, Untracked: snapshot.Untracked}
	if s != nil && s.code != e.tree {
		remote, err := s.code.Snapshot(ctx, nil)
		if err != nil {
			return receipt.Source{}, err
		}
		from.Remote = remote.Tree
	}
	return from, nil
}

// sentOf returns what a declared unit's tool would be given.
func (e *environment) sentOf(ctx context.Context, s *subject, bound unit.Bindings) (receipt.Sent, error) {
	scope, _ := s.inspect() // its findings were dealt with before anything ran
	from, err := e.sourceOf(ctx, s)
	return receipt.Sent{Spec: s.Unit.Spec, Bound: bound, Source: from, Scope: scope, Traits: s.traits()}, err
}
