package receipt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// trees is the source trees that some records name, sorted.
type trees struct {
	public []git.TreeID
	// private ones hold untracked files, and never leave the clone.
	private []git.TreeID
}

func neededTrees(records map[unit.Name]*Record) trees {
	public, private := map[git.TreeID]bool{}, map[git.TreeID]bool{}
	for _, r := range records {
		if r.Sent == nil {
			continue
		}
		source := r.Sent.Source
		if source.Untracked {
			private[source.Tree] = true
		} else {
			public[source.Tree] = true
		}
		if source.Remote != "" {
			public[source.Remote] = true
		}
	}
	return trees{slices.Sorted(maps.Keys(public)), slices.Sorted(maps.Keys(private))}
}

// union returns the sorted elements of both lists, each once.
func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// without returns the elements of a that the sorted list b lacks.
func without(a, b []git.TreeID) []git.TreeID {
	return slices.DeleteFunc(slices.Clone(a), func(tree git.TreeID) bool {
		_, found := slices.BinarySearch(b, tree)
		return found
	})
}

// sourceRef is a ref that keeps source trees alive.
type sourceRef struct {
	ref git.RefName
	tip git.CommitID
	// held is the trees that need not be put on it again.
	held []git.TreeID
	// chain, if positive, is the length of tip's history, and lets the next commit continue it.
	chain int
	// fetched says that the clone has all that tip holds.
	fetched bool
}

func newSourceRef(ref git.RefName, refs git.Refs, needed []git.TreeID) sourceRef {
	if refs[ref] == "" {
		return sourceRef{ref: ref}
	}
	return sourceRef{ref: ref, tip: refs[ref], held: needed}
}

// maxChain bounds the history of shared sources. With a parent, git sends only
// the files that changed; without one, old trees are gone for good.
const maxChain = 16

const sourcesMessage = "Keep the sources that units ran from\n\nChain: "

// hold returns the update after which the ref holds just these trees. Each
// is in a subfolder, so that no forge runs the CI files that it holds.
func (kept *sourceRef) hold(ctx context.Context, batch *git.Batch, trees []git.TreeID) (git.RefUpdate, error) {
	var root git.Folder
	for _, tree := range trees {
		root.PutFolder(string(tree), tree)
	}
	parent := kept.tip
	if kept.chain == 0 || kept.chain >= maxChain || len(trees) == 0 {
		parent, kept.chain = "", 0
	}
	kept.chain++
	commit, err := batch.Commit(ctx, git.Commit{Tree: batch.Tree(&root), Parent: parent, Message: fmt.Sprintf("%s%d\n", sourcesMessage, kept.chain)})
	if err != nil {
		return git.RefUpdate{}, err
	}
	batch.Adopt(without(trees, kept.held), kept.tip)
	update := git.RefUpdate{Name: kept.ref, Old: kept.tip, New: commit}
	kept.tip, kept.held, kept.fetched = commit, trees, true
	return update, nil
}

// sourceKeeper keeps the trees that units ran from, and fetches them again.
type sourceKeeper struct {
	at        Location
	refs      *stateRefs
	snapshots *snapshots
}

// prepare makes a sourceRef ready for its next commit.
func (k *sourceKeeper) prepare(ctx context.Context, kept *sourceRef) error {
	if !k.refs.shared() || !strings.HasPrefix(string(kept.ref), branchPrefix) {
		kept.chain = 0
		return nil
	}
	if kept.fetched || kept.tip == "" {
		return nil
	}
	if err := k.refs.fetch(ctx, kept.ref, kept.tip); err != nil {
		return err
	}
	commit, err := k.at.Repo.ReadObject(ctx, string(kept.tip))
	if _, rest, ok := strings.Cut(string(commit), sourcesMessage); ok {
		_, _ = fmt.Sscan(rest, &kept.chain) // without a length, the chain starts anew
	}
	kept.fetched = err == nil
	return err
}

// present returns those of the trees that the clone has.
func (k *sourceKeeper) present(ctx context.Context, trees []git.TreeID) ([]git.TreeID, error) {
	var found []git.TreeID
	for _, tree := range trees {
		ok, err := k.at.Repo.History().Has(ctx, string(tree))
		if err != nil {
			return nil, err
		}
		if ok {
			found = append(found, tree)
		}
	}
	return found, nil
}

// updateToHold returns the update, if any, after which a ref holds the wanted
// trees. A tree that is lost is skipped, so that it does not stop all writing.
func (k *sourceKeeper) updateToHold(ctx context.Context, batch *git.Batch, kept *sourceRef, wanted []git.TreeID) ([]git.RefUpdate, error) {
	if slices.Equal(wanted, kept.held) {
		return nil, nil
	}
	if err := k.prepare(ctx, kept); err != nil {
		return nil, err
	}
	found, err := k.present(ctx, wanted)
	if err != nil {
		return nil, err
	}
	update, err := kept.hold(ctx, batch, found)
	if err != nil {
		return nil, k.refs.writeFailure(err)
	}
	kept.held = wanted
	return []git.RefUpdate{update}, nil
}

// FetchSource makes the trees that a unit of the environment ran from available in the clone.
func (s *Store) FetchSource(ctx context.Context, env unit.EnvironmentName, source Source) error {
	wanted := []git.TreeID{source.Tree}
	if source.Remote != "" {
		wanted = union(wanted, []git.TreeID{source.Remote})
	}
	absent, err := s.sources.obtain(ctx, env, wanted)
	switch {
	case err != nil || len(absent) == 0:
		return err
	case source.Untracked && slices.Contains(absent, source.Tree):
		return finding.Errorf(CodeSourceLost, "the recorded source holds untracked files, so only the clone that ran it has it").
			WithHint("run the command in that clone; or commit the files and name that commit with --source")
	}
	return s.sources.sourceLost(env, absent[0])
}

func (k *sourceKeeper) sourceLost(env unit.EnvironmentName, tree git.TreeID) error {
	return finding.Errorf(CodeSourceLost, "source tree %.12s is neither in this clone nor in %s", tree, k.refs.describe(k.refs.names().sources(env))).
		WithHint("fetch the commit that the unit ran from, or name another with --source")
}

// obtain fetches an environment's sources unless the clone has the trees, and
// returns those that are still absent.
func (k *sourceKeeper) obtain(ctx context.Context, env unit.EnvironmentName, wanted []git.TreeID) ([]git.TreeID, error) {
	if k.refs.shared() && !k.whole(ctx, wanted) {
		v, err := k.snapshots.listChecked(ctx)
		if err != nil {
			return nil, err
		}
		if tip := v.tips[k.refs.names().sources(env)]; tip != "" {
			if err := k.refs.fetch(ctx, k.refs.names().sources(env), tip); err != nil {
				return nil, err
			}
			k.refs.remember(ctx, git.RefUpdate{Name: k.refs.names().fetchedSources(env), New: tip, Unchecked: true})
		}
	}
	found, err := k.present(ctx, wanted)
	return without(wanted, found), err
}

// whole reports whether the clone has the trees with all their files. A tree
// alone proves nothing while another process is unpacking it.
func (k *sourceKeeper) whole(ctx context.Context, trees []git.TreeID) bool {
	roots := make([]string, len(trees))
	for i, tree := range trees {
		roots[i] = string(tree)
	}
	missing, err := k.at.Repo.History().Missing(ctx, roots...)
	return err == nil && len(missing) == 0
}
