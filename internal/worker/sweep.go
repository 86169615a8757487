package worker

import "golang.org/x/sys/unix"

// sweep kills the processes of a worker's session, less the one that is spared.
func sweep(session, spared int) {
	killAll(func(pid int) bool { return pid != spared && inSession(pid, session) })
}

// killAll looks again until it finds no new process, since one may fork meanwhile.
func killAll(chosen func(pid int) bool) {
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			if pid > 0 && !killed[pid] && chosen(pid) {
				_ = unix.Kill(pid, unix.SIGKILL) // it may have ended by itself
				killed[pid], found = true, true
			}
		}
	}
}

func inSession(pid, session int) bool {
	actual, err := unix.Getsid(pid)
	return err == nil && actual == session
}
