package plugin

import "syscall"

// processAttributes make a provider die with the process that started it, even one that is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
