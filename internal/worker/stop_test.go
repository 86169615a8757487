package worker

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// applyAndStop calls stop once the tool runs, and checks that nothing is left.
func applyAndStop(ctx context.Context, t *testing.T, job Job, stop func(*Process)) Result {
	t.Helper()
	p, running := planned(ctx, t, job)
	results := make(chan Result, 1)
	go func() { results <- p.Apply() }()
	child := <-running
	stop(p)
	result := <-results
	p.Close()
	wantCleanEnd(t, job.Request.Folders.Worktree, child)
	if result.Failure == nil {
		t.Fatal("the apply succeeded")
	}
	return result
}

func TestInterrupt(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := applyAndStop(ctx, t, newJob("gentle", dir), func(p *Process) {
		cancel()
		_ = p.command.Process.Signal(syscall.SIGTERM)
	})
	if !result.Interrupted || result.Failure.Uncertain || result.Outcome.ToolVersion == "" {
		t.Errorf("result: %+v", result)
	}
	wantOneInterrupt(t, dir)
}

func TestInterruptBeforeApply(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, _ := planned(ctx, t, newJob("plain", t.TempDir()))
	cancel()
	if result := p.Apply(); !result.Interrupted || !result.NotStarted {
		t.Errorf("result: %+v", result)
	}
}

func TestHardStopsAreUncertain(t *testing.T) {
	for name, stop := range map[string]func(*Process){
		"kill":          (*Process).Kill,
		"worker killed": func(p *Process) { _ = p.command.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			result := applyAndStop(t.Context(), t, newJob("stubborn", t.TempDir()), stop)
			if !result.Failure.Uncertain || !result.Failure.Findings.Has(CodeWorkerLost) {
				t.Errorf("failure: %#v", result.Failure)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	for behaviour, grace := range map[string]time.Duration{"gentle": time.Minute, "stubborn": time.Millisecond} {
		t.Run(behaviour, func(t *testing.T) {
			t.Parallel()
			job := newJob(behaviour, t.TempDir())
			job.Timeout, job.Grace = 3*time.Second, grace
			result := applyAndStop(t.Context(), t, job, func(*Process) {})
			if f := result.Failure; result.Interrupted || f.Findings[0].Code != CodeTimeout || f.Uncertain != (behaviour == "stubborn") {
				t.Errorf("result: %+v, %#v", result, f)
			}
		})
	}
	t.Run("waiting is free", func(t *testing.T) {
		t.Parallel()
		job := newJob("plain", t.TempDir())
		job.Timeout = 2 * time.Second
		p, _ := planned(t.Context(), t, job)
		time.Sleep(job.Timeout)
		if result := p.Apply(); result.Failure != nil {
			t.Error(result.Failure)
		}
	})
}

func TestWorkerOutlivesAKilledParent(t *testing.T) {
	for _, behaviour := range []string{"gentle", "idle"} {
		t.Run(behaviour, func(t *testing.T) {
			dir := t.TempDir()
			parent, pid := runningParent(t, behaviour, dir)
			// The worker lives until its parent is killed, so Collect has to wait.
			result, err := Collect(t.Context(), filepath.Join(dir, "attempt"), func() { _ = parent.Kill() })
			if err != nil || result == nil || !result.Interrupted || result.Failure.Uncertain || result.NotStarted != (behaviour == "idle") {
				t.Fatalf("collected %+v, %v", result, err)
			}
			if behaviour == "gentle" {
				wantOneInterrupt(t, dir)
			}
			wantCleanEnd(t, dir, pid)
		})
	}
}

func runningParent(t *testing.T, behaviour, dir string) (parent *os.Process, pid int) {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0], "parent", behaviour, dir)
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if pid, ok := runningProcess(lines.Text()); ok {
			return command.Process, pid
		}
	}
	t.Fatal("the parent ended early")
	return nil, 0
}
