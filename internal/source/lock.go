package source

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const lockRetry = 25 * time.Millisecond

// lock takes a flock, which belongs to the open file and so passes to a child
// with it. The file is never removed: two runs could then lock different ones.
func lock(ctx context.Context, name string, waiting func()) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	for ctx.Err() == nil {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		if waiting != nil {
			waiting()
			waiting = nil
		}
		time.Sleep(lockRetry)
	}
	_ = file.Close()
	return nil, cmp.Or(ctx.Err(), err)
}

// unlock frees the lock even if a daemon that a tool started still has the file open.
func unlock(file *os.File) error {
	return cmp.Or(unix.Flock(int(file.Fd()), unix.LOCK_UN), file.Close())
}
