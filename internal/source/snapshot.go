package source

import (
	"context"
	"slices"

	"nyl/internal/git"
)

// Snapshot is a stored tree that units can run from.
type Snapshot struct {
	Tree git.TreeID
	// Commit is the commit that the tree is, or is laid over.
	Commit git.CommitID
	// Dirty lists the paths at which the tree differs from the commit's.
	Dirty []string
	// Untracked says that Git does not track one of those.
	Untracked bool
}

// Differences lists, sorted, the paths at which the working view differs from
// HEAD: modified, deleted and untracked. Other trees have none.
func (t *Tree) Differences() []string {
	if t.working == nil {
		return nil
	}
	var before []git.Entry
	if base := t.Base(); base != nil {
		before = base.entries
	}
	var paths []string
	for after := t.entries; len(before) > 0 || len(after) > 0; {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].Path < after[0].Path:
			paths, before = append(paths, before[0].Path), before[1:]
		case len(before) == 0 || after[0].Path < before[0].Path:
			paths, after = append(paths, after[0].Path), after[1:]
		default:
			if !t.same(before[0], after[0]) {
				paths = append(paths, after[0].Path)
			}
			before, after = before[1:], after[1:]
		}
	}
	return paths
}

// same looks at the content too of a file that has left the index but not HEAD.
func (t *Tree) same(committed, working git.Entry) bool {
	working, err := t.identified(working)
	return err == nil && committed == working
}

// Snapshot stores HEAD's tree with those of the Differences that are in
// overlay laid over it. Any other tree is its own snapshot.
func (t *Tree) Snapshot(ctx context.Context, overlay []string) (Snapshot, error) {
	snapshot := Snapshot{Tree: t.id, Commit: t.commit}
	if t.working == nil {
		return snapshot, nil
	}
	if base := t.Base(); base != nil {
		snapshot.Tree = base.id
	}
	overlay = slices.Sorted(slices.Values(overlay))
	var edits, unstored []git.Entry
	for _, name := range t.Differences() {
		if _, ok := slices.BinarySearch(overlay, name); !ok {
			continue
		}
		edit, err := t.edit(name)
		if err != nil {
			return Snapshot{}, err
		}
		snapshot.Dirty, edits = append(snapshot.Dirty, name), append(edits, edit)
		if c := t.copyOf(name); c != nil {
			unstored = append(unstored, c.indexed)
			snapshot.Untracked = snapshot.Untracked || c.indexed.Blob == ""
		}
	}
	if len(edits) == 0 && snapshot.Tree != "" {
		return snapshot, nil
	}
	err := t.store(ctx, unstored)
	if err == nil {
		snapshot.Tree, err = t.repo.Worktree().EditTree(ctx, snapshot.Tree, edits)
	}
	return snapshot, err
}

// edit returns the view's entry, or one with no blob if the file is deleted.
func (t *Tree) edit(name string) (git.Entry, error) {
	if i, ok := search(t.entries, name); ok {
		return t.identified(t.entries[i])
	}
	return git.Entry{Path: name}, nil
}

// store writes the working copies' blobs, which must be those that keys were computed from.
func (t *Tree) store(ctx context.Context, files []git.Entry) error {
	stored, err := t.repo.Worktree().Store(ctx, files)
	for _, file := range files {
		c := t.copyOf(file.Path)
		id, _ := c.blob() // edit has reported any fault
		if i, ok := search(stored, file.Path); err == nil && (!ok || stored[i].Blob != id) || c.ifUnchanged(nil) != nil {
			return changed(file.Path)
		}
	}
	return err
}
