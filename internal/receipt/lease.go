package receipt

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"nyl/internal/git"
	"nyl/internal/unit"
)

const leaseFile = "lease.json"

// leaseNote is lease.json.
type leaseNote struct {
	Holder
	// Run tells this run from all others.
	Run string `json:"run"`
	// Clone names the file lock that the run holds as well.
	Clone string `json:"clone"`
}

func (n leaseNote) lapsed() bool { return !n.Expires.IsZero() && time.Now().After(n.Expires) }

// lease is a run's own hold on shared state. Clocks only decide when another
// run may try to take it; what keeps two from writing is the compare-and-swap.
type lease struct {
	note leaseNote
	term time.Duration
	ref  git.RefName
	tip  git.CommitID
	// renewed is when the last renewal that succeeded set out.
	renewed time.Time
}

func newLease(holder Holder, clone string, term time.Duration) *lease {
	return &lease{note: leaseNote{Holder: holder, Run: rand.Text(), Clone: clone}, term: term}
}

func (l *lease) renewalPeriod() time.Duration { return l.term / 8 }

// remaining is how long the holder may still trust the lease. It gives up the
// last quarter of the term, in case a rival's clock runs ahead.
func (l *lease) remaining() time.Duration { return time.Until(l.renewed.Add(l.term * 3 / 4)) }

// renewal returns the update that extends the lease from a given moment.
func (l *lease) renewal(ctx context.Context, batch *git.Batch, from time.Time) (git.RefUpdate, error) {
	l.note.Expires = from.Add(l.term).UTC()
	content, err := encode(l.note)
	if err != nil {
		return git.RefUpdate{}, err
	}
	tree := batch.TreeOfOneFile(leaseFile, content)
	commit, err := batch.Commit(ctx, git.Commit{Tree: tree, Message: "Lease of " + l.note.String() + "\n"})
	return git.RefUpdate{Name: l.ref, Old: l.tip, New: commit}, err
}

// leaseKeeper takes, renews and breaks the leases of shared state.
type leaseKeeper struct {
	at         Location
	refs       *stateRefs
	snapshots  *snapshots
	cloneLocks cloneLocks
}

// readLease passes over unknown fields. A lease that can't be read at all is an
// unknown run's, which can be waited out or broken like any other.
func (k *leaseKeeper) readLease(ctx context.Context, env unit.EnvironmentName, commit git.CommitID) (leaseNote, error) {
	content, err := k.refs.readFile(ctx, k.refs.names().lease(env), commit, leaseFile)
	if err != nil && !errors.Is(err, git.ErrMissing) {
		// A renewal may have replaced the commit before it could be fetched.
		tips, listing := k.refs.tips(ctx)
		if now := tips[k.refs.names().lease(env)]; listing == nil && now != commit {
			if now == "" {
				return leaseNote{Holder: Holder{Who: "a run that has just ended", Expires: time.Unix(0, 0)}}, nil
			}
			return k.readLease(ctx, env, now)
		}
		return leaseNote{}, err
	}
	var note leaseNote
	if json.Unmarshal(content, &note) != nil || note.Run == "" || note.Clone == "" {
		return leaseNote{Holder: Holder{Who: "an unknown run"}, Clone: "unknown"}, nil //nolint:nilerr // see above
	}
	return note, nil
}

// watch measures on this machine's clock how long a lease has gone unrenewed,
// so that one from a clock far ahead lapses too.
type renewalWatch struct {
	commit git.CommitID
	since  time.Time
	// willRetry says that the caller tries again if the lease is held.
	willRetry bool
}

// see reports whether the lease was written since the last look.
func (w *renewalWatch) see(commit git.CommitID) (renewed bool) {
	if w.commit != commit {
		renewed = w.commit != ""
		w.commit, w.since = commit, time.Now()
	}
	return renewed
}

// acquire takes the lease, for a caller that holds the clone's lock.
func (k *leaseKeeper) acquire(ctx context.Context, env unit.EnvironmentName, l *lease, watched *renewalWatch) (*lease, error) {
	l.ref = k.refs.names().lease(env)
	for range leaseTries {
		batch := k.refs.newBatch()
		updates, err := k.evictHolder(ctx, batch, env, l, watched)
		if err != nil {
			return nil, err
		}
		// Stopped half-way, the push could leave a lease that nobody releases.
		switch err := k.publishLeased(context.WithoutCancel(ctx), leaseTries, l, batch, updates); {
		case err == nil:
			return l, nil
		case !errors.Is(err, errConflict):
			return nil, err
		}
	}
	return nil, busyError{env: env, holder: Holder{Who: "other runs, in quick succession"}}
}

// evictHolder returns the updates that shut out a dead holder, and a busyError for a live one.
func (k *leaseKeeper) evictHolder(ctx context.Context, batch *git.Batch, env unit.EnvironmentName, l *lease, watched *renewalWatch) ([]git.RefUpdate, error) {
	v, err := k.snapshots.listChecked(ctx)
	if l.tip = v.tips[l.ref]; err != nil || l.tip == "" {
		return nil, err
	}
	// The lease was just renewed, so its holder is alive. The caller will try again, so there is no need to fetch its name.
	if watched.see(l.tip) && watched.willRetry {
		return nil, busyError{env: env}
	}
	found, err := k.readLease(ctx, env, l.tip)
	if err != nil {
		return nil, err
	}
	why := "it had lapsed"
	switch {
	case found.Clone == l.note.Clone:
		why = "its process had ended"
	case !found.lapsed() && time.Since(watched.since) < l.term:
		return nil, busyError{env: env, holder: found.Holder}
	}
	snap, err := k.snapshots.checked(ctx, env, v)
	if err != nil {
		return nil, err
	}
	return k.fence(ctx, batch, env, snap, v, l.note.Who, Change{Subject: "take over the lease of " + found.String(), Body: "reason: " + why})
}

// fence commits to the state, so that the old holder's next compare-and-swap fails.
func (k *leaseKeeper) fence(ctx context.Context, batch *git.Batch, env unit.EnvironmentName, snap *snapshot, v view, who string, change Change) ([]git.RefUpdate, error) {
	encoded, err := k.snapshots.encodeChange(change, who)
	if err != nil {
		return nil, err
	}
	next, err := k.snapshots.advance(ctx, batch, env, snap, []*pending{encoded})
	if err != nil {
		return nil, err
	}
	return k.refs.stateUpdates(env, snap.commit, next.commit, v.tips[k.refs.names().known(env)] != ""), nil
}

// publishLeased makes the updates and renews the lease in one push, so that the
// server checks the lease with every write.
func (k *leaseKeeper) publishLeased(ctx context.Context, tries int, l *lease, batch *git.Batch, updates []git.RefUpdate) error {
	started := time.Now()
	renewal, err := l.renewal(ctx, batch, started)
	if err != nil {
		return k.refs.writeFailure(err)
	}
	if err := k.swapLease(ctx, tries, l, batch, updates, renewal); err != nil {
		return err
	}
	l.tip, l.renewed = renewal.New, started
	return nil
}

// swapLease makes the updates and a last one, of the lease. It allows for an
// earlier renewal that was given up for failed, but arrived.
func (k *leaseKeeper) swapLease(ctx context.Context, tries int, l *lease, batch *git.Batch, updates []git.RefUpdate, last git.RefUpdate) error {
	err := k.refs.publish(ctx, tries, batch, append(updates, last)...)
	if !errors.Is(err, errConflict) {
		return err
	}
	tips, listing := k.refs.tips(ctx)
	if listing != nil {
		return k.refs.writeFailure(listing)
	}
	var note leaseNote
	content, _ := k.at.Repo.ReadObject(ctx, string(tips[l.ref])+":"+leaseFile) // the run's own renewals are all in the clone
	if tips[l.ref] == "" || tips[l.ref] == last.Old || json.Unmarshal(content, &note) != nil || note.Run != l.note.Run {
		return err
	}
	last.Old = tips[l.ref]
	return k.refs.publish(ctx, tries, batch, append(updates, last)...)
}
