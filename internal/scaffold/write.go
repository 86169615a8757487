package scaffold

import (
	"errors"
	"os"
	"path/filepath"

	"nyl/internal/finding"
)

// Write makes all of the files under the worktree root, or none. It overwrites nothing.
func (p Proposal) Write(root string) error {
	var made []string
	for _, file := range p.Files {
		name := filepath.Join(root, file.Path)
		out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			made = append(made, name)
			_, err = out.Write(file.Content)
			err = errors.Join(err, out.Close())
		}
		if err != nil {
			for _, name := range made {
				err = errors.Join(err, os.Remove(name))
			}
			return finding.Errorf(CodeWrite, "can't write %s: %v", file.Path, err).WithHint("remove the cause, and run nyl init again")
		}
	}
	return nil
}
