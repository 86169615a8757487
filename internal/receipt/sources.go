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

// shelf is a ref that keeps source trees alive.
type shelf struct {
	ref git.RefName
	tip git.CommitID
	// held is the trees that need not be put on it again.
	held []git.TreeID
	// chain, if positive, is the length of tip's history, and lets the next commit continue it.
	chain int
	// fetched says that the clone has all that tip holds.
	fetched bool
}

func newShelf(ref git.RefName, refs git.Refs, needed []git.TreeID) shelf {
	if refs[ref] == "" {
		return shelf{ref: ref}
	}
	return shelf{ref: ref, tip: refs[ref], held: needed}
}

// maxChain bounds the history of shared sources. With a parent, git sends only
// the files that changed; without one, old trees are gone for good.
const maxChain = 16

const shelfMessage = "Keep the sources that units ran from\n\nChain: "

// stock returns the update after which the shelf holds just these trees. Each
// is in a subfolder, where no forge takes its pipeline files for the branch's own.
func (sh *shelf) stock(ctx context.Context, batch *git.Batch, trees []git.TreeID) (git.RefUpdate, error) {
	folders := map[string]git.TreeID{}
	for _, tree := range trees {
		folders[string(tree)] = tree
	}
	parent := sh.tip
	if sh.chain == 0 || sh.chain >= maxChain || len(trees) == 0 {
		parent, sh.chain = "", 0
	}
	sh.chain++
	commit, err := batch.Commit(ctx, git.Commit{Tree: batch.Tree(nil, folders), Parent: parent, Message: fmt.Sprintf("%s%d\n", shelfMessage, sh.chain)})
	if err != nil {
		return git.RefUpdate{}, err
	}
	batch.Adopt(without(trees, sh.held), sh.tip)
	update := git.RefUpdate{Name: sh.ref, Old: sh.tip, New: commit}
	sh.tip, sh.held, sh.fetched = commit, trees, true
	return update, nil
}

// prepare makes a shelf ready to be stocked.
func (s *Store) prepare(ctx context.Context, sh *shelf) error {
	if !s.Shared() || !strings.HasPrefix(string(sh.ref), branchPrefix) {
		sh.chain = 0
		return nil
	}
	if sh.fetched || sh.tip == "" {
		return nil
	}
	if err := s.fetch(ctx, sh.ref, sh.tip); err != nil {
		return err
	}
	commit, err := s.at.Repo.ReadObject(ctx, string(sh.tip))
	if _, rest, ok := strings.Cut(string(commit), shelfMessage); ok {
		_, _ = fmt.Sscan(rest, &sh.chain) // without a length, the chain starts anew
	}
	sh.fetched = err == nil
	return err
}

// present returns those of the trees that the clone has.
func (s *Store) present(ctx context.Context, trees []git.TreeID) ([]git.TreeID, error) {
	var found []git.TreeID
	for _, tree := range trees {
		ok, err := s.at.Repo.Has(ctx, string(tree))
		if err != nil {
			return nil, err
		}
		if ok {
			found = append(found, tree)
		}
	}
	return found, nil
}

// restock returns the update, if any, after which a shelf holds the wanted
// trees. One that is lost must not stop all writing, so it is passed over.
func (s *Store) restock(ctx context.Context, batch *git.Batch, sh *shelf, wanted []git.TreeID) ([]git.RefUpdate, error) {
	if slices.Equal(wanted, sh.held) {
		return nil, nil
	}
	if err := s.prepare(ctx, sh); err != nil {
		return nil, err
	}
	found, err := s.present(ctx, wanted)
	if err != nil {
		return nil, err
	}
	update, err := sh.stock(ctx, batch, found)
	if err != nil {
		return nil, s.writeFailure(err)
	}
	sh.held = wanted
	return []git.RefUpdate{update}, nil
}

// FetchSource makes the trees that a unit of the environment ran from available in the clone.
func (s *Store) FetchSource(ctx context.Context, env unit.EnvironmentName, source Source) error {
	wanted := []git.TreeID{source.Tree}
	if source.Remote != "" {
		wanted = union(wanted, []git.TreeID{source.Remote})
	}
	absent, err := s.obtain(ctx, env, wanted)
	switch {
	case err != nil || len(absent) == 0:
		return err
	case source.Untracked && slices.Contains(absent, source.Tree):
		return finding.Errorf(CodeSourceLost, "the recorded source holds untracked files, so only the clone that ran it has it").
			WithHint("run the command in that clone; or commit the files and name that commit with --source")
	}
	return s.sourceLost(env, absent[0])
}

func (s *Store) sourceLost(env unit.EnvironmentName, tree git.TreeID) error {
	return finding.Errorf(CodeSourceLost, "source tree %.12s is neither in this clone nor in %s", tree, s.describe(s.names().sources(env))).
		WithHint("fetch the commit that the unit ran from, or name another with --source")
}

// obtain fetches an environment's sources unless the clone has the trees, and
// returns those that are still absent.
func (s *Store) obtain(ctx context.Context, env unit.EnvironmentName, wanted []git.TreeID) ([]git.TreeID, error) {
	if s.Shared() && !s.whole(ctx, wanted) {
		v, err := s.survey(ctx)
		if err != nil {
			return nil, err
		}
		if tip := v.tips[s.names().sources(env)]; tip != "" {
			if err := s.fetch(ctx, s.names().sources(env), tip); err != nil {
				return nil, err
			}
			s.remember(ctx, git.RefUpdate{Name: s.names().fetchedSources(env), New: tip, Unchecked: true})
		}
	}
	found, err := s.present(ctx, wanted)
	return without(wanted, found), err
}

// whole reports whether the clone has the trees with all their files. A tree
// alone proves nothing while another process is unpacking it.
func (s *Store) whole(ctx context.Context, trees []git.TreeID) bool {
	roots := make([]string, len(trees))
	for i, tree := range trees {
		roots[i] = string(tree)
	}
	missing, err := s.at.Repo.Missing(ctx, roots...)
	return err == nil && len(missing) == 0
}
