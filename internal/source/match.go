package source

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/lazy"
)

// File is an input: a file, or a symlink on the way to one.
type File struct {
	Path string
	Mode git.Mode
	Blob git.BlobID
}

// Match returns the files that a glob covers, sorted by their real paths.
//
// Wildcards match dotfiles. A glob whose last part names a folder covers its
// content. A symlink counts with all that it leads to. Terraform's working
// folders and state files never count, nor does a path for which skip, which may be nil, is true.
func (t *Tree) Match(glob string, skip func(path string) bool) ([]File, error) {
	alternatives, err := parseGlob(glob)
	if err != nil {
		return nil, err
	}
	m := matcher{tree: t, skip: skip}
	for _, parts := range alternatives {
		m.followed = nil
		if err := m.inFolder(".", parts); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(m.found, byPath)
	return t.inputs(slices.Compact(m.found))
}

// File returns the symlinks that lead to a file, if any, and then the file.
func (t *Tree) File(name string) ([]File, error) {
	entry, links, err := t.find("open", name)
	switch {
	case err != nil:
		return nil, err
	case entry.Mode == git.ModeSubmodule:
		return nil, submoduleInput(entry.Path)
	case entry.Mode == git.ModeTree:
		return nil, &fs.PathError{Op: "open", Path: name, Err: errIsFolder}
	}
	return t.inputs(append(links, entry))
}

// Link returns a symlink whose target the tree lacks, and the path of that target.
func (t *Tree) Link(name string) (link File, target string, ok bool) {
	entry, held := t.lookup(name)
	if !held || entry.Mode != git.ModeSymlink {
		return File{}, "", false
	}
	written, err := t.content(entry)
	if _, _, broken := t.resolve(name); broken == nil || err != nil || path.IsAbs(string(written)) {
		return File{}, "", false
	}
	entry, err = t.identified(entry)
	return File(entry), path.Join(path.Dir(name), string(written)), err == nil
}

func (t *Tree) inputs(entries []git.Entry) ([]File, error) {
	files := make([]File, len(entries))
	for i, entry := range entries {
		err := t.checkUnfiltered(entry)
		if err == nil {
			entry, err = t.identified(entry)
		}
		if err != nil {
			return nil, err
		}
		files[i] = File(entry)
	}
	return files, nil
}

// matcher walks only the folders that a glob can reach.
type matcher struct {
	tree  *Tree
	skip  func(string) bool
	found []git.Entry
	// followed says, for each way into a link's target, whether it led to a
	// match. It ends the walk through a link to a folder above itself.
	followed map[visit]bool
	matches  int
}

type visit struct {
	target    string
	partsLeft int
}

// inFolder matches the rest of a glob against a folder's content.
func (m *matcher) inFolder(folder string, parts []string) error {
	if coversAll(parts) {
		for _, entry := range below(m.tree.entries, folder) {
			if err := m.at(entry, nil); err != nil {
				return err
			}
		}
		return nil
	}
	if name, ok := literal(parts[0]); ok {
		if entry, ok := m.tree.lookup(path.Join(folder, name)); ok {
			return m.at(entry, parts[1:])
		}
		return nil
	}
	return m.byWildcard(folder, parts)
}

func (m *matcher) byWildcard(folder string, parts []string) error {
	wildcard, rest := parts[0], parts[1:]
	if wildcard == "**" {
		if err := m.inFolder(folder, rest); err != nil {
			return err
		}
		rest = parts
	}
	for _, child := range m.tree.children(folder) {
		if len(rest) == 0 && isFolder(child) || !doublestar.MatchUnvalidated(wildcard, path.Base(child.Path)) {
			continue
		}
		if !coversAll(rest) && m.isBrokenLink(child) {
			continue // it is no input itself, and nothing lies below it
		}
		if err := m.at(child, rest); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) isBrokenLink(entry git.Entry) bool {
	if entry.Mode != git.ModeSymlink {
		return false
	}
	_, _, err := m.tree.resolve(entry.Path)
	fault, ok := errors.AsType[finding.Finding](err)
	return ok && fault.Code == CodeLink
}

// at goes on from an entry that the glob has matched so far.
func (m *matcher) at(entry git.Entry, parts []string) error {
	switch {
	case isToolFile(entry.Path):
		return nil
	case entry.Mode == git.ModeTree:
		return m.inFolder(entry.Path, parts)
	case m.skip != nil && m.skip(entry.Path):
		return nil
	case entry.Mode == git.ModeSubmodule:
		return submoduleInput(entry.Path)
	case entry.Mode == git.ModeSymlink:
		return m.throughLink(entry, parts)
	case len(parts) == 0:
		m.found = append(m.found, entry)
		m.matches++
	}
	return nil
}

func (m *matcher) throughLink(link git.Entry, parts []string) error {
	target, links, err := m.tree.resolve(link.Path)
	if err != nil {
		return err
	}
	if m.followed == nil {
		m.followed = map[visit]bool{}
	}
	way := visit{target.Path, len(parts)}
	if _, seen := m.followed[way]; !seen {
		before := m.matches
		m.followed[way] = false
		if err := m.at(target, parts); err != nil {
			return err
		}
		m.followed[way] = m.matches > before
	}
	if len(parts) == 0 || m.followed[way] {
		m.found = append(m.found, links...)
		m.matches++
	}
	return nil
}

func coversAll(parts []string) bool { return len(parts) == 0 || len(parts) == 1 && parts[0] == "**" }

var toolFile = lazy.Regexp(`(^|/)\.terraform(/|$)|\.tfstate(\.backup|\.\d+\.backup|\.lock\.info)?$`)

// isToolFile reports whether the native tool keeps the path for itself.
func isToolFile(name string) bool {
	return (strings.Contains(name, ".terraform") || strings.Contains(name, ".tfstate")) && toolFile().MatchString(name)
}
