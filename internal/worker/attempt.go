package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"nyl/internal/driver"
	"nyl/internal/durable"
)

const lockPoll = 25 * time.Millisecond

// attempt is the durable folder of an execution that may change something. Its
// worker locks it before it answers with a plan, and so before the attempt can
// be recorded. It is "" for a preview.
type attempt string

func (a attempt) lockFile() string   { return filepath.Join(string(a), "lock") }
func (a attempt) resultFile() string { return filepath.Join(string(a), "result.json") }
func (a attempt) rescueFile() string { return driver.UnsavedStateIn(string(a)) }

// Collect returns the result that a worker left in an attempt's folder, or nil
// if it left nothing. While that worker lives, Collect calls waiting once and waits.
// After a worker that was killed, Collect cleans up as the worker would have.
func Collect(ctx context.Context, folder string, waiting func()) (*Result, error) {
	a := attempt(folder)
	lock := flock.New(a.lockFile(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	locked, err := lock.TryRLock()
	if err == nil && !locked {
		if waiting != nil {
			waiting()
		}
		_, err = lock.TryRLockContext(ctx, lockPoll)
	}
	switch {
	case err == nil || errors.Is(err, fs.ErrNotExist):
		if err := a.clearRemains(); err != nil {
			return nil, err
		}
		return a.load()
	case ctx.Err() != nil:
		return nil, ctx.Err()
	default:
		return nil, setupFault("wait for an earlier run's worker", err)
	}
}

// claim makes the folder and locks it.
func (a attempt) claim() (*flock.Flock, error) {
	if err := os.MkdirAll(string(a), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(a.lockFile())
	return lock, lock.Lock()
}

// rescued returns the path of the rescued state, if there is one.
func (a attempt) rescued() string {
	if _, err := os.Stat(a.rescueFile()); a == "" || err != nil {
		return ""
	}
	return a.rescueFile()
}

// discard removes the folder, unless it holds a rescued state.
func (a attempt) discard() {
	if a != "" && a.rescued() == "" {
		_ = os.RemoveAll(string(a)) // what stays holds nothing of value
	}
}

func (a attempt) save(result *Result) error {
	data, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if err := durable.WriteFile(a.resultFile(), data, 0o600); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(string(a)))
}

// load returns the saved result. It reports a rescued state even when the result is absent or damaged.
func (a attempt) load() (*Result, error) {
	data, err := os.ReadFile(a.resultFile())
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && a.rescued() == "":
		return nil, nil
	case err != nil && !absent:
		return nil, setupFault("read an earlier run's result", err)
	}
	result := &Result{}
	if json.Unmarshal(data, result) != nil || result.Finished.IsZero() {
		result = failed(lostFault("the unit's worker ended before it had saved its result"))
		result.Failure.Uncertain = true
	}
	result.Rescued = a.rescued()
	return result, nil
}
