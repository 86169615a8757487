package proposal

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"nyl/internal/finding"
)

// write makes all of the revisions and new files under the worktree root, or none.
func write(root string, revisions []revision, files []File) error {
	worktree, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer func() { _ = worktree.Close() }() // nothing is buffered in it
	w := writer{worktree: worktree}
	for _, v := range revisions {
		if err := w.revise(v); err != nil {
			return w.undo(v.path, err)
		}
		w.revised = append(w.revised, v)
	}
	for _, file := range files {
		if err := w.create(file); err != nil {
			return w.undo(file.Path, err)
		}
	}
	return nil
}

// writer remembers the files and folders that it has made, and the files that it has revised.
type writer struct {
	worktree *os.Root
	made     []string
	revised  []revision
}

// undo takes everything back, and returns the error for the file that could not be written.
func (w *writer) undo(failed string, err error) error {
	for _, name := range slices.Backward(w.made) {
		err = errors.Join(err, w.worktree.Remove(name))
	}
	for _, v := range w.revised {
		err = errors.Join(err, w.replace(v.path, v.before))
	}
	return finding.Errorf(CodeWrite, "can't write %s: %v", failed, err).WithHint("remove the cause, and run the command again")
}

func (w *writer) revise(v revision) error {
	switch now, err := w.worktree.ReadFile(v.path); {
	case err != nil:
		return err
	case string(now) != v.before:
		return errors.New("it has changed meanwhile")
	case v.after == "":
		return w.worktree.Remove(v.path)
	default:
		return w.replace(v.path, v.after)
	}
}

// replace leaves the old text or the new one, wherever it is stopped.
func (w *writer) replace(name, text string) error {
	mode := fs.FileMode(0o666)
	if info, err := w.worktree.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	temporary := name + "." + rand.Text()
	err := w.worktree.WriteFile(temporary, []byte(text), mode)
	if err == nil {
		err = w.worktree.Rename(temporary, name)
	}
	if err != nil {
		_ = w.worktree.Remove(temporary) // it may not have been made
	}
	return err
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
