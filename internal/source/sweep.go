package source

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"nyl/internal/driver"
)

const (
	rootMode   = 0o700
	folderMode = 0o755
	// folderPresent stands for a folder, which needs no fingerprint: its content is checked.
	folderPresent fingerprint = 1
)

// sweepHooks are called for the files that a sweep takes away. Either function may be nil.
type sweepHooks struct {
	// rescue takes each unsaved state.
	rescue func(file string) error
	// removed learns of each other file, by its path from the root.
	removed func(file string, changed time.Time)
}

// sweep leaves at root a private folder with nothing in it but entries of the
// layout that are provably intact. It returns their fingerprints by position,
// with zero for the rest. It follows no symlink.
func sweep(root string, l *layout, known map[fingerprint]bool, d sweepHooks) ([]fingerprint, error) {
	if info, err := os.Lstat(root); err != nil || !info.IsDir() {
		if err := os.Remove(root); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := os.Mkdir(root, rootMode); err != nil {
			return nil, err
		}
	}
	if err := os.Chmod(root, rootMode); err != nil {
		return nil, err
	}
	s := sweeper{root: root, layout: l, known: known, sweepHooks: d, intact: make([]fingerprint, len(l.entries))}
	return s.intact, s.folder(unix.AT_FDCWD, root, ".")
}

type sweeper struct {
	root   string
	layout *layout
	known  map[fingerprint]bool
	sweepHooks
	intact []fingerprint
}

// folder works through open folders, which spares the kernel a walk of the whole path for each file.
func (s *sweeper) folder(parent int, name, folder string) error {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return s.fault(err, folder, "")
	}
	dir := os.NewFile(uintptr(fd), folder)
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return err
	}
	wanted := s.layout.folders[folder]
	for _, name := range names {
		if err := s.entry(fd, folder, name, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (s *sweeper) entry(dir int, folder, name string, wanted map[string]int) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return s.fault(err, folder, name)
	}
	i, isWanted := wanted[name]
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		if err := s.subfolder(dir, folder, name, &stat); err != nil {
			return err
		}
		if isWanted && isFolder(s.layout.entries[i]) {
			s.intact[i] = folderPresent
			return nil
		}
		return s.fault(unix.Unlinkat(dir, name, unix.AT_REMOVEDIR), folder, name)
	}
	if isWanted {
		if p := fingerprintOf(s.layout.entries[i], &stat); s.known[p] {
			s.intact[i] = p
			return nil
		}
	}
	if driver.IsUnsavedState(name) && s.rescue != nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		return s.rescue(filepath.Join(s.root, folder, name))
	}
	if s.removed != nil {
		s.removed(path.Join(folder, name), time.Unix(stat.Ctim.Unix()))
	}
	return s.fault(unix.Unlinkat(dir, name, 0), folder, name)
}

func (s *sweeper) subfolder(dir int, folder, name string, stat *unix.Stat_t) error {
	if stat.Mode&0o777 != folderMode {
		if err := unix.Fchmodat(dir, name, folderMode, 0); err != nil {
			return s.fault(err, folder, name)
		}
	}
	return s.folder(dir, name, path.Join(folder, name))
}

func (s *sweeper) fault(err error, folder, name string) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "clean", Path: filepath.Join(s.root, folder, name), Err: err}
}
