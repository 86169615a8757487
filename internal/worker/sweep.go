package worker

import "golang.org/x/sys/unix"

// sweep kills the processes of a worker's session, less the one that is spared.
// It looks again until it finds no new one, since a process may fork meanwhile.
func sweep(session, spared int) {
	killed := map[int]bool{spared: true}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			if sid, err := unix.Getsid(pid); err == nil && sid == session && pid > 0 && !killed[pid] {
				_ = unix.Kill(pid, unix.SIGKILL) // it may have ended by itself
				killed[pid], found = true, true
			}
		}
	}
}
