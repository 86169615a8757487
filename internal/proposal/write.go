package proposal

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"nyl/internal/finding"
)

// write makes all of the files under the worktree root, or none. It overwrites nothing.
func write(root string, files []File) error {
	worktree, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer func() { _ = worktree.Close() }() // nothing is buffered in it
	w := writer{worktree: worktree}
	for _, file := range files {
		if err := w.create(file); err != nil {
			for _, name := range slices.Backward(w.made) {
				err = errors.Join(err, worktree.Remove(name))
			}
			return finding.Errorf(CodeWrite, "can't write %s: %v", file.Path, err).WithHint("remove the cause, and run the command again")
		}
	}
	return nil
}

// writer remembers the files and folders that it has made.
type writer struct {
	worktree *os.Root
	made     []string
}

func (w *writer) create(file File) error {
	folder := ""
	for part := range strings.SplitSeq(path.Dir(file.Path), "/") {
		if folder = path.Join(folder, part); exists(w.worktree.FS(), folder) {
			continue
		}
		if err := w.worktree.Mkdir(folder, 0o777); err != nil {
			return err
		}
		w.made = append(w.made, folder)
	}
	out, err := w.worktree.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	w.made = append(w.made, file.Path)
	_, err = out.Write(file.Content)
	return errors.Join(err, out.Close())
}

func exists(disk fs.FS, name string) bool {
	_, err := fs.Lstat(disk, name)
	return !errors.Is(err, fs.ErrNotExist)
}
