package driver_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"nyl/internal/driver"
)

func TestRescueState(t *testing.T) {
	inFile := func(path string) error { return os.WriteFile(path, []byte("written"), 0o644) }
	for name, c := range map[string]struct {
		leave   func(path string) error
		printed []byte
		want    string
	}{
		"nothing": {leave: func(string) error { return nil }},
		"a file":  {leave: inFile, want: "written"},
		"a link, whose target goes with the checkout": {want: "written", leave: func(path string) error {
			return errors.Join(inFile(path+".target"), os.Symlink(path+".target", path))
		}},
		"printed, beside a part of a file": {leave: inFile, printed: []byte("printed"), want: "printed"},
	} {
		t.Run(name, func(t *testing.T) {
			checkout, rescueFile := t.TempDir(), filepath.Join(t.TempDir(), "rescued")
			unsaved := driver.UnsavedStateIn(checkout)
			if err := c.leave(unsaved); err != nil {
				t.Fatal(err)
			}
			state, err := driver.RescueState(unsaved, rescueFile, c.printed)
			if _, left := os.Lstat(unsaved); err != nil || string(state) != c.want || left == nil {
				t.Fatalf("got %q, %v; the file is left: %t", state, err, left == nil)
			}
			if err := os.RemoveAll(checkout); err != nil {
				t.Fatal(err)
			}
			kept, _ := os.ReadFile(rescueFile)
			if info, err := os.Lstat(rescueFile); string(kept) != c.want || (err == nil) != (c.want != "") || err == nil && info.Mode() != 0o600 {
				t.Errorf("kept %q: %v, %v", kept, info, err)
			}
		})
	}
}

func TestAFailedRescueLeavesTheState(t *testing.T) {
	unsaved := driver.UnsavedStateIn(t.TempDir())
	if err := os.WriteFile(unsaved, []byte("state"), 0o600); err != nil {
		t.Fatal(err)
	}
	state, err := driver.RescueState(unsaved, filepath.Join(unsaved, "below-a-file"), nil)
	if left, _ := os.ReadFile(unsaved); err == nil || string(state) != "state" || string(left) != "state" {
		t.Errorf("got %q, %v, and %q is left", state, err, left)
	}
}
