// Package source shows a Git tree as an immutable file system, finds a unit's
// inputs in it, and checks it out for a tool to run in.
//
// It never touches the user's index, HEAD or files. A working copy has the id
// that `git add` would give it, so committing it changes no key, and a checkout
// holds exactly the blobs' bytes, whatever ran in it before.
package source

import (
	"context"
	"io/fs"
	"slices"
	"sort"
	"strings"
	"sync"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// Tree is an immutable set of files, rooted at the worktree's root. As a file
// system it follows the symlinks that stay inside it. It is safe for concurrent use.
type Tree struct {
	repo   *git.Repo
	commit git.CommitID
	// id is empty for the working view, which is stored only by Snapshot.
	id git.TreeID
	// entries are sorted by path, so that a folder's content is one range.
	entries []git.Entry
	working *workingState

	filters func() (map[string]string, error)
	mu      sync.RWMutex
	blobs   map[git.BlobID][]byte
}

func newTree(repo *git.Repo, entries []git.Entry) *Tree {
	t := &Tree{repo: repo, entries: entries, blobs: map[git.BlobID][]byte{}}
	t.filters = sync.OnceValues(t.findFilters)
	return t
}

// AtRevision returns the tree of a commit.
func AtRevision(ctx context.Context, repo *git.Repo, revision string) (*Tree, error) {
	commit, id, err := repo.ResolveCommit(ctx, revision)
	if err != nil {
		return nil, err
	}
	return atCommit(ctx, repo, commit, id)
}

func atCommit(ctx context.Context, repo *git.Repo, commit git.CommitID, id git.TreeID) (*Tree, error) {
	t, err := AtTree(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	t.commit = commit
	return t, nil
}

// AtTree returns a stored tree.
func AtTree(ctx context.Context, repo *git.Repo, id git.TreeID) (*Tree, error) {
	entries, err := listSafely(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	t := newTree(repo, entries)
	t.id = id
	return t, nil
}

func listSafely(ctx context.Context, from Objects, id git.TreeID) ([]git.Entry, error) {
	entries, err := from.ListTree(ctx, id)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		if !safePath(entry.Path) || i > 0 && entries[i-1].Path >= entry.Path {
			return nil, unsafePath(entry.Path, "is not one that Git would check out")
		}
	}
	return entries, nil
}

func safePath(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git") {
			return false
		}
	}
	return true
}

func unsafePath(name, why string) error {
	return finding.Errorf(CodeUnsafePath, "the path %q %s", name, why).WithHint("remove or rename it in the repository")
}

// Commit returns the commit that the tree comes from: HEAD for the working
// view, and "" for a bare tree or before the first commit.
func (t *Tree) Commit() git.CommitID { return t.commit }

// Paths lists every file and symlink, sorted.
func (t *Tree) Paths() []string {
	paths := make([]string, 0, len(t.entries))
	for _, entry := range t.entries {
		if entry.Mode != git.ModeSubmodule {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// Preload reads many files in one batch, so that reading each costs nothing.
// It passes over paths that the tree doesn't hold.
func (t *Tree) Preload(ctx context.Context, paths []string) error {
	var ids []git.BlobID
	for _, name := range paths {
		if entry, ok := t.lookup(name); ok && !isFolder(entry) && t.copyOf(name) == nil && !t.hasRead(entry.Blob) {
			ids = append(ids, entry.Blob)
		}
	}
	contents, err := t.repo.ReadBlobs(ctx, ids)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, id := range ids {
		t.blobs[id] = contents[i]
	}
	return nil
}

// content returns a file's bytes, or a symlink's target. The caller must not change them.
func (t *Tree) content(entry git.Entry) ([]byte, error) {
	if c := t.copyOf(entry.Path); c != nil {
		return c.content()
	}
	t.mu.RLock()
	content, ok := t.blobs[entry.Blob]
	t.mu.RUnlock()
	if ok {
		return content, nil
	}
	content, err := t.repo.ReadObject(context.Background(), string(entry.Blob))
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: entry.Path, Err: err}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.blobs[entry.Blob] = content
	return content, nil
}

// lookup finds a file, link, submodule or folder by a path with no link before its last part.
func (t *Tree) lookup(name string) (git.Entry, bool) {
	if i, ok := search(t.entries, name); ok {
		return t.entries[i], true
	}
	return git.Entry{Path: name, Mode: git.ModeTree}, name == "." || len(below(t.entries, name)) > 0
}

// children lists what lies directly in a folder.
func (t *Tree) children(folder string) []git.Entry {
	start := len(folder) + len("/")
	if folder == "." {
		start = 0
	}
	var children []git.Entry
	for rest := below(t.entries, folder); len(rest) > 0; {
		child, span := rest[0], 1
		if end := strings.IndexByte(child.Path[start:], '/'); end >= 0 {
			child = git.Entry{Path: child.Path[:start+end], Mode: git.ModeTree}
			span = len(below(rest, child.Path))
		}
		children, rest = append(children, child), rest[span:]
	}
	return children
}

func search(sorted []git.Entry, name string) (int, bool) {
	return slices.BinarySearchFunc(sorted, name, func(e git.Entry, name string) int { return strings.Compare(e.Path, name) })
}

// below returns the entries at any depth of a folder.
func below(sorted []git.Entry, folder string) []git.Entry {
	if folder == "." {
		return sorted
	}
	prefix := folder + "/"
	start, _ := search(sorted, prefix)
	rest := sorted[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].Path, prefix) })]
}

func byPath(a, b git.Entry) int { return strings.Compare(a.Path, b.Path) }

// isFolder counts a submodule in: a checkout holds it as an empty folder.
func isFolder(e git.Entry) bool { return e.Mode == git.ModeTree || e.Mode == git.ModeSubmodule }
