package tofu

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// erroredState is where the tool leaves a state that its backend refused. It is
// then the only record of what the apply did.
func (e *execution) erroredState() string { return filepath.Join(e.root.Dir, "errored.tfstate") }

// keepUnsavedState rescues the state if a failed apply could not save it, and
// returns the failure that says so.
func (e *execution) keepUnsavedState(failed *callError) *driver.Failure {
	if failed == nil {
		return nil
	}
	content, err := e.rescue(failed.state)
	if state, _ := native.ParseState(content); state != nil {
		e.masks.learnState(state)
	}
	refused := finding.Errorf(CodeStateUnsaved, "the backend refused the new state")
	switch {
	case err != nil:
		refused.Message += ", and " + err.Error()
	case content != nil:
		return &driver.Failure{Findings: finding.List{refused.WithHint("repair the backend, and push the rescued state before anything else runs")}}
	case failed.says("Failed to persist state to backend"):
		refused.Message += ", and " + e.Executable + " left no copy of it"
	default:
		return nil
	}
	// The tool prints the state only when it could not write that file.
	if err != nil && failed.state == nil {
		refused = refused.WithHint("copy %s to a safe place before any other nyl command: it is the only record of what was changed", e.erroredState())
	} else {
		refused = refused.WithHint("import what the apply created, with `nyl hold %[1]s --reason …` and `nyl exec %[1]s --reason … -- import ADDRESS ID`", e.selection())
	}
	return &driver.Failure{Findings: finding.List{refused}, Uncertain: true, NonRetryable: true}
}

// rescue moves an unsaved state to the rescue file and returns it, or nil if
// there is none. A printed one is preferred: the tool's file is then no good.
func (e *execution) rescue(printed []byte) ([]byte, error) {
	content := printed
	if content == nil {
		var err error
		if content, err = os.ReadFile(e.erroredState()); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("it could not be rescued: %w", err)
		}
	}
	if err := writeDurably(e.request.Folders.RescueFile, content, 0o600); err != nil {
		return content, fmt.Errorf("it could not be rescued: %w", err)
	}
	_ = os.RemoveAll(e.erroredState())
	return content, nil
}

// writeDurably replaces a file all at once, and returns when that is on the disk.
func writeDurably(path string, content []byte, mode fs.FileMode) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(folder, ".nyl-*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	entries, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(entries.Sync(), entries.Close())
}
