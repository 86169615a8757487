package worker

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// longestTempDir leaves room for a provider's socket, whose whole path may not
// pass 103 bytes on macOS.
const longestTempDir = 56

// scratch is the folder of an execution's private files. The parent only names
// it and the worker makes it, so at no moment is it left without an owner.
type scratch string

func nameScratch() scratch {
	base := os.TempDir()
	if len(base) > longestTempDir || !filepath.IsAbs(base) {
		base = "/tmp"
	}
	return scratch(filepath.Join(base, "nyl-"+strings.ToLower(rand.Text()[:12])))
}

func (s scratch) private() string { return filepath.Join(string(s), "private") }
func (s scratch) temp() string    { return filepath.Join(string(s), "tmp") }

// serves reports whether a live process of the session has this folder's TMPDIR,
// as only the execution's own do.
func (s scratch) serves(pid, session int) bool {
	return inSession(pid, session) && bytes.Contains(environOf(pid), []byte("TMPDIR="+s.temp()+"\x00"))
}

func (s scratch) create() error {
	for _, dir := range []string{string(s), s.private(), s.temp()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// remove also takes folders that a tool made read-only.
func (s scratch) remove() error {
	if os.RemoveAll(string(s)) == nil {
		return nil
	}
	_ = filepath.WalkDir(string(s), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what this leaves
		}
		return nil
	})
	return os.RemoveAll(string(s))
}
