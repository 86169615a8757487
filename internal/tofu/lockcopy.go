package tofu

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

// notForLocking is what init would take for the work of an earlier run.
var notForLocking = []string{".git", ".terraform", "terraform.tfstate", "terraform.tfstate.d"}

// copyModule makes the private copy, and returns the var files that early evaluation may need.
func (l *locking) copyModule() ([]string, error) {
	// References are not resolved yet, and no provider depends on one.
	variables := l.spec.Variables.Map()
	maps.DeleteFunc(variables, func(_ string, value digest.Value) bool { return config.HoldsReference(value) })
	spec := l.spec
	spec.Variables = digest.Object(variables)
	// The lock file may not exist yet, and is put in place later.
	spec.ExtraFiles = slices.Clone(spec.ExtraFiles)
	if i := slices.IndexFunc(spec.ExtraFiles, config.ExtraFile.IsLockFile); i >= 0 {
		spec.ExtraFiles[i].Source = ""
	}

	tree := l.tree()
	if err := os.Mkdir(tree, 0o700); err != nil {
		return nil, err
	}
	err := l.copyFiles(spec, tree)
	if err != nil {
		return nil, err
	}
	if l.root, err = l.Materialize(spec, driver.Folders{Worktree: l.request.Worktree, Project: l.project.Project, Source: tree}); err != nil {
		return nil, err
	}
	for _, name := range notForLocking { // which another repository may have committed
		if err := os.RemoveAll(filepath.Join(l.root.Dir, name)); err != nil {
			return nil, err
		}
	}
	// A var file that is private to another machine is no reason to stop.
	l.root.VarFiles = slices.DeleteFunc(l.root.VarFiles, func(file string) bool { return !exists(file) })
	own := filepath.Join(l.private, variablesFile)
	if err := os.WriteFile(own, onePerLine(spec.Variables), 0o600); err != nil {
		return nil, err
	}
	sensitive, err := sensitiveValues(l.root, spec.Variables, nil)
	l.masker.AddValue(digest.Array(sensitive...))
	return append(slices.Clone(l.root.VarFiles), own), err
}

// copyFiles copies all of a remote source, or else the configuration of the root module and of its local modules.
func (l *locking) copyFiles(spec config.Spec, tree string) error {
	if spec.Source.Remote != nil {
		return os.CopyFS(tree, l.request.Remote)
	}
	files, links, err := l.LoadedFiles(spec, l.project)
	if err != nil {
		return err
	}
	for _, name := range links {
		target, err := fs.ReadLink(l.project.FS, name)
		if err := errors.Join(err, os.MkdirAll(filepath.Join(tree, path.Dir(name)), 0o700), os.Symlink(target, filepath.Join(tree, name))); err != nil {
			return err
		}
	}
	for _, name := range files {
		content, err := fs.ReadFile(l.project.FS, name)
		if err := errors.Join(err, os.MkdirAll(filepath.Join(tree, path.Dir(name)), 0o700), os.WriteFile(filepath.Join(tree, name), content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// linkTheRest makes all that a private copy lacks reachable from it. Init also
// reads test files, the modules and mock data that they name, and local mirrors.
func linkTheRest(original, copied string) error {
	entries, err := os.ReadDir(original)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(original, entry.Name()), filepath.Join(copied, entry.Name())
		switch info, absent := os.Lstat(to); {
		case slices.Contains(notForLocking, entry.Name()):
		case absent != nil:
			err = os.Symlink(from, to)
		case info.IsDir() && entry.IsDir():
			err = linkTheRest(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
