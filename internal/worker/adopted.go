package worker

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"nyl/internal/parallel"
)

// foregroundCommand is a command that the parent runs on the worker's files, and that
// the worker stops if the parent dies. It shares the user's session, so its processes
// are recognised by their TMPDIR. The zero value means that there is none.
type foregroundCommand struct {
	PID     int `json:"pid"`
	Session int `json:"session"`

	interrupted bool
}

func newForegroundCommand(pid int) foregroundCommand {
	session, _ := unix.Getsid(0) // a process always has one
	return foregroundCommand{PID: pid, Session: session}
}

// stop interrupts a command that has outlived the parent, unless the parent did.
// It waits for the command, and ends what that leaves running.
func (c foregroundCommand) stop(s scratch) {
	if c.PID != 0 && s.serves(c.PID, c.Session) {
		parallel.Go(func() { _, _ = io.Copy(io.Discard, os.Stdin) }) // see stderrPipe
		if !c.interrupted {
			_ = unix.Kill(c.PID, unix.SIGINT) // it may have ended by itself
		}
		for s.serves(c.PID, c.Session) {
			time.Sleep(lockPoll)
		}
	}
	c.kill(s)
}

func (c foregroundCommand) kill(s scratch) {
	if c.PID != 0 {
		killAll(func(pid int) bool { return s.serves(pid, c.Session) })
	}
}
