package update

import (
	"os"
	"path/filepath"

	"nyl/internal/durable"
	"nyl/internal/engine"
)

// editManifest replaces a manifest in one step, so that a crash can't leave half of it.
// The file is given from the worktree root.
func editManifest(c *engine.Command, file string, edit func(content []byte) ([]byte, error)) error {
	path, err := filepath.EvalSymlinks(filepath.Join(c.Project.Repo.Root, filepath.FromSlash(file)))
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if content, err = edit(content); err != nil {
		return err
	}
	return durable.WriteFile(path, content, info.Mode().Perm())
}
