package relay

import (
	"fmt"
	"os/exec"
	"syscall"
)

// standIn is the process that a tool takes for its providers. The tool needs one
// that lives as long as they do, and Terraform kills it when it can't connect to
// a socket. So it must not be the process that runs the relay.
type standIn struct{ cmd *exec.Cmd }

// startStandIn starts a shell that waits for a pipe from this process, and so never outlives it.
func startStandIn() (standIn, error) {
	cmd := exec.Command("/bin/sh", "-c", "read -r line")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe() // cmd keeps it open until Wait
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return standIn{}, fmt.Errorf("a shell can't be started: %w", err)
	}
	return standIn{cmd}, nil
}

// pid is given to no other process before stop, even if a tool has killed this one.
func (s standIn) pid() int { return s.cmd.Process.Pid }

// stop may be called again.
func (s standIn) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}
