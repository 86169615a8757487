package providercache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// publish puts a package in the shared folder all at once. The caller holds its lock.
func (c Cache) publish(p Provider) error {
	installed, shared, staged := c.entry(c.Private, p), c.entry(c.Shared, p), c.note(p, ".new")
	if _, err := os.Lstat(installed); errors.Is(err, fs.ErrNotExist) {
		return nil // the tool took it from somewhere else, such as a development override
	}
	if err := errors.Join(os.RemoveAll(staged), os.MkdirAll(filepath.Dir(shared), 0o700)); err != nil {
		return err
	}
	if err := stage(installed, staged); err != nil {
		return errors.Join(err, os.RemoveAll(staged))
	}
	if _, err := os.Readlink(shared); err == nil {
		_ = os.Remove(shared) // a link into a mirror that has gone
	}
	if err := os.Rename(staged, shared); err != nil {
		return err
	}
	// The package is in place, so its note is made even after an interrupt.
	_, _, err := c.hash(context.Background(), p, false)
	return err
}

// stage copies a package. One from an unpacked mirror is a link, and stays one.
func stage(installed, staged string) error {
	if _, err := os.Readlink(installed); err != nil {
		return os.CopyFS(staged, os.DirFS(installed))
	}
	target, err := filepath.EvalSymlinks(installed)
	if err != nil {
		return err
	}
	return os.Symlink(target, staged)
}
