package worker

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ward is a command that the parent runs in the foreground, on the worker's
// files. It shares the user's session, so the two are told apart by its TMPDIR.
// The zero ward is none.
type ward struct {
	PID     int `json:"pid"`
	Session int `json:"session"`

	interrupted bool
}

func wardOf(pid int) ward {
	session, _ := unix.Getsid(0) // a process always has one
	return ward{PID: pid, Session: session}
}

// stop interrupts a command that has outlived the parent, unless the parent did.
// It waits for the command, and ends what that leaves running.
func (w ward) stop(s scratch) {
	if w.PID != 0 && s.serves(w.PID, w.Session) {
		go func() { _, _ = io.Copy(io.Discard, os.Stdin) }() // see spillway
		if !w.interrupted {
			_ = unix.Kill(w.PID, unix.SIGINT) // it may have ended by itself
		}
		for s.serves(w.PID, w.Session) {
			time.Sleep(lockPoll)
		}
	}
	w.kill(s)
}

func (w ward) kill(s scratch) {
	if w.PID != 0 {
		killAll(func(pid int) bool { return s.serves(pid, w.Session) })
	}
}
