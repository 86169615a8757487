package worker

import "golang.org/x/sys/unix"

func processIDs() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // as many as can be read
	pids := make([]int, len(processes))
	for i := range processes {
		pids[i] = int(processes[i].Proc.P_pid)
	}
	return pids
}
