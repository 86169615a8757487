package worker

import (
	"os"
	"strconv"
)

func processIDs() []int {
	entries, _ := os.ReadDir("/proc") // as many as can be read
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environOf returns the variables that a process started with, each ended by a zero byte.
func environOf(pid int) []byte {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // none, if it is another user's or gone
	return environ
}
