package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing/fstest"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// Root is a root module in a checkout, ready for init.
type Root struct {
	// Dir and VarFiles are absolute.
	Dir      string
	VarFiles []string
	Module   *module.Module
}

// Materialize writes the unit's generated files into its checkout, and reads the
// module that results. Doing it again changes nothing.
func (t Tool) Materialize(spec Spec, folders driver.Folders) (Root, error) {
	project := driver.Files{FS: os.DirFS(folders.Worktree), Project: path.Clean(folders.Project)}
	a := t.assemble(spec, project, os.DirFS(folders.Source), setInEnvironment)
	for _, name := range a.unread {
		a.report(finding.Errorf(CodeSpec, "the source of the extra file %q does not exist", name).
			WithHint("correct the path, or commit the file").InField("/extraFiles"))
	}
	root := Root{Dir: filepath.Join(folders.Source, a.dir), Module: a.module}
	for i, written := range spec.VarFiles {
		name, err := project.Resolve(written)
		a.report(inField(err, item("/varFiles", i))...)
		root.VarFiles = append(root.VarFiles, filepath.Join(folders.Worktree, name))
	}
	if err := a.faults.Err(); err != nil {
		return Root{}, err
	}
	if err := write(folders.Source, a.added); err != nil {
		return Root{}, fmt.Errorf("writing the generated files: %w", err)
	}
	return root, nil
}

func setInEnvironment(variable string) bool {
	_, isSet := os.LookupEnv("TF_VAR_" + variable)
	return isSet
}

// LoadedFiles returns the project's files that Materialize reads for a module in the
// project or the manifest, and the symbolic links that lead to them.
func (t Tool) LoadedFiles(spec Spec, project driver.Files) (files, links []string, err error) {
	a := t.assemble(spec, project, project.FS, setInEnvironment)
	if a.module == nil {
		return nil, nil, a.faults
	}
	written, _ := spec.Source.dir(project) // the module has been read from there
	if _, links, err = module.RealPath(project.FS, written); err != nil {
		return nil, nil, err
	}
	files = slices.Concat(module.AutoVarFiles(project.FS, a.dir), a.module.Files)
	for _, call := range a.module.Calls {
		files, links = append(files, call.Files...), append(links, call.Links...)
	}
	files = slices.DeleteFunc(files, func(name string) bool {
		_, absent := fs.Stat(project.FS, name)
		return absent != nil && a.added[name] != nil
	})
	return files, slices.Compact(slices.Sorted(slices.Values(links))), nil
}

func write(checkout string, files fstest.MapFS) error {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range files {
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		// A link in the file's place must be replaced, not written through.
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := root.WriteFile(name, file.Data, 0o600|file.Mode&0o100); err != nil {
			return err
		}
	}
	return nil
}
