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
