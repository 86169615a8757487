package receipt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/digest"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// PreviewBranchFolder starts the name of every branch that holds a preview's state. Previews
// have refs of their own so that no command for a declared environment ever meets one.
const PreviewBranchFolder = "nyl-previews/"

// Tenure says which preview a state is of, and how long it may stay.
type Tenure struct {
	unit.Preview
	// PullRequest is zero unless the preview was brought up for one.
	PullRequest int       `json:"pullRequest,omitempty"`
	Created     time.Time `json:"created"`
	// Expires is zero for never.
	Expires time.Time `json:"expires,omitzero"`
}

// previewPlace tells apart the repositories that hold previews, in the names of the refs that remember them.
func previewPlace(remote *git.Remote) string {
	if remote == nil {
		return "local"
	}
	return digest.OfBytes([]byte(git.RepositoryAt(remote.URL()))).Hex()[:12]
}

// previewsIn also counts a preview of which only the lease is left, so that it is cleared away.
func (n names) previewsIn(v view) []unit.EnvironmentName {
	if !n.shared {
		return n.environmentsIn(v)
	}
	found := n.environmentsIn(view{tips: v.tips})
	for ref := range v.tips {
		name, _, _ := strings.Cut(strings.TrimPrefix(string(ref), n.prefix()), "/")
		if env := unit.EnvironmentName(name); ref == n.lease(env) && checkEnvironment(env) == nil {
			found = append(found, env)
		}
	}
	return union(found, nil)
}

// Previews looks afresh at a store of previews, and returns those that it holds.
func (s *Store) Previews(ctx context.Context) ([]unit.EnvironmentName, error) {
	v, err := s.snapshots.freshView(ctx, "")
	if err != nil {
		return nil, err
	}
	return s.refs.names().previewsIn(v), nil
}

// FetchPreviews fetches at once the previews that the clone has not met, and lets go of
// those that are gone. It only saves time and space: Read reports whatever is wrong.
func (s *Store) FetchPreviews(ctx context.Context) {
	if !s.Shared() {
		return
	}
	v, err := s.snapshots.listChecked(ctx)
	if err != nil {
		return
	}
	defer s.refs.cache.clear()
	n := s.refs.names()
	var updates []git.RefUpdate
	var tips []git.CommitID
	present := n.previewsIn(v)
	for _, env := range present {
		if tip := v.tips[n.state(env)]; tip != "" && v.clone[n.seen(env)] == "" {
			tips, updates = append(tips, tip), append(updates, git.RefUpdate{Name: n.seen(env), New: tip})
		}
	}
	if len(tips) > 0 && (s.refs.remote.Fetch(ctx, git.KeepDepth, tips...) != nil ||
		slices.ContainsFunc(tips, func(tip git.CommitID) bool { return s.refs.remote.FetchFiles(ctx, tip) != nil })) {
		updates = nil
	}
	for ref, commit := range v.clone {
		if rest, ok := strings.CutPrefix(string(ref), n.seenPrefix()); ok {
			if name, _, _ := strings.Cut(rest, "/"); !slices.Contains(present, unit.EnvironmentName(name)) {
				updates = append(updates, git.RefUpdate{Name: ref, Old: commit})
			}
		}
	}
	if len(updates) > 0 {
		s.refs.remember(ctx, updates...)
	}
}

// InitPreviews marks a repository of previews as this project's, unless it is already.
func (s *Store) InitPreviews(ctx context.Context, who string) error {
	if !s.Shared() || s.markers.lastVerified().commit != "" {
		return nil
	}
	return s.initialiser.writeMarker(ctx, who)
}

// takenDownSince reports whether the preview that a clone has seen was taken down. The known
// ref names the first commit of a state and goes with it, so it tells that from a rewind.
func (g *guards) takenDownSince(ctx context.Context, seen, known git.CommitID) (bool, error) {
	if !g.at.Previews || !g.refs.shared() {
		return false, nil
	}
	if known == "" {
		return true, nil
	}
	same, err := g.at.Repo.History().Reaches(ctx, seen, known)
	return !same, err
}

// startedElsewhere reports whether previews were started from another source repository. They mostly
// run in shallow clones, which know no first commit, so the address has to do.
func (r *markerReader) startedElsewhere(ctx context.Context, m marker) (bool, error) {
	if m.FirstCommit != "" {
		if ok, err := r.at.Repo.History().Has(ctx, string(m.FirstCommit)); ok || err != nil {
			return false, err
		}
	}
	origin, err := r.originURL(ctx)
	if err != nil || origin == "" || m.Origin == "" {
		return false, err
	}
	return !slices.Contains([]string{git.RepositoryAt(m.Origin), git.RepositoryAt(r.refs.remote.URL())}, git.RepositoryAt(origin)), nil
}

// Remove deletes all the refs of a preview that owns nothing any more. Nothing can be written afterwards.
func (w *Writer) Remove(ctx context.Context) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	switch {
	case !w.store.at.Previews:
		return fmt.Errorf("environment %q is no preview, so its state stays", w.env)
	case slices.ContainsFunc(slices.Collect(maps.Values(w.snap.records)), (*Record).OwnsAnything):
		return fmt.Errorf("preview %q still has units, so its state stays", w.env)
	case w.refusal != nil:
		return w.refusal
	case w.life.Err() != nil:
		return context.Cause(w.life)
	}
	if w.refusal = w.explain(w.deleteRefs(ctx)); w.refusal != nil {
		return w.refusal
	}
	w.removed, w.refusal = true, errRemoved
	w.end(errClosed)
	return nil
}

var errRemoved = errors.New("the preview's state is removed")

// OwnsAnything reports whether resources may exist that only this record leads to.
func (r *Record) OwnsAnything() bool { return r.Sent != nil || r.Rescue != nil }

// deleteRefs keeps to an order in which each step leaves a sound state, for a server that can't push atomically.
func (w *Writer) deleteRefs(ctx context.Context) error {
	s, n := w.store, w.store.refs.names()
	v, err := s.refs.list(ctx)
	if err != nil {
		return err
	}
	inClone := deletions(v.clone, n.private(w.env), n.fetchedSources(w.env), n.seen(w.env))
	updates := deletions(v.tips, n.sources(w.env), n.known(w.env))
	if w.snap.commit != "" {
		updates = append(updates, git.RefUpdate{Name: n.state(w.env), Old: w.snap.commit})
	}
	if w.lease == nil {
		return s.refs.publish(ctx, writeTries, s.refs.newBatch(), append(inClone, updates...)...)
	}
	if err := s.leases.swapLease(ctx, writeTries, w.lease, s.refs.newBatch(), updates, git.RefUpdate{Name: w.lease.ref, Old: w.lease.tip}); err != nil {
		return err
	}
	s.refs.remember(ctx, inClone...)
	return nil
}

func deletions(refs git.Refs, names ...git.RefName) (updates []git.RefUpdate) {
	for _, name := range names {
		if refs[name] != "" {
			updates = append(updates, git.RefUpdate{Name: name, Old: refs[name]})
		}
	}
	return updates
}

// RemovalByHand returns the command that deletes a preview's refs and destroys nothing.
func (s *Store) RemovalByHand(ctx context.Context, env unit.EnvironmentName) (string, error) {
	v, err := s.refs.list(ctx)
	n := s.refs.names()
	var commands []string
	if s.Shared() {
		for _, u := range deletions(v.tips, n.sources(env), n.known(env), n.state(env), n.lease(env)) {
			commands = append(commands, ":"+string(u.Name))
		}
		return "git push " + s.refs.pushTarget() + " " + strings.Join(commands, " "), err
	}
	for _, u := range deletions(v.clone, n.seen(env), n.sources(env), n.state(env)) {
		commands = append(commands, "git update-ref -d "+string(u.Name))
	}
	return strings.Join(commands, " && "), err
}
