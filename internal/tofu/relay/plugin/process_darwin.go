package plugin

import "syscall"

// processAttributes leave a provider in its worker's session. macOS can't tie a
// process to its parent, so it is the sweep of that session that ends the
// providers of a worker that was killed.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
