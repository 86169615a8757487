package source

import (
	"maps"
	"slices"

	"nyl/internal/git"
)

// With returns a view that also has some files which Git has not stored. It is
// for reading and matching only: the added files' ids name no object.
// The paths in removed are taken out first.
func (t *Tree) With(files map[string][]byte, removed []string) *Tree {
	view := newTree(t.repo, slices.DeleteFunc(slices.Clone(t.entries), func(e git.Entry) bool { return slices.Contains(removed, e.Path) }))
	view.commit, view.filters = t.commit, t.filters
	if t.working != nil {
		view.working = &workingState{base: t.working.base, copies: maps.Clone(t.working.copies)}
		maps.DeleteFunc(view.working.copies, func(name string, _ *workingCopy) bool { return slices.Contains(removed, name) })
	}
	t.mu.RLock()
	maps.Copy(view.blobs, t.blobs)
	t.mu.RUnlock()
	for name, content := range files {
		if _, held := t.lookup(name); !held || slices.Contains(removed, name) {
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
