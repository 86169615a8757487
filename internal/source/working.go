package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"nyl/internal/git"
	"nyl/internal/parallel"
)

// workingState is what the working view has beyond a stored tree.
type workingState struct {
	// base is HEAD's tree, or nil before the first commit.
	base *Tree
	// copies holds the files whose content Git has not stored.
	copies map[string]*workingCopy
}

// Working returns the tree that `git add --all` and a commit would make. It
// stores nothing, and reads an untracked file only when it is asked for.
func Working(ctx context.Context, repo *git.Repo) (*Tree, error) {
	var (
		base               *Tree
		index              []git.IndexEntry
		touched, untracked []string
	)
	if err := parallel.All(
		func() (err error) { base, err = head(ctx, repo); return err },
		func() (err error) { index, untracked, err = repo.Worktree().Files(ctx); return err },
		func() (err error) { touched, err = repo.Worktree().Touched(ctx); return err },
	); err != nil {
		return nil, err
	}

	s := scan{repo: repo, copies: map[string]*workingCopy{}, folders: map[string]bool{".": true}}
	if err := s.addTracked(ctx, index, touched); err != nil {
		return nil, err
	}
	if err := s.addUntracked(ctx, untracked); err != nil {
		return nil, err
	}
	slices.SortFunc(s.entries, byPath)
	t := newTree(repo, s.entries)
	t.working = &workingState{base: base, copies: s.copies}
	if base != nil {
		t.commit = base.commit
	}
	return t, nil
}

func head(ctx context.Context, repo *git.Repo) (*Tree, error) {
	commit, id, err := repo.Head(ctx)
	if errors.Is(err, git.ErrMissing) {
		return nil, nil // there is no commit yet
	}
	if err != nil {
		return nil, err
	}
	return atCommit(ctx, repo, commit, id)
}

// Base returns HEAD's own tree for the working view. It is nil before the
// first commit, and for any other tree.
func (t *Tree) Base() *Tree {
	if t.working == nil {
		return nil
	}
	return t.working.base
}

// Ignored reports whether the tree lacks a path that Git ignores in the user's worktree.
func (t *Tree) Ignored(name string) bool {
	if _, held := t.lookup(name); held {
		return false
	}
	// The working view has every file that Git does not ignore, so there is no need to ask.
	if _, _, err := t.resolve(name); t.working != nil && errors.Is(err, fs.ErrNotExist) {
		if info, err := os.Lstat(filepath.Join(t.repo.Root, name)); err == nil && !info.IsDir() {
			return true
		}
	}
	return t.repo.IgnoreRule(context.Background(), name) != git.IgnoreRule{}
}

// Uncommitted reports whether the working view has a file that HEAD lacks.
func (t *Tree) Uncommitted(name string) bool {
	if _, held := search(t.entries, name); !held || t.Base() == nil {
		return false
	}
	_, committed := search(t.Base().entries, name)
	return !committed
}

// Submodules lists the submodules and nested repositories, which a checkout holds as empty folders.
func (t *Tree) Submodules() []string {
	var paths []string
	for _, entry := range t.entries {
		if entry.Mode == git.ModeSubmodule {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// scan gathers the working view's entries.
type scan struct {
	repo    *git.Repo
	entries []git.Entry
	copies  map[string]*workingCopy
	// folders says which paths are real folders, with no symlink in them.
	folders map[string]bool
}

// addTracked takes the index's word for each file, unless there is cause to look.
func (s *scan) addTracked(ctx context.Context, index []git.IndexEntry, touched []string) error {
	slices.Sort(touched)
	s.entries = make([]git.Entry, 0, len(index))
	var doubtful []git.Entry
	for _, entry := range index {
		_, isTouched := slices.BinarySearch(touched, entry.Path)
		if entry.Mode == git.ModeSubmodule || !isTouched && !entry.Unchecked {
			s.entries = append(s.entries, entry.Entry)
			continue
		}
		c, err := s.look(entry.Path)
		switch {
		case err == nil:
			c.indexed = entry.Entry
			s.copies[entry.Path], doubtful = c, append(doubtful, entry.Entry)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		case entry.Sparse:
			s.entries = append(s.entries, entry.Entry)
		}
	}
	examined, err := s.repo.Worktree().Examine(ctx, doubtful)
	for _, entry := range examined {
		if c := s.copies[entry.Path]; c.indexed.Blob == entry.Blob {
			delete(s.copies, entry.Path)
		} else {
			c.blob = func() (git.BlobID, error) { return entry.Blob, nil }
		}
	}
	s.entries = append(s.entries, examined...)
	return err
}

func (s *scan) addUntracked(ctx context.Context, paths []string) error {
	tracksModes := sync.OnceValue(func() bool { return s.repo.Worktree().TracksModes(ctx) })
	for _, name := range paths {
		if folder, nested := strings.CutSuffix(name, "/"); nested {
			s.entries = append(s.entries, git.Entry{Path: folder, Mode: git.ModeSubmodule})
			continue
		}
		c, err := s.look(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		mode := git.ModeFile
		if c.isLink() {
			mode = git.ModeSymlink
		} else if c.seen.Mode()&0o100 != 0 && tracksModes() {
			mode = git.ModeExecutable
		}
		c.blob = sync.OnceValues(c.hash)
		s.copies[name] = c
		s.entries = append(s.entries, git.Entry{Path: name, Mode: mode})
	}
	return nil
}

// look finds a working copy. As for Git, a file is gone if a folder has taken
// its place, or a symlink that of a folder above it.
func (s *scan) look(name string) (*workingCopy, error) {
	if !s.isRealFolder(path.Dir(name)) {
		return nil, fs.ErrNotExist
	}
	seen, err := os.Lstat(filepath.Join(s.repo.Root, name))
	if err != nil {
		return nil, err
	}
	c := &workingCopy{repo: s.repo, seen: seen, indexed: git.Entry{Path: name}}
	if !seen.Mode().IsRegular() && !c.isLink() {
		return nil, fs.ErrNotExist
	}
	return c, nil
}

func (s *scan) isRealFolder(name string) bool {
	isReal, known := s.folders[name]
	if !known {
		info, err := os.Lstat(filepath.Join(s.repo.Root, name))
		// A folder that can't be examined is not a deleted one: the look inside it reports the fault.
		isReal = s.isRealFolder(path.Dir(name)) && (errors.Is(err, syscall.EACCES) || err == nil && info.IsDir())
		s.folders[name] = isReal
	}
	return isReal
}
