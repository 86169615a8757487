package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// External files are held in memory, so that a run gets the very bytes that its key was made of.
const (
	mostExternalEntries = 100_000
	mostExternalBytes   = 512 << 20
)

// External is a file of the user's worktree that no tree holds.
type External struct {
	Content    []byte
	Executable bool
}

// ReadExternal reads a file below a worktree's root, following links.
func ReadExternal(root, name string) (External, error) {
	file := filepath.Join(root, filepath.FromSlash(name))
	info, err := os.Stat(file)
	if err != nil {
		return External{}, err
	}
	content, err := os.ReadFile(file)
	return External{Content: content, Executable: info.Mode()&0o100 != 0}, err
}

// MatchOnDisk returns, sorted, the files below a worktree's root that a glob
// covers by the rules of Tree.Match. Git's own files never count.
func MatchOnDisk(root, glob string) ([]string, error) {
	alternatives, err := parseGlob(glob)
	if err != nil {
		return nil, err
	}
	m := diskMatcher{disk: os.DirFS(root)}
	for _, parts := range alternatives {
		if len(parts) > 0 && !slices.Contains(parts, "..") {
			if err := m.match(parts); err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(m.found)
	return slices.Compact(m.found), nil
}

type diskMatcher struct {
	disk    fs.FS
	found   []string
	entries int
	bytes   int64
}

func (m *diskMatcher) match(parts []string) error {
	_, takesContent := literal(parts[len(parts)-1])
	if len(parts) > 1 && parts[len(parts)-1] == "**" {
		parts, takesContent = parts[:len(parts)-1], true
	}
	return doublestar.GlobWalk(m.disk, strings.Join(parts, "/"), func(name string, _ fs.DirEntry) error {
		return m.add(name, takesContent)
	}, doublestar.WithFailOnIOErrors())
}

// add takes in a file, or a folder's content. Folders count towards the limit too, which ends a loop of links.
func (m *diskMatcher) add(name string, takesContent bool) error {
	if isToolFile(name) || !safePath(name) {
		return nil
	}
	info, err := fs.Stat(m.disk, name)
	if err != nil {
		return err
	}
	if m.entries, m.bytes = m.entries+1, m.bytes+info.Size(); m.entries > mostExternalEntries || m.bytes > mostExternalBytes {
		return fmt.Errorf("it holds more than the limit of %d files or %d MiB", mostExternalEntries, mostExternalBytes>>20)
	}
	if info.Mode().IsRegular() {
		m.found = append(m.found, name)
	}
	if !info.IsDir() || !takesContent {
		return nil
	}
	entries, err := fs.ReadDir(m.disk, name)
	for _, entry := range entries {
		if err := m.add(path.Join(name, entry.Name()), true); err != nil {
			return err
		}
	}
	return err
}

// writeExternal replaces what stands at each path, so it never writes through a
// symlink there; os.Root refuses one above it that leads out. The modes are those
// of Git's files, since archives hold them; the checkout's own folder keeps others out.
func writeExternal(dir string, files map[string]External) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range files {
		if !safePath(name) {
			return unsafePath(name, "does not lie inside the worktree")
		}
		if err := makeFolders(root, path.Dir(name)); err != nil {
			return err
		}
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		mode := fs.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		if err := errors.Join(root.WriteFile(name, file.Content, mode), root.Chmod(name, mode)); err != nil {
			return err
		}
	}
	return nil
}

// makeFolders is MkdirAll with a mode that does not depend on the umask.
func makeFolders(root *os.Root, name string) error {
	if _, err := root.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolders(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.Mkdir(name, folderMode); err != nil {
		return err
	}
	return root.Chmod(name, folderMode)
}
