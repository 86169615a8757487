package receipt

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/unit"
)

// Writer is the right to write one environment. It is safe for concurrent use.
type Writer struct {
	store *Store
	env   unit.EnvironmentName
	who   string
	lock  *cloneLock
	first *snapshot

	// life ends when the lease is lost or the Writer is closed, and stops any push.
	life context.Context //nolint:containedctx // the Writer's own lifetime, not a caller's
	end  context.CancelCauseFunc
	lost chan struct{}
	// expiry ends life when the lease can no longer be trusted.
	expiry *time.Timer
	// renewing ends when keepRenewing has returned.
	renewing sync.WaitGroup
	losing   sync.Once
	closing  sync.Once

	queueMu sync.Mutex
	queue   []*pending

	// turn is held while writing, and guards all below.
	turn sync.Mutex
	// lease is nil for local state.
	lease            *lease
	snap             *snapshot
	sources, private sourceRef
	known            bool
	commits          int
	// refusal is why nothing more may be written.
	refusal error
	// removed says that the refs are deleted, the lease among them.
	removed bool
}

var errClosed = errors.New("the state's writer is closed")

// tidyPeriod is the number of commits after which a long run sees whether its
// objects need packing. With local state, each commit adds a pack.
const tidyPeriod = 32

// start reads the state, and begins to renew the lease.
func (w *Writer) start(ctx context.Context) error {
	snap, v, err := w.store.snapshots.current(ctx, w.env)
	if err != nil {
		return err
	}
	if err := w.store.guards.checkFirstWrite(ctx, w.env, v); err != nil {
		return err
	}
	n, needed := w.store.refs.names(), neededTrees(snap.records)
	w.first, w.snap, w.lost = snap, snap, make(chan struct{})
	w.sources = newSourceRef(n.sources(w.env), v.tips, needed.public)
	w.private = newSourceRef(n.private(w.env), v.clone, needed.private)
	w.known = v.tips[n.known(w.env)] != ""
	if w.lease != nil {
		w.expiry = parallel.AfterFunc(w.lease.remaining(), func() { w.lose("the lease could not be renewed in time") })
		w.renewing.Add(1)
		// Not a parallel.Group: a panic here must end the run at once, and not when it closes.
		parallel.Go(func() {
			w.keepRenewing()
			w.renewing.Done()
		})
	}
	return nil
}

// State returns the state as it was when the lock was taken.
func (w *Writer) State() *State { return w.first.state() }

// Lost is closed when the lease was taken, or is about to lapse.
func (w *Writer) Lost() <-chan struct{} { return w.lost }

func (w *Writer) lose(why string) {
	w.losing.Do(func() {
		w.end(finding.Errorf(CodeLeaseLost, "this run may no longer write environment %q: %s", w.env, why).
			WithHint("see where things stand with `nyl status` and `nyl history`, then run the command again"))
		close(w.lost)
	})
}

// Commit records a change durably. Changes that wait together share a commit,
// which no caller's ctx cuts short. Once a commit has failed, so do all later ones.
func (w *Writer) Commit(ctx context.Context, change Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := w.store.snapshots.encodeChange(change, w.who)
	if err != nil {
		return err
	}
	w.queueMu.Lock()
	w.queue = append(w.queue, p)
	w.queueMu.Unlock()

	select {
	case <-p.done:
		return p.err
	case <-time.After(change.Patience):
	}
	w.turn.Lock()
	defer w.turn.Unlock()
	select {
	case <-p.done:
	default:
		w.flush()
	}
	return p.err
}

func (w *Writer) flush() {
	w.queueMu.Lock()
	changes := w.queue
	w.queue = nil
	w.queueMu.Unlock()
	if w.refusal == nil {
		w.refusal = context.Cause(w.life)
	}
	if w.refusal == nil {
		w.refusal = w.explain(w.write(w.life, changes))
	}
	for _, p := range changes {
		p.err = w.refusal
		close(p.done)
	}
}

// explain reports the loss of the lease in place of an error that the loss caused.
func (w *Writer) explain(err error) error {
	if errors.Is(err, errConflict) {
		w.lose("another run has taken it over, or its state was changed by hand")
	}
	if err != nil && w.life.Err() != nil {
		return context.Cause(w.life)
	}
	return err
}

func (w *Writer) write(ctx context.Context, changes []*pending) error {
	s, batch := w.store, w.store.refs.newBatch()
	next, err := s.snapshots.advance(ctx, batch, w.env, w.snap, changes)
	if err != nil {
		return err
	}
	var updates []git.RefUpdate
	if w.mayLackSources(changes) {
		if updates, err = w.keepSources(ctx, batch, next); err != nil {
			return err
		}
	}
	if err := w.publish(ctx, writeTries, batch, append(updates, s.refs.stateUpdates(w.env, w.snap.commit, next.commit, w.known)...)); err != nil {
		return err
	}
	w.snap, w.known = next, true
	s.snapshots.keep(w.env, next)
	if w.commits++; w.commits%tidyPeriod == 0 {
		s.refs.tidy(ctx)
	}
	return nil
}

// mayLackSources spares most commits a pass over all records: after the first
// commit, only a record that is put can name a tree that is not yet kept.
func (w *Writer) mayLackSources(changes []*pending) bool {
	put := map[unit.Name]*Record{}
	for _, change := range changes {
		for _, r := range change.Put {
			put[r.Name] = r
		}
	}
	needed := neededTrees(put)
	return w.commits == 0 || len(without(needed.public, w.sources.held)) > 0 || len(without(needed.private, w.private.held)) > 0
}

// keepSources stores the trees that the next state needs, beside those of the
// present one, so that a crash between two ref updates loses none. It returns the
// update that must go with the state's.
func (w *Writer) keepSources(ctx context.Context, batch *git.Batch, next *snapshot) ([]git.RefUpdate, error) {
	s, after := w.store, neededTrees(next.records)
	if len(without(after.private, w.private.held)) > 0 {
		if err := w.keepPrivate(ctx, union(neededTrees(w.snap.records).private, after.private)); err != nil {
			return nil, err
		}
	}
	if len(without(after.public, w.sources.held)) == 0 {
		return nil, nil
	}
	before := neededTrees(w.snap.records).public
	added := without(after.public, before)
	found, err := s.sources.present(ctx, added)
	if err != nil {
		return nil, err
	}
	if absent := without(added, found); len(absent) > 0 {
		return nil, s.sources.sourceLost(w.env, absent[0])
	}
	return s.sources.updateToHold(ctx, batch, &w.sources, union(before, after.public))
}

func (w *Writer) keepPrivate(ctx context.Context, wanted []git.TreeID) error {
	local := localStore(w.store.at)
	batch := local.refs.newBatch()
	updates, err := local.sources.updateToHold(ctx, batch, &w.private, wanted)
	if err != nil || len(updates) == 0 {
		return err
	}
	return local.refs.publish(ctx, leaseTries, batch, updates...)
}

func (w *Writer) publish(ctx context.Context, tries int, batch *git.Batch, updates []git.RefUpdate) error {
	if w.lease == nil {
		return w.store.refs.publish(ctx, tries, batch, updates...)
	}
	if err := w.store.leases.publishLeased(ctx, tries, w.lease, batch, slices.Clip(updates)); err != nil {
		return err
	}
	w.expiry.Reset(w.lease.remaining())
	return nil
}

// keepRenewing renews the lease until the Writer ends. It ignores a failed renewal:
// the next one may succeed, and the expiry timer gives up in time if none does.
func (w *Writer) keepRenewing() {
	ticker := time.NewTicker(w.lease.renewalPeriod())
	defer ticker.Stop()
	for {
		select {
		case <-w.life.Done():
			return
		case <-ticker.C:
		}
		w.turn.Lock()
		_ = w.explain(w.publish(w.life, git.ReadTries, w.store.refs.newBatch(), nil))
		w.turn.Unlock()
	}
}

// closeTimeout bounds the last push; the lease would lapse without it.
const closeTimeout = time.Minute

// Close drops the sources that no record needs, and gives up the lease and the
// lock. All that was committed is safe even if it fails.
func (w *Writer) Close() (err error) {
	w.closing.Do(func() {
		w.turn.Lock()
		w.end(errClosed)
		w.turn.Unlock()
		w.renewing.Wait()
		w.turn.Lock()
		defer w.turn.Unlock()
		if w.expiry != nil {
			w.expiry.Stop()
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.life), closeTimeout)
		defer cancel()
		err = errors.Join(w.finish(ctx), w.lock.release())
	})
	return err
}

func (w *Writer) finish(ctx context.Context) (err error) {
	if w.removed {
		return nil
	}
	s, batch := w.store, w.store.refs.newBatch()
	var updates []git.RefUpdate
	// After a failed write the state may be either of two, so all sources stay.
	if w.commits > 0 && w.refusal == nil && errors.Is(context.Cause(w.life), errClosed) {
		needed := neededTrees(w.snap.records)
		updates, err = s.sources.updateToHold(ctx, batch, &w.sources, needed.public)
		err = errors.Join(err, w.keepPrivate(ctx, needed.private))
	}
	var last error
	switch {
	case w.lease != nil:
		last = s.leases.swapLease(ctx, git.ReadTries, w.lease, batch, updates, git.RefUpdate{Name: w.lease.ref, Old: w.lease.tip})
	case len(updates) > 0:
		last = s.refs.publish(ctx, git.ReadTries, batch, updates...)
	}
	// A conflict means that the lease is another's, so there is nothing to give up.
	if !errors.Is(last, errConflict) {
		err = errors.Join(err, last)
	}
	if w.commits > 0 {
		w.rememberTip(ctx)
	}
	return err
}

// rememberTip remembers how far the run wrote, unless a reader has seen further.
func (w *Writer) rememberTip(ctx context.Context) {
	s, n := w.store, w.store.refs.names()
	if !s.Shared() {
		s.refs.tidy(ctx)
		return
	}
	if w.sources.fetched && w.refusal == nil {
		// Kept so that the next fetch brings only what is new.
		s.refs.remember(ctx, git.RefUpdate{Name: n.fetchedSources(w.env), New: w.sources.tip, Unchecked: true})
	}
	refs, err := s.at.Repo.ListRefs(ctx, n.seenPrefix())
	if err != nil {
		return // as for remember; the next read meets the same error
	}
	seen := refs[n.seen(w.env)]
	if newer, _ := s.at.Repo.History().Reaches(ctx, w.snap.commit, seen); newer || seen == "" {
		s.refs.remember(ctx, git.RefUpdate{Name: n.seen(w.env), Old: seen, New: w.snap.commit})
	}
}
