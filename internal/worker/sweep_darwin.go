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

// environOf returns a process's arguments and variables, each ended by a zero byte.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid) // none, if it is another user's or gone
	return environ
}
