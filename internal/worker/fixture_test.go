package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

// TestMain lets the test binary play a worker, a tool, and a parent to be killed.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case Argument:
		os.Exit(Serve(driver.Set{fake{}}))
	case "tool":
		playTool(os.Args[2])
	case "parent":
		playParent(os.Args[2], os.Args[3])
	default:
		m.Run()
	}
}

// playTool starts a child that it never ends, and waits to be interrupted.
func playTool(behaviour string) {
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt)
	child := exec.Command("sleep", "600")
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := child.Start(); err != nil {
		panic(err)
	}
	fmt.Println("running", child.Process.Pid)
	for range interrupts {
		if behaviour != "stubborn" {
			// More than a pipe holds, to a parent that may be dead.
			fmt.Print(strings.Repeat("saving\n", 20000))
			_ = os.WriteFile("saved", fmt.Append(nil, 1+len(interrupts)), 0o600)
			return
		}
	}
}

func playParent(behaviour, dir string) {
	job := newJob(behaviour, dir)
	job.Log = func(line string) { fmt.Println(line) }
	p, err := Start(context.Background(), job)
	if err != nil {
		panic(err)
	}
	p.Plan()
	if behaviour == "idle" {
		fmt.Println("running", p.command.Process.Pid)
		time.Sleep(time.Hour)
	}
	p.Apply()
	p.Close()
}

const learnt = "learnt-canary"

// fake is a kind whose behaviour is the unit's name.
type fake struct {
	driver.Driver
	driver.Request
	host driver.Host
}

func (fake) Info() driver.Info { return driver.Info{Kind: "Fake"} }

func (fake) Open(_ context.Context, request driver.Request, host driver.Host) (driver.Execution, error) {
	host.Masker.Add(learnt)
	return fake{Request: request, host: host}, os.Symlink(request.Folders.Private, filepath.Join(request.Folders.Worktree, "private"))
}

func (f fake) Plan(context.Context) (driver.Plan, error) {
	environment, _ := json.Marshal(os.Environ())
	fmt.Fprintf(f.host.Log, "%s\n%s", environment, f.Secrets["key"])
	plan := driver.Plan{
		Text:     "~ " + learnt,
		Changes:  []driver.Change{{Address: `a.b["` + learnt + `"]`}},
		Warnings: finding.List{finding.Warnf("W", learnt).InField("/files")},
	}
	if f.KeepNativePlan {
		plan.NativeFile = filepath.Join(f.Folders.Private, "plan.json")
		return plan, os.WriteFile(plan.NativeFile, []byte(learnt), 0o600)
	}
	return plan, nil
}

func (f fake) Apply(ctx context.Context) (driver.Outcome, error) {
	outcome := driver.Outcome{ToolVersion: "1.2.3"}
	switch f.Unit {
	case "panic":
		panic(learnt)
	case "crash":
		go panic(learnt)
		select {}
	case "refused":
		return outcome, &driver.Failure{Findings: finding.List{finding.Errorf("E", learnt)}, NonRetryable: true}
	case "flood":
		for range 200 << 10 {
			fmt.Fprintln(f.host.Log, strings.Repeat("x", 1023))
		}
	case "gentle", "stubborn":
		program, _ := os.Executable()
		exit, err := driver.Run(ctx, driver.Child{Args: []string{program, "tool", f.Unit}, Dir: f.Folders.Worktree, Output: f.host.Log})
		return outcome, errors.Join(err, errors.New("the tool "+exit.String()))
	}
	return outcome, nil
}

func (f fake) Prepare(_ context.Context, call driver.Invocation) (driver.Command, error) {
	return driver.Command{Args: call.Args, Dir: f.Folders.Private}, nil
}

func (f fake) Close() error {
	if f.Unit == "refused" {
		return os.WriteFile(f.Folders.RescueFile, []byte("state"), 0o600)
	}
	return nil
}

func newJob(behaviour, dir string) Job {
	job := Job{Folder: filepath.Join(dir, "attempt"), Request: driver.Request{
		Kind: "Fake", Unit: behaviour, Operation: driver.OperationApply, Folders: driver.Folders{Worktree: dir, Project: "."},
	}}
	// The race detector would linger for a second in every process.
	job.Admitted.Variables = []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	return job
}

// planned starts the job and makes its plan. The channel gives the process id of the tool's child.
func planned(ctx context.Context, t testing.TB, job Job) (*Process, <-chan int) {
	t.Helper()
	running := make(chan int, 1)
	job.Log = func(line string) {
		if pid, ok := runningProcess(line); ok {
			running <- pid
		}
	}
	p := started(ctx, t, job)
	if _, _, failure := p.Plan(); failure != nil {
		t.Fatal(failure.Failure)
	}
	return p, running
}

func started(ctx context.Context, t testing.TB, job Job) *Process {
	t.Helper()
	p, err := Start(ctx, job)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Kill(); p.Close() })
	return p
}

func runningProcess(line string) (pid int, ok bool) {
	if strings.HasPrefix(line, "running") {
		_, err := fmt.Sscanf(line, "running %d", &pid)
		return pid, err == nil
	}
	return 0, false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// wantCleanEnd checks that the private folder is gone, and the processes too.
func wantCleanEnd(t *testing.T, dir string, pids ...int) {
	t.Helper()
	if private, err := os.Readlink(filepath.Join(dir, "private")); err != nil || exists(filepath.Dir(private)) {
		t.Errorf("the private folder %q is left: %v", private, err)
	}
	for _, pid := range pids {
		for deadline := time.Now().Add(time.Minute); alive(pid); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("process %d is left running", pid)
			}
		}
	}
}

// alive counts a zombie as dead, since a container may have nobody to reap it.
func alive(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(status), ") Z ")
}

func wantOneInterrupt(t *testing.T, dir string) {
	t.Helper()
	if count, err := os.ReadFile(filepath.Join(dir, "saved")); string(count) != "1" {
		t.Errorf("the tool saved after %q interrupts: %v", count, err)
	}
}
