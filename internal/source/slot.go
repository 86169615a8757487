package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"nyl/internal/git"
)

// poolSize is how many idle checkouts are kept for each project and role.
const poolSize = 8

// slot is one tree on disk, on its way from the pool to a place and back. It
// moves by renames alone, so that one process owns it at any time, and whatever
// a killed one leaves lies at the place, where the next run finds it.
type slot struct {
	// path is the checkout's, and idle the start of its names in the pool.
	path, idle string
	layout     *layout
	rescue     func(file string) error
	known      map[fingerprint]bool
}

func (s *slot) home() string         { return s.path + ".slot" }
func (s *slot) parked() string       { return filepath.Join(s.home(), "tree") }
func (s *slot) fingerprints() string { return filepath.Join(s.home(), "fingerprints") }

// take makes the path hold exactly the layout. It starts from what a killed
// run left there, else from an idle checkout, else from nothing.
func (s *slot) take(ctx context.Context, from Objects) error {
	rescue := s.rescue
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		if err := s.claimIdle(); err != nil {
			return err
		}
		rescue = nil // all that an idle checkout holds came from Git
	}
	if err := os.MkdirAll(s.home(), 0o700); err != nil {
		return err
	}
	s.known = loadFingerprints(s.fingerprints())
	intact, err := sweep(s.path, s.layout, s.known, sweepHooks{rescue: rescue})
	if err != nil {
		return err
	}
	return s.fill(ctx, from, intact)
}

func (s *slot) claimIdle() error {
	if err := os.RemoveAll(s.home()); err != nil {
		return err
	}
	for n := range poolSize {
		if os.Rename(s.idleName(n), s.home()) == nil && os.Rename(s.parked(), s.path) == nil {
			break
		}
	}
	return nil
}

func (s *slot) idleName(n int) string { return fmt.Sprintf("%s-%d", s.idle, n) }

// fill writes the entries that are not intact. Folders come first, and nothing
// is overwritten, so no write can pass through a symlink, even where names ignore case.
func (s *slot) fill(ctx context.Context, from Objects, intact []fingerprint) error {
	var missing []int
	var blobs []git.BlobID
	for i, entry := range s.layout.entries {
		switch {
		case intact[i] != 0:
		case isFolder(entry):
			if err := makeFolder(filepath.Join(s.path, entry.Path)); err != nil {
				return explainClash(entry, err)
			}
		default:
			missing, blobs = append(missing, i), append(blobs, entry.Blob)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	err := from.StreamBlobs(ctx, blobs, func(n int, _ int64, content io.Reader) (err error) {
		i := missing[n]
		entry := s.layout.entries[i]
		intact[i], err = writeEntry(filepath.Join(s.path, entry.Path), entry, content)
		s.known[intact[i]] = true
		return explainClash(entry, err)
	})
	return cmp.Or(err, saveFingerprints(s.fingerprints(), intact))
}

func explainClash(entry git.Entry, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return unsafePath(entry.Path, "differs from another only in ways that this file system ignores")
	}
	return err
}

// makeFolder, like writeFile, sets the mode itself: archives hold modes, so they must not depend on the umask.
func makeFolder(name string) error {
	if err := os.Mkdir(name, folderMode); err != nil {
		return err
	}
	return os.Chmod(name, folderMode)
}

// clockTick is the coarsest step of a file system's times. A new file is dated
// back by it, so that even a write within the same tick changes its fingerprint.
const clockTick = 2 * time.Second

func writeEntry(name string, entry git.Entry, content io.Reader) (fingerprint, error) {
	if err := writeFile(name, fileMode(entry), content); err != nil {
		return 0, err
	}
	past := unix.NsecToTimeval(time.Now().Add(-clockTick).UnixNano())
	var stat unix.Stat_t
	if err := cmp.Or(unix.Lutimes(name, []unix.Timeval{past, past}), unix.Lstat(name, &stat)); err != nil {
		return 0, &fs.PathError{Op: "date", Path: name, Err: err}
	}
	return fingerprintOf(entry, &stat), nil
}

func writeFile(name string, mode fs.FileMode, content io.Reader) error {
	if mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), name)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Chmod(mode), file.Close())
}

// release strips the checkout of all that did not come from Git, and offers it to the pool.
func (s *slot) release(removed func(file string, changed time.Time)) error {
	if _, err := sweep(s.path, s.layout, s.known, sweepHooks{s.rescue, removed}); err != nil {
		return err
	}
	if os.MkdirAll(filepath.Dir(s.idle), 0o700) == nil && os.Rename(s.path, s.parked()) == nil {
		for n := range poolSize {
			if os.Rename(s.home(), s.idleName(n)) == nil {
				return nil
			}
		}
	}
	return cmp.Or(os.RemoveAll(s.path), os.RemoveAll(s.home()))
}

// discard removes what a killed run may have left at the path.
func (s *slot) discard() error {
	if _, err := os.Lstat(s.path); err == nil {
		if _, err := sweep(s.path, &layout{}, nil, sweepHooks{rescue: s.rescue}); err != nil {
			return err
		}
	}
	return cmp.Or(os.RemoveAll(s.path), os.RemoveAll(s.home()))
}
