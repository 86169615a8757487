package driver

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"nyl/internal/durable"
)

// unsavedStateName is the file in which Terraform and OpenTofu leave a state that
// their backend refused. That file is then the only record of what an apply did.
const unsavedStateName = "errored.tfstate"

// UnsavedStateIn returns the path that an unsaved state has in a folder.
func UnsavedStateIn(folder string) string { return filepath.Join(folder, unsavedStateName) }

// IsUnsavedState reports whether a file's name is that of an unsaved state.
func IsUnsavedState(name string) bool { return name == unsavedStateName }

// FindUnsavedState returns the state that a tool has left in a checkout since a given
// time, or "". An older file came from Git, and an empty one was never written.
func FindUnsavedState(checkout string, since time.Time) (found string) {
	_ = filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !IsUnsavedState(entry.Name()) || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Size() > 0 && !info.ModTime().Before(since) {
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// RescueState moves an unsaved state to the private file rescueFile, and returns
// the state, or nil if there is none. At every moment one whole copy exists.
//
// A tool prints the state when it can't write its file. If printed is not nil, it
// is therefore rescued in place of the file. A state that was read but could not
// be rescued is returned with the error, so that the caller can still mask its secrets.
func RescueState(unsaved, rescueFile string, printed []byte) ([]byte, error) {
	state := printed
	if state == nil {
		var err error
		if state, err = os.ReadFile(unsaved); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		// A rename needs no free space, and a full disk may be why the state is unsaved.
		if durable.Rename(unsaved, rescueFile, 0o600) == nil {
			return state, nil
		}
	}
	if err := durable.WriteFile(rescueFile, state, 0o600); err != nil {
		return state, err
	}
	_ = os.RemoveAll(unsaved) // if it stays, the checkout's next user sets it aside
	return state, nil
}
