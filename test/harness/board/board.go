// Package board holds what a test and the cue program tell each other: flags,
// and a journal of runs. It lives in HOME, which each test has to itself and
// which nyl hands to every unit, so no manifest needs a path.
package board

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Board may be used by many processes at once.
type Board struct{ Home string }

// Raise raises a flag.
func (b Board) Raise(flag string) error { return os.WriteFile(b.flagPath(flag), nil, 0o644) }

// Lower lowers a flag, raised or not.
func (b Board) Lower(flag string) error { return os.RemoveAll(b.flagPath(flag)) }

// Raised reports whether a flag is raised. It fails once the test is over and HOME is gone.
func (b Board) Raised(flag string) (bool, error) {
	if _, err := os.Stat(b.flagPath(flag)); err == nil {
		return true, nil
	}
	_, err := os.Stat(b.Home)
	return false, err
}

// Count adds a name, of one word, to the journal.
func (b Board) Count(name string) error {
	file, err := os.OpenFile(b.journalPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(name + "\n")
	return errors.Join(err, file.Close())
}

// Journal returns the counted names, in order.
func (b Board) Journal() ([]string, error) {
	content, err := os.ReadFile(b.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(content)), err
}

func (b Board) flagPath(flag string) string { return filepath.Join(b.Home, "cue-flag-"+flag) }

func (b Board) journalPath() string { return filepath.Join(b.Home, "cue-journal") }
