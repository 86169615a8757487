package receipt

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/secret"
)

// How often something is tried. A run's writes get the most patience, since
// they may record what has already happened.
const (
	readTries  = 3
	leaseTries = 4
	writeTries = 7
	// A host that refuses by a rule will do so again, but its hook can also fail by accident.
	refusedTries = 2
)

// errConflict says that a ref did not stand where an update expected it.
var errConflict = errors.New("someone else wrote first")

// retry runs try until it succeeds, or fails for a reason other than git's.
func (s *Store) retry(ctx context.Context, tries int, try func() error) error {
	refusals := 0
	for pause := s.at.Backoff; ; pause *= 2 {
		err := try()
		if _, refused := git.Refusal(err); refused {
			refusals++
		}
		if tries--; tries == 0 || refusals == refusedTries || !gitFailed(err) {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func gitFailed(err error) bool {
	_, ok := errors.AsType[*git.Error](err)
	return ok
}

// sleep waits a little more or less than asked, so that rivals fall out of step.
func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span*3/4 + rand.N(span/2+1)): //nolint:gosec // jitter
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// reach retries a read of a remote, and explains its failure.
func (s *Store) reach(ctx context.Context, remote *git.Remote, read func() error) error {
	return unreachable(remote, s.retry(ctx, readTries, read))
}

func unreachable(remote *git.Remote, err error) error {
	if !gitFailed(err) {
		return err
	}
	return finding.Errorf(CodeUnreachable, "can't read the repository %s: %s", remote.URL(), oneLine(err.Error())).
		WithHint("check the network, Git's credentials, and that state.repository names a remote, a URL or a path")
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(secret.Printable(text)), " ")
}

// tips lists the refs that hold the project's state, in one try.
func (s *Store) tips(ctx context.Context) (git.Refs, error) {
	if s.Shared() {
		return s.remote.Branches(ctx, s.names().prefix())
	}
	return s.at.Repo.ListRefs(ctx, s.names().prefix())
}

// fetch brings a commit of shared state into the clone. It does so even if it
// seems to be there, since another process may be half-way through unpacking it.
func (s *Store) fetch(ctx context.Context, branch git.RefName, commit git.CommitID) error {
	if !s.Shared() {
		return nil
	}
	return s.reach(ctx, s.remote, func() error {
		err := s.remote.Fetch(ctx, git.KeepDepth, commit)
		// Over the old protocol, as with a plain sshd, a server gives out only its branches' tips.
		if gitFailed(err) && s.remote.FetchBranch(ctx, branch) == nil {
			err = s.remote.Fetch(ctx, git.KeepDepth, commit)
		}
		if err != nil {
			return err
		}
		return s.remote.FetchFiles(ctx, commit)
	})
}

// fetchHistory undoes what a shallow fetch of all branches does to the state's.
func (s *Store) fetchHistory(ctx context.Context, tip git.CommitID) error {
	if !s.Shared() {
		return nil
	}
	return s.reach(ctx, s.remote, func() error { return s.deepen(ctx, s.remote, git.OwnHistory, tip) })
}

// readFile reads a file of a commit on the remote, which is fetched if need be.
func (s *Store) readFile(ctx context.Context, branch git.RefName, commit git.CommitID, path string) ([]byte, error) {
	name := string(commit) + ":" + path
	content, err := s.at.Repo.ReadObject(ctx, name)
	if !errors.Is(err, git.ErrMissing) {
		return content, err
	}
	if err := s.fetch(ctx, branch, commit); err != nil {
		return nil, err
	}
	return s.at.Repo.ReadObject(ctx, name)
}

// publish stores a batch and then makes the updates, each a compare-and-swap.
// It fails with errConflict if another writer came first.
func (s *Store) publish(ctx context.Context, tries int, batch *git.Batch, updates ...git.RefUpdate) error {
	defer s.sight(nil)
	s.wrote.Store(true)
	release, err := s.storeObjects(ctx, batch)
	if err != nil {
		return s.writeFailure(err)
	}
	defer release()
	return s.writeFailure(s.retry(ctx, tries, func() error {
		err := s.swap(ctx, updates)
		if !gitFailed(err) {
			return err
		}
		// Only the refs can tell whether the update or its answer was lost.
		tips, listing := s.tips(ctx)
		if listing != nil {
			return err
		}
		updates = slices.DeleteFunc(slices.Clone(updates), func(u git.RefUpdate) bool { return tips[u.Name] == u.New })
		switch {
		case len(updates) == 0:
			return nil
		case slices.ContainsFunc(updates, func(u git.RefUpdate) bool { return !u.Unchecked && tips[u.Name] != u.Old }):
			return errConflict
		}
		return err
	}))
}

func (s *Store) swap(ctx context.Context, updates []git.RefUpdate) error {
	if s.Shared() {
		return s.remote.Push(ctx, updates...)
	}
	return s.at.Repo.UpdateRefs(ctx, updates...)
}

// storeObjects keeps local state safe from a `git gc` that runs meanwhile, until
// release. Shared state needs no such care: a host takes no push that lacks an object.
func (s *Store) storeObjects(ctx context.Context, batch *git.Batch) (release func(), err error) {
	if s.Shared() {
		return func() {}, batch.Store(ctx)
	}
	// Such a gc also deletes a pack that is still being written.
	err = s.retry(ctx, readTries, func() (err error) {
		release, err = batch.StoreKept(ctx)
		return err
	})
	return release, err
}

func (s *Store) writeFailure(err error) error {
	if unsigned, ok := errors.AsType[*git.SignError](err); ok {
		return finding.Errorf(CodeWrite, "can't sign a commit of the state: %s", oneLine(unsigned.Error())).
			WithHint("make `git commit -S` work here, with user.signingKey and gpg.format; or take sign out of [state] in nyl.toml")
	}
	if locked, ok := errors.AsType[*git.LockError](err); ok {
		return finding.Errorf(CodeWrite, "can't write the state: %s", oneLine(locked.Error())).WithHint("%s; then run the command again", unlockHint(locked))
	}
	switch said, refused := git.Refusal(err); {
	case !gitFailed(err):
		return err
	case refused:
		return finding.Errorf(CodeWrite, "%s refused the state: %s", s.remote.URL(), oneLine(err.Error())).
			WithHint("the host says: \"%s\". If it demands a known author or signed commits, set author or sign under [state] in nyl.toml; else have it let you %s",
				oneLine(said), s.neededRights())
	case s.Shared():
		return finding.Errorf(CodeWrite, "can't write the state to %s: %s", s.remote.URL(), oneLine(err.Error())).
			WithHint("check the network, and that you may %s; then run the command again", s.neededRights())
	}
	return finding.Errorf(CodeWrite, "can't write the state: %s", oneLine(err.Error())).
		WithHint("check the free space and the permissions of %s, and that no `git gc --prune=now` is running; then run the command again", s.at.Repo.CommonDir)
}

func (s *Store) neededRights() string {
	return "push, force-push and delete the branches " + stateFolder + string(s.at.Project) + "/*"
}

func unlockHint(locked *git.LockError) string {
	return "if no git is running in this clone, a killed one has left the lock: run `rm " + secret.ShellWords(locked.File) + "`"
}
