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
	tree := batch.Tree(map[string]git.BlobID{leaseFile: batch.Blob(content)}, nil)
	commit, err := batch.Commit(ctx, git.Commit{Tree: tree, Message: "Lease of " + l.note.String() + "\n"})
	return git.RefUpdate{Name: l.ref, Old: l.tip, New: commit}, err
}

// readLease passes over unknown fields. A lease that can't be read at all is an
// unknown run's, which can be waited out or broken like any other.
func (s *Store) readLease(ctx context.Context, env unit.EnvironmentName, commit git.CommitID) (leaseNote, error) {
	content, err := s.readFile(ctx, s.names().lease(env), commit, leaseFile)
	if err != nil && !errors.Is(err, git.ErrMissing) {
		// A renewal may have replaced the commit before it could be fetched.
		tips, listing := s.tips(ctx)
		if now := tips[s.names().lease(env)]; listing == nil && now != commit {
			if now == "" {
				return leaseNote{Holder: Holder{Who: "a run that has just ended", Expires: time.Unix(0, 0)}}, nil
			}
			return s.readLease(ctx, env, now)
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
type watch struct {
	commit git.CommitID
	since  time.Time
	// patient says that there will be another look.
	patient bool
}

// see reports whether the lease was written since the last look.
func (w *watch) see(commit git.CommitID) (renewed bool) {
	if w.commit != commit {
		renewed = w.commit != ""
		w.commit, w.since = commit, time.Now()
	}
	return renewed
}

// acquire takes the lease, for a caller that holds the clone's lock.
func (s *Store) acquire(ctx context.Context, env unit.EnvironmentName, l *lease, watched *watch) (*lease, error) {
	l.ref = s.names().lease(env)
	for range leaseTries {
		batch := s.newBatch()
		updates, err := s.clearWay(ctx, batch, env, l, watched)
		if err != nil {
			return nil, err
		}
		// Stopped half-way, the push could leave a lease that nobody releases.
		switch err := s.publishLeased(context.WithoutCancel(ctx), leaseTries, l, batch, updates); {
		case err == nil:
			return l, nil
		case !errors.Is(err, errConflict):
			return nil, err
		}
	}
	return nil, busyError{env: env, holder: Holder{Who: "other runs, in quick succession"}}
}

// clearWay returns the updates that shut out a dead holder, and a busyError for a live one.
func (s *Store) clearWay(ctx context.Context, batch *git.Batch, env unit.EnvironmentName, l *lease, watched *watch) ([]git.RefUpdate, error) {
	v, err := s.survey(ctx)
	if l.tip = v.tips[l.ref]; err != nil || l.tip == "" {
		return nil, err
	}
	// Its holder is alive, and who it is does not matter yet: that spares a fetch.
	if watched.see(l.tip) && watched.patient {
		return nil, busyError{env: env}
	}
	found, err := s.readLease(ctx, env, l.tip)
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
	snap, err := s.checked(ctx, env, v)
	if err != nil {
		return nil, err
	}
	return s.fence(ctx, batch, env, snap, v, l.note.Who, Change{Subject: "take over the lease of " + found.String(), Body: "reason: " + why})
}

// fence commits to the state, so that the old holder's next compare-and-swap fails.
func (s *Store) fence(ctx context.Context, batch *git.Batch, env unit.EnvironmentName, snap *snapshot, v view, who string, change Change) ([]git.RefUpdate, error) {
	encoded, err := s.encodeChange(change, who)
	if err != nil {
		return nil, err
	}
	next, err := s.advance(ctx, batch, env, snap, []*pending{encoded})
	if err != nil {
		return nil, err
	}
	return s.stateUpdates(env, snap.commit, next.commit, v.tips[s.names().known(env)] != ""), nil
}

// publishLeased makes the updates and renews the lease in one push, so that the
// server checks the lease with every write.
func (s *Store) publishLeased(ctx context.Context, tries int, l *lease, batch *git.Batch, updates []git.RefUpdate) error {
	started := time.Now()
	renewal, err := l.renewal(ctx, batch, started)
	if err != nil {
		return s.writeFailure(err)
	}
	if err := s.swapLease(ctx, tries, l, batch, updates, renewal); err != nil {
		return err
	}
	l.tip, l.renewed = renewal.New, started
	return nil
}

// swapLease makes the updates and a last one, of the lease. It allows for an
// earlier renewal that was given up for failed, but arrived.
func (s *Store) swapLease(ctx context.Context, tries int, l *lease, batch *git.Batch, updates []git.RefUpdate, last git.RefUpdate) error {
	err := s.publish(ctx, tries, batch, append(updates, last)...)
	if !errors.Is(err, errConflict) {
		return err
	}
	tips, listing := s.tips(ctx)
	if listing != nil {
		return s.writeFailure(listing)
	}
	var note leaseNote
	content, _ := s.at.Repo.ReadObject(ctx, string(tips[l.ref])+":"+leaseFile) // the run's own renewals are all in the clone
	if tips[l.ref] == "" || tips[l.ref] == last.Old || json.Unmarshal(content, &note) != nil || note.Run != l.note.Run {
		return err
	}
	last.Old = tips[l.ref]
	return s.publish(ctx, tries, batch, append(updates, last)...)
}
