package receipt

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"nyl/internal/digest"
	"nyl/internal/unit"
)

// cloneLock admits one writer of an environment in a clone, whether the state
// is local or shared. The system releases it when its process dies.
type cloneLock struct {
	file *flock.Flock
	// clone names this lock on this machine. Whoever holds it knows that a lease
	// with this name is a dead process's.
	clone string
}

// The files of an environment's lock folder.
const (
	writerLockFile = "writer.lock"
	// gateFile is locked for a moment by all who touch the others, so that a
	// reader that probes the lock is never mistaken for a writer.
	gateFile   = "gate.lock"
	holderFile = "holder.json"
	idFile     = "id"
)

// cloneLocks takes and inspects the cloneLock of each environment.
type cloneLocks struct{ at Location }

func (c cloneLocks) lockFolder(env unit.EnvironmentName) string {
	return filepath.Join(c.at.Repo.CommonDir, "nyl", "locks", string(c.at.Project), string(env))
}

// tryWriterLock takes the writer's lock without waiting, and passes it to use. If it is taken, the error is a busyError.
func (c cloneLocks) tryWriterLock(ctx context.Context, env unit.EnvironmentName, use func(*flock.Flock) error) error {
	folder := c.lockFolder(env)
	gate := flock.New(filepath.Join(folder, gateFile), flock.SetPermissions(0o666))
	if _, err := gate.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer gate.Close()
	file := flock.New(filepath.Join(folder, writerLockFile), flock.SetPermissions(0o666))
	locked, err := file.TryLock()
	if err != nil {
		return err
	}
	if locked {
		return use(file)
	}
	holder := Holder{Who: "an unknown run"}
	if content, err := os.ReadFile(filepath.Join(folder, holderFile)); err == nil { //nolint:gosec // nyl's own folder
		_ = json.Unmarshal(content, &holder) // it only words a message
	}
	return busyError{env: env, holder: holder, inClone: true}
}

func (c cloneLocks) lockClone(ctx context.Context, env unit.EnvironmentName, holder Holder) (*cloneLock, error) {
	folder := c.lockFolder(env)
	note, err := encode(holder)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil { //nolint:gosec // as Git's own folders: the umask decides
		return nil, err
	}
	lock := &cloneLock{}
	err = c.tryWriterLock(ctx, env, func(file *flock.Flock) error {
		err := os.WriteFile(filepath.Join(folder, holderFile), note, 0o666) //nolint:gosec // as above
		if err == nil && c.cloneName(env) == "" {
			err = os.WriteFile(filepath.Join(folder, idFile), []byte(rand.Text()), 0o666) //nolint:gosec // as above
		}
		if err != nil {
			return errors.Join(err, file.Close())
		}
		lock.file, lock.clone = file, c.cloneName(env)
		return nil
	})
	return lock, err
}

func (l *cloneLock) release() error { return l.file.Close() }

// cloneName is "" until the clone has had a writer. The host and the path keep
// a copy of the clone from passing for it.
func (c cloneLocks) cloneName(env unit.EnvironmentName) string {
	id, err := os.ReadFile(filepath.Join(c.lockFolder(env), idFile))
	if err != nil || len(id) == 0 {
		return ""
	}
	return digest.OfBytes([]byte(string(id) + "\n" + hostName() + "\n" + c.at.Repo.CommonDir)).Hex()[:32]
}

func hostName() string {
	name, _ := os.Hostname() // a nameless host is still usable
	return name
}

// cloneHolder returns the live writer in this clone, or nil.
func (c cloneLocks) cloneHolder(ctx context.Context, env unit.EnvironmentName) (*Holder, error) {
	err := c.tryWriterLock(ctx, env, (*flock.Flock).Close)
	if busy, ok := errors.AsType[busyError](err); ok {
		return &busy.holder, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return nil, err
}
