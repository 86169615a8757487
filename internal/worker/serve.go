package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"nyl/internal/driver"
	"nyl/internal/parallel"
	"nyl/internal/secret"
)

// Serve is the whole life of a worker process. It returns the exit status,
// which is 0 once the worker has cleaned up, however its execution went.
func Serve(drivers driver.Set) int {
	if !startedAsWorker() {
		fmt.Fprintf(os.Stderr, "%s is for nyl's own use\n", Argument)
		return 1
	}
	// Signals are caught and not ignored, since tools would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	signaled, stop := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	defer stop()
	ctx, cancel := context.WithCancelCause(signaled)
	defer cancel(nil)

	orders := json.NewDecoder(os.NewFile(ordersFile, "orders"))
	var given setup
	if orders.Decode(&given) != nil {
		return 1
	}
	for file := ordersFile; file < firstInheritedFile+given.Inherited; file++ {
		unix.CloseOnExec(file)
	}

	s := newServer(given, drivers, newOutbox(os.NewFile(repliesFile, "replies")), cancel)
	calls := make(chan order, 1)
	parallel.Go(func() { s.listen(orders, calls) })
	s.serve(ctx, calls)
	return 0
}

// startedAsWorker keeps a process from sweeping a session that is not its own.
func startedAsWorker() bool {
	for _, file := range []int{ordersFile, repliesFile} {
		var info unix.Stat_t
		if unix.Fstat(file, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFIFO {
			return false
		}
	}
	session, err := unix.Getsid(0)
	return err == nil && session == os.Getpid()
}

func newServer(given setup, drivers driver.Set, out *outbox, cancel context.CancelCauseFunc) *server {
	masker := secret.NewMasker()
	masker.Add(given.Sensitive...)
	masker.Add(slices.Collect(maps.Values(given.Request.Secrets))...)
	halted := make(chan struct{})
	lastLines, log := &recent{}, out.log
	if len(given.RetryErrors) > 0 {
		log = func(line string) { lastLines.add(line); out.log(line) }
	}
	return &server{
		setup: given, drivers: drivers, out: out, masker: masker, transcript: masker.Lines(log), recent: lastLines,
		guard: guard{
			timeout: given.Timeout, grace: given.Grace, cancel: cancel,
			halted: halted, halt: sync.OnceFunc(func() { close(halted) }),
		},
	}
}

// listen reads orders until the parent closes the pipe or dies.
func (s *server) listen(orders *json.Decoder, calls chan<- order) {
	defer close(calls)
	defer s.guard.cancel(nil)
	var foreground foregroundCommand
	for {
		var next order
		if orders.Decode(&next) != nil {
			foreground.stop(s.Scratch)
			return
		}
		switch next.Verb {
		case verbAdopt:
			foreground = next.Foreground
		case verbInterrupt:
			s.guard.cancel(nil)
			foreground.interrupted = true
		case verbHalt:
			s.guard.cancel(nil)
			s.guard.halt()
			foreground.kill(s.Scratch)
		default:
			calls <- next
		}
	}
}
