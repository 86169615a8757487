package source

import (
	"maps"
	"slices"

	"nyl/internal/git"
)

// With returns a view that also has some files which Git has not stored. It is
// for reading and matching only: the added files' ids name no object.
func (t *Tree) With(files map[string][]byte) *Tree {
	view := newTree(t.repo, slices.Clone(t.entries))
	view.commit, view.working, view.filters = t.commit, t.working, t.filters
	t.mu.RLock()
	maps.Copy(view.blobs, t.blobs)
	t.mu.RUnlock()
	for name, content := range files {
		if _, held := t.lookup(name); !held {
			id := git.BlobID("added " + name)
			view.entries, view.blobs[id] = append(view.entries, git.Entry{Path: name, Mode: git.ModeFile, Blob: id}), content
		}
	}
	slices.SortFunc(view.entries, byPath)
	return view
}

func (t *Tree) hasRead(id git.BlobID) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	_, read := t.blobs[id]
	return read
}
