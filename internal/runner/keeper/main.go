package keeper

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"nyl/internal/driver"
	"nyl/internal/kube"
	"nyl/internal/parallel"
	"nyl/internal/project"
	"nyl/internal/runner"
	"nyl/internal/runner/local"
	"nyl/internal/runner/stream"
)

// The first arguments of nyl in a pod. A program that gets one must call Main or Connect.
const (
	Argument        = "__keeper"
	ConnectArgument = "__connect"
)

// The folders that a pod must have, beside that of the checkouts.
const (
	// PrivateDir holds plans, variables and rescued states, and belongs in memory.
	PrivateDir = "/.nyl/tmp"
	CacheDir   = "/.nyl/cache"

	socket = PrivateDir + "/keeper.sock"
)

// Main is the whole life of a pod's container. Its one argument is the stream's patience.
func Main(drivers driver.Set, version string, args []string) error {
	if len(args) != 1 {
		return errors.New(Argument + " is for nyl's own use")
	}
	patience, err := time.ParseDuration(args[0])
	if err != nil || patience <= 0 {
		return errors.New(Argument + " is for nyl's own use")
	}
	if os.Getpid() == 1 {
		return reapFor(append([]string{Argument}, args...))
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := os.Setenv("TMPDIR", PrivateDir); err != nil {
		return err
	}
	// The window is wide, so that a tool does not wait with its output while nyl is away.
	s := stream.New(stream.Config{Version: Handshake(version), Window: stream.MaxWindow, Patience: patience})
	parallel.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			parallel.Go(func() { _ = s.Attach(conn) }) // nyl hears of the fault, and connects again
		}
	})
	start := func(ctx context.Context, e Execution) (runner.Session, error) { return startLocally(ctx, drivers, e) }
	return Keep(ctx, s, Pod{Start: start, Connect: kube.InPod, Spool: CacheDir})
}

// startLocally runs an execution with the pod's own variables, tools and folders.
func startLocally(ctx context.Context, drivers driver.Set, e Execution) (runner.Session, error) {
	folders := project.NewFolders(project.Environ{"NYL_RUN_DIR=" + e.RunDir, "NYL_CACHE_DIR=" + CacheDir}, PrivateDir, e.Project)
	here := local.New(
		local.Project{Name: e.Project, Drivers: drivers, Folders: folders, Objects: e.Objects},
		local.Host{Environ: os.Environ(), Observer: e.Observer, HardStop: e.HardStop},
	)
	d, _ := drivers.For(e.Spec.Request.Kind) // both ends are the same nyl
	if faults := slices.Clone(here.Check(d, e.Spec.Sent.Spec, nil)); faults.HasErrors() {
		for i, f := range faults {
			faults[i].Message, faults[i].Hint = "in the pod, "+f.Message, "mend the image or the env of the Runner's container: "+f.Hint
		}
		return nil, faults
	}
	return here.Start(ctx, e.Spec)
}

// reapFor runs the keeper under process 1, which inherits each orphan that a tool
// leaves and must wait for it. The keeper can't: it would take its worker's status too.
func reapFor(args []string) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	program, err := os.Executable()
	if err != nil {
		return err
	}
	keeper, err := os.StartProcess(program, append([]string{program}, args...), &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return err
	}
	parallel.Go(func() {
		for received := range signals {
			_ = keeper.Signal(received) // one that has ended is seen below
		}
	})
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return err
		case pid == keeper.Pid && status.Signaled():
			return errors.New("the keeper ended by a signal: " + status.Signal().String())
		case pid == keeper.Pid && status.ExitStatus() != 0:
			return errors.New("the keeper failed")
		case pid == keeper.Pid:
			return nil
		}
	}
}

// Connect joins two streams to the keeper's socket, until either side ends.
func Connect(in io.Reader, out io.Writer) error {
	conn, err := net.Dial("unix", socket)
	// A pod counts as running a moment before its keeper listens.
	for tries := 0; err != nil && tries < 500; tries++ {
		time.Sleep(10 * time.Millisecond)
		conn, err = net.Dial("unix", socket)
	}
	if err != nil {
		return err
	}
	parallel.Go(func() {
		_, _ = io.Copy(conn, in) // the stream itself tells an end from a drop
		_ = conn.Close()
	})
	_, _ = io.Copy(out, conn)
	return nil
}
