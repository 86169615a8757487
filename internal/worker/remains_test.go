package worker

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"nyl/internal/driver"
)

func TestCollectTouchesOnlyWhatTheWorkerLeft(t *testing.T) {
	// A stranger now has the dead worker's session number, and Git holds an old state.
	stranger := exec.CommandContext(t.Context(), "sleep", "600")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stranger.Wait() })
	a, checkout := attempt(t.TempDir()), t.TempDir()
	committed, past := driver.UnsavedStateIn(checkout), time.Now().Add(-time.Minute)
	left := remains{Session: stranger.Process.Pid, Scratch: scratch(t.TempDir()), Checkout: checkout}
	for _, err := range []error{os.WriteFile(committed, []byte("old"), 0o600), os.Chtimes(committed, past, past), a.note(left)} {
		if err != nil {
			t.Fatal(err)
		}
	}

	if result, err := Collect(t.Context(), string(a), nil); result != nil || err != nil {
		t.Errorf("collected %+v, %v", result, err)
	}
	if !exists(committed) || exists(string(left.Scratch)) {
		t.Errorf("the committed state is there: %t; the private folder is: %t", exists(committed), exists(string(left.Scratch)))
	}
	_ = stranger.Process.Signal(syscall.SIGTERM)
	if state, err := stranger.Process.Wait(); err != nil || state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("the stranger ended with %v, %v", state, err)
	}
}

func TestPrivateFilesGoWithTheWorker(t *testing.T) {
	for _, killed := range []bool{false, true} {
		job := newJob("plain", t.TempDir())
		file := filepath.Join(job.Request.Folders.Worktree, "private.tfvars")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		job.PrivateFiles = []string{file}
		p, _ := planned(t.Context(), t, job)
		if killed {
			_ = p.command.Process.Kill()
		}
		if p.Close(); exists(file) {
			t.Errorf("the file is left (worker killed: %t)", killed)
		}
	}
}

func TestIntendedAttemptKeepsItsResult(t *testing.T) {
	job := newJob("plain", t.TempDir())
	p, _ := planned(t.Context(), t, job)
	p.Intend()
	p.Close()
	if result, err := Collect(t.Context(), job.Folder, nil); err != nil || result == nil || !result.NotStarted {
		t.Errorf("collected %+v, %v", result, err)
	}
}
