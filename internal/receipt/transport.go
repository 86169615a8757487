package receipt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gofrs/flock"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/secret"
	"nyl/internal/unit"
)

// How often a write is tried. A run's writes get the most patience, since
// they may record what has already happened.
const (
	leaseTries = 4
	writeTries = 7
)

// stateRefs reads and moves the refs that hold the state, in the clone or on the remote.
type stateRefs struct {
	at Location
	// remote is nil for local state.
	remote *git.Remote
	// previews is as in names.
	previews string
	cache    viewCache

	// wrote and locked are the grounds for Store.Warnings.
	wrote  atomic.Bool
	locked atomic.Pointer[git.LockError]
}

func (r *stateRefs) shared() bool { return r.remote != nil }

// errConflict says that a ref did not stand where an update expected it.
var errConflict = errors.New("someone else wrote first")

func oneLine(text string) string {
	return strings.Join(strings.Fields(secret.Printable(text)), " ")
}

// tips lists the refs that hold the project's state, in one try.
func (r *stateRefs) tips(ctx context.Context) (git.Refs, error) {
	if r.shared() {
		return r.remote.Branches(ctx, r.names().prefix())
	}
	return r.at.Repo.ListRefs(ctx, r.names().prefix())
}

// fetch brings a commit of shared state into the clone. It does so even if it
// seems to be there, since another process may be half-way through unpacking it.
func (r *stateRefs) fetch(ctx context.Context, branch git.RefName, commit git.CommitID) error {
	if !r.shared() {
		return nil
	}
	return r.at.Backoff.Read(ctx, r.remote, func() error {
		err := r.remote.Fetch(ctx, git.KeepDepth, commit)
		// Over the old protocol, as with a plain sshd, a server gives out only its branches' tips.
		if git.Failed(err) && r.remote.FetchBranch(ctx, branch) == nil {
			err = r.remote.Fetch(ctx, git.KeepDepth, commit)
		}
		if err != nil {
			return err
		}
		return r.remote.FetchFiles(ctx, commit)
	})
}

// fetchHistory undoes what a shallow fetch of all branches does to the state's.
func (r *stateRefs) fetchHistory(ctx context.Context, tip git.CommitID) error {
	if !r.shared() {
		return nil
	}
	return r.at.Backoff.Read(ctx, r.remote, func() error { return r.remote.Deepen(ctx, git.OwnHistory, tip) })
}

// readFile reads a file of a commit on the remote, which is fetched if need be.
func (r *stateRefs) readFile(ctx context.Context, branch git.RefName, commit git.CommitID, path string) ([]byte, error) {
	name := string(commit) + ":" + path
	content, err := r.at.Repo.ReadObject(ctx, name)
	if !errors.Is(err, git.ErrMissing) {
		return content, err
	}
	if err := r.fetch(ctx, branch, commit); err != nil {
		return nil, err
	}
	return r.at.Repo.ReadObject(ctx, name)
}

// publish stores a batch and then makes the updates, each a compare-and-swap.
// It fails with errConflict if another writer came first.
func (r *stateRefs) publish(ctx context.Context, tries int, batch *git.Batch, updates ...git.RefUpdate) error {
	defer r.cache.clear()
	r.wrote.Store(true)
	release, err := r.storeObjects(ctx, batch)
	if err != nil {
		return r.writeFailure(err)
	}
	defer release()
	return r.writeFailure(r.at.Backoff.Retry(ctx, tries, func() error {
		err := r.swap(ctx, updates)
		if !git.Failed(err) {
			return err
		}
		// Only the refs can tell whether the update or its answer was lost.
		tips, listing := r.tips(ctx)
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

func (r *stateRefs) swap(ctx context.Context, updates []git.RefUpdate) error {
	if r.shared() {
		return r.remote.Push(ctx, updates...)
	}
	return r.at.Repo.UpdateRefs(ctx, updates...)
}

// storeObjects keeps local state safe from a `git gc` that runs meanwhile, until
// release. Shared state needs no such care: a host takes no push that lacks an object.
func (r *stateRefs) storeObjects(ctx context.Context, batch *git.Batch) (release func(), err error) {
	if r.shared() {
		return func() {}, batch.Store(ctx)
	}
	// Such a gc also deletes a pack that is still being written.
	err = r.at.Backoff.Retry(ctx, git.ReadTries, func() (err error) {
		release, err = batch.StoreKept(ctx)
		return err
	})
	return release, err
}

func (r *stateRefs) writeFailure(err error) error {
	if unsigned, ok := errors.AsType[*git.SignError](err); ok {
		return finding.Errorf(CodeWrite, "can't sign a commit of the state: %s", oneLine(unsigned.Error())).
			WithHint("make `git commit -S` work here, with user.signingKey and gpg.format; or take sign out of [state] in nyl.toml")
	}
	if locked, ok := errors.AsType[*git.LockError](err); ok {
		return finding.Errorf(CodeWrite, "can't write the state: %s", oneLine(locked.Error())).WithHint("%s; then run the command again", unlockHint(locked))
	}
	switch said, refused := git.Refusal(err); {
	case !git.Failed(err):
		return err
	case refused:
		return finding.Errorf(CodeWrite, "%s refused the state: %s", r.remote.URL(), oneLine(err.Error())).
			WithHint("the host says: \"%s\". If it demands a known author or signed commits, set author or sign under [state] in nyl.toml; else have it let you %s",
				oneLine(said), r.neededRights())
	case r.shared():
		return finding.Errorf(CodeWrite, "can't write the state to %s: %s", r.remote.URL(), oneLine(err.Error())).
			WithHint("check the network, and that you may %s; then run the command again", r.neededRights())
	}
	return finding.Errorf(CodeWrite, "can't write the state: %s", oneLine(err.Error())).
		WithHint("check the free space and the permissions of %s, and that no `git gc --prune=now` is running; then run the command again", r.at.Repo.CommonDir)
}

func (r *stateRefs) neededRights() string {
	return "push, force-push and delete the branches " + r.names().branches() + "*"
}

func unlockHint(locked *git.LockError) string {
	return "if no git is running in this clone, a killed one has left the lock: run `rm " + secret.ShellWords(locked.File) + "`"
}

// remember notes in the clone what was just fetched or written, and keeps the
// objects packed. Neither may fail a command: the clone can be read-only, and
// another process can be doing the same.
func (r *stateRefs) remember(ctx context.Context, updates ...git.RefUpdate) {
	if locked, ok := errors.AsType[*git.LockError](r.at.Repo.UpdateRefs(ctx, updates...)); ok {
		r.locked.Store(locked)
	}
	r.tidy(ctx)
}

// tidy keeps the objects packed, unless another process is at it. A failure
// only costs speed, so it is not reported.
func (r *stateRefs) tidy(ctx context.Context) {
	lock := flock.New(filepath.Join(r.at.Repo.CommonDir, "nyl-tidy.lock"), flock.SetPermissions(0o666))
	if locked, _ := lock.TryLock(); locked {
		_ = r.at.Repo.Tidy(ctx)
		_ = lock.Close()
	}
}

// pushTarget returns state.repository as a shell word that works in any folder of the clone.
func (r *stateRefs) pushTarget() string {
	if unit.CheckName("remote", r.at.Repository) == nil && r.remote.URL() != r.at.Repo.Address(r.at.Folder, r.at.Repository) {
		return r.at.Repository
	}
	return secret.ShellWords(r.remote.URL())
}

// describe names a ref, and the repository that it is in.
func (r *stateRefs) describe(ref git.RefName) string {
	if r.shared() {
		return fmt.Sprintf("%s in %s", ref, r.remote.URL())
	}
	return string(ref)
}

// newBatch returns a batch for the refs that hold the state. Only a host asks for
// signatures, so local state goes without, and needs no key.
func (r *stateRefs) newBatch() *git.Batch {
	committer := r.at.Committer
	committer.Sign = committer.Sign && r.shared()
	return r.at.Repo.NewBatch(committer)
}
