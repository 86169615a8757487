package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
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
	a := t.assemble(spec, project, os.DirFS(folders.Source), func(name string) bool {
		_, isSet := os.LookupEnv("TF_VAR_" + name)
		return isSet
	})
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
