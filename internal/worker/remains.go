package worker

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// remains says where a worker keeps what it clears away before it ends. It lies
// in the attempt's folder, so that another process can do that for a killed one.
type remains struct {
	Session      int      `json:"session"`
	Scratch      scratch  `json:"scratch"`
	Checkout     string   `json:"checkout"`
	PrivateFiles []string `json:"privateFiles,omitempty"`
}

func (a attempt) remainsFile() string { return filepath.Join(string(a), "remains.json") }

func (a attempt) note(r remains) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return replaceFile(a.remainsFile(), data)
}

// clearRemains does what a worker that is gone did not live to do: it ends its
// processes, rescues a state that the backend refused, and removes its private files.
func (a attempt) clearRemains() error {
	noted, err := os.Stat(a.remainsFile())
	if a == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var r remains
	data, err := os.ReadFile(a.remainsFile())
	if err != nil || json.Unmarshal(data, &r) != nil {
		return nil // as if the worker had died before it wrote any
	}
	// The session's number may have gone to a stranger since.
	if slices.ContainsFunc(processIDs(), func(pid int) bool { return r.Scratch.serves(pid, r.Session) }) {
		sweep(r.Session, 0)
	}
	if unsaved := findUnsaved(r.Checkout, noted.ModTime()); unsaved != "" && a.rescued() == "" {
		if err := moveFile(unsaved, a.rescueFile()); err != nil {
			return setupFault("rescue "+unsaved+", the only record of what a killed tool changed", err)
		}
	}
	for _, file := range r.PrivateFiles {
		// A newer one belongs to a run that has the checkout now.
		if info, err := os.Lstat(file); err == nil && !info.ModTime().After(noted.ModTime()) {
			_ = os.Remove(file) // the checkout's next user takes one that stays
		}
	}
	_ = r.Scratch.remove() // the loss of the worker is what gets reported
	a.forgetRemains()
	return nil
}

func (a attempt) forgetRemains() {
	_ = os.Remove(a.remainsFile()) // one that stays leads to nothing
}

// findUnsaved returns the state that a tool left in a checkout, or "". One that
// is older than the attempt came from Git, and an empty one was never written.
func findUnsaved(checkout string, since time.Time) (found string) {
	_ = filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != unsavedState || !entry.Type().IsRegular() {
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

// moveFile works across file systems, and never leaves less than one whole copy.
func moveFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := replaceFile(to, data); err != nil {
		return err
	}
	_ = os.Remove(from) // the checkout's next user sets aside one that stays
	return nil
}
