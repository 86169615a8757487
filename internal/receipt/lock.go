package receipt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// Holder is a run that writes an environment.
type Holder struct {
	Who     string    `json:"who"`
	Command string    `json:"command"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Since   time.Time `json:"since"`
	// Expires is when a lease lapses unless it is renewed. It is zero for a file lock.
	Expires time.Time `json:"expires,omitzero"`
}

func (h Holder) String() string {
	if h.Since.IsZero() {
		return oneLine(h.Who)
	}
	return oneLine(fmt.Sprintf("%s (%s, process %d on %s, since %s)", h.Who, h.Command, h.PID, h.Host, h.Since.Format(time.RFC3339)))
}

// LockOptions says who wants to write, and how long they will wait.
type LockOptions struct {
	Who, Command string
	Wait         time.Duration
	// Waiting, if set, is told of each run that is waited for.
	Waiting func(Holder)
	// Lease is how long a lease outlives its last renewal. Zero means four minutes.
	Lease time.Duration
}

const defaultLease = 4 * time.Minute

func (o LockOptions) holder() Holder {
	return Holder{Who: o.Who, Command: o.Command, Host: hostName(), PID: os.Getpid(), Since: time.Now().UTC().Truncate(time.Second)}
}

// busyError says who has an environment. It unwraps to a finding.
type busyError struct {
	env     unit.EnvironmentName
	holder  Holder
	inClone bool
}

func (e busyError) Error() string { return e.Unwrap().Error() }

func (e busyError) Unwrap() error {
	busy := finding.Errorf(CodeBusy, "environment %q is being written by %s", e.env, e.holder)
	if e.inClone || e.holder.Expires.IsZero() {
		return busy.WithHint("wait for that run to end, for example with --wait-lease 10m")
	}
	return busy.WithHint("wait for it, for example with --wait-lease 10m; if it is dead, its lease lapses at %s, or run `nyl lease break -e %s --reason …`",
		e.holder.Expires.Format(time.RFC3339), e.env)
}

// Lock makes the caller the environment's one writer, until it closes the Writer.
// ctx bounds only the wait: the Writer outlives it, to record how a run ended.
func (s *Store) Lock(ctx context.Context, env unit.EnvironmentName, options LockOptions) (*Writer, error) {
	if err := checkEnvironment(env); err != nil {
		return nil, err
	}
	options.Lease = cmp.Or(options.Lease, defaultLease)
	deadline := time.Now().Add(options.Wait)
	var (
		awaited Holder
		watched renewalWatch
	)
	backoff := time.Duration(s.at.Backoff)
	pause := backoff
	if !s.Shared() {
		pause /= 4 // a look at a file lock costs next to nothing
	}
	for ; ; pause = min(2*pause, 8*backoff) {
		watched.willRetry = time.Now().Before(deadline)
		w, err := s.tryLock(ctx, env, options, &watched)
		busy, ok := errors.AsType[busyError](err)
		if !ok || !watched.willRetry {
			return w, err
		}
		if h := busy.holder; options.Waiting != nil && !h.Since.IsZero() && h.String() != awaited.String() {
			awaited = h
			options.Waiting(h)
		}
		if err := git.Pause(ctx, min(pause, time.Until(deadline).Abs())); err != nil {
			return nil, err
		}
	}
}

func (s *Store) tryLock(ctx context.Context, env unit.EnvironmentName, options LockOptions, watched *renewalWatch) (*Writer, error) {
	holder := options.holder()
	lock, err := s.cloneLocks.lockClone(ctx, env, holder)
	if err != nil {
		return nil, err
	}
	w := &Writer{store: s, env: env, who: options.Who, lock: lock}
	w.life, w.end = context.WithCancelCause(context.WithoutCancel(ctx))
	if s.Shared() {
		w.lease, err = s.leases.acquire(ctx, env, newLease(holder, lock.clone, options.Lease), watched)
	}
	if err == nil {
		// Read only now: a whole other run may have come and gone before the lease was ours.
		err = w.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// holderIn returns the environment's live writer, or nil.
func (k *leaseKeeper) holderIn(ctx context.Context, env unit.EnvironmentName, v view) (*Holder, error) {
	if !k.refs.shared() {
		return k.cloneLocks.cloneHolder(ctx, env)
	}
	commit := v.tips[k.refs.names().lease(env)]
	if commit == "" {
		return nil, nil
	}
	found, err := k.readLease(ctx, env, commit)
	if err != nil || found.lapsed() {
		return nil, err
	}
	if found.Clone == k.cloneLocks.cloneName(env) {
		if alive, err := k.cloneLocks.cloneHolder(ctx, env); alive == nil {
			return nil, err
		}
	}
	return &found.Holder, nil
}

// BreakLease takes the lease from its holder, who can write nothing more, and
// returns that holder, or nil if there was none. A file lock can't be broken.
func (s *Store) BreakLease(ctx context.Context, env unit.EnvironmentName, note Note) (*Holder, error) {
	if err := checkEnvironment(env); err != nil {
		return nil, err
	}
	if !s.Shared() {
		holder, err := s.cloneLocks.cloneHolder(ctx, env)
		if holder == nil {
			return nil, err
		}
		return nil, finding.Errorf(CodeBusy, "environment %q is being written by %s, which is alive", env, holder).
			WithHint("local state has no lease: end that process, and its lock goes with it")
	}
	for range writeTries {
		holder, err := s.leases.tryBreak(ctx, env, note)
		if !errors.Is(err, errConflict) {
			return holder, err
		}
	}
	return nil, finding.Errorf(CodeBusy, "the holder of environment %q is alive, and keeps writing", env).
		WithHint("end that run, or try again")
}

func (k *leaseKeeper) tryBreak(ctx context.Context, env unit.EnvironmentName, note Note) (*Holder, error) {
	snap, v, err := k.snapshots.current(ctx, env)
	ref := k.refs.names().lease(env)
	if err != nil || v.tips[ref] == "" {
		return nil, err
	}
	found, err := k.readLease(ctx, env, v.tips[ref])
	if err != nil {
		return nil, err
	}
	batch := k.refs.newBatch()
	updates, err := k.fence(ctx, batch, env, snap, v, note.By, Change{Subject: "break the lease of " + found.String(), Body: "reason: " + note.Reason})
	if err != nil {
		return nil, err
	}
	if err := k.refs.publish(ctx, leaseTries, batch, append(updates, git.RefUpdate{Name: ref, Old: v.tips[ref]})...); err != nil {
		return nil, err
	}
	return &found.Holder, nil
}
