package worker

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/durable"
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
	return durable.WriteFile(a.remainsFile(), data, 0o600)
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
	// An unrelated process may have been given the session's number since.
	if slices.ContainsFunc(processIDs(), func(pid int) bool { return r.Scratch.serves(pid, r.Session) }) {
		sweep(r.Session, 0)
	}
	if unsaved := driver.FindUnsavedState(r.Checkout, noted.ModTime()); unsaved != "" && a.rescued() == "" {
		if _, err := driver.RescueState(unsaved, a.rescueFile(), nil); err != nil {
			return setupFault("rescue "+unsaved+", the only record of what a killed tool changed", err)
		}
	}
	for _, file := range r.PrivateFiles {
		// A newer file belongs to the run that uses the checkout now.
		if info, err := os.Lstat(file); err == nil && !info.ModTime().After(noted.ModTime()) {
			_ = os.Remove(file) // if it stays, the checkout's next user removes it
		}
	}
	_ = r.Scratch.remove() // the loss of the worker is what gets reported
	a.forgetRemains()
	return nil
}

func (a attempt) forgetRemains() {
	_ = os.Remove(a.remainsFile()) // if the file stays, all that it names is already gone
}
