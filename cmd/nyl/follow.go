package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/view"
)

// followFlags is the flags that make reconcile a controller.
type followFlags struct {
	watch          bool
	branch, listen given
	interval       time.Duration
}

func (f *followFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.watch, "watch", false, "keep running until a signal: reconcile each new commit of --follow, and run the checks that sync has due")
	flags.Var(&f.branch, "follow", "with --watch, take commits from `REMOTE/BRANCH`")
	flags.DurationVar(&f.interval, "interval", time.Minute, "with --watch, fetch this often, as a `DURATION`")
	flags.Var(&f.listen, "listen", "with --watch, serve /healthz and /metrics on `ADDRESS`, such as :8080")
}

// check refuses the flags that are meant for one commit, which a watch would give to all that follow.
func (f *followFlags) check(flags *pflag.FlagSet) error {
	if !f.watch {
		if name := firstChanged(flags, "follow", "interval", "listen"); name != "" {
			return usageError(fmt.Sprintf("--%s needs --watch", name), "write: nyl reconcile --watch --follow origin/main")
		}
		return nil
	}
	switch name := firstChanged(flags, "source", "worktree", "approve", "approve-plan", "replace", "rewrite-state", "skip-promotion"); {
	case name != "":
		return usageError(fmt.Sprintf("--%s is for one commit, and --watch goes on to others", name), "give it to a nyl reconcile of its own, with --wait-lease, while the watch runs")
	case f.branch == "":
		return usageError("--watch needs a branch to follow", "add --follow origin/main")
	case f.interval < time.Second:
		return usageError(fmt.Sprintf("--interval %s is too short", f.interval), "give at least 1s")
	}
	return nil
}

func firstChanged(flags *pflag.FlagSet, names ...string) (first string) {
	for _, name := range names {
		if flags.Changed(name) {
			first = cmp.Or(first, name)
		}
	}
	return first
}

func (a *app) follow(ctx context.Context, o reconcile.Options, shown transcriptFlags, flags followFlags, once reconcile.Func) error {
	e := a.engine(shown)
	// A controller has no one to wait for an answer from.
	e.Prompter = nil
	var progress atomic.Pointer[report.Watch]
	progress.Store(&report.Watch{Follow: string(flags.branch)})
	if flags.listen != "" {
		listener, err := net.Listen("tcp", string(flags.listen))
		if err != nil {
			return finding.Usagef("--listen: %v", err).WithHint("give a free HOST:PORT or :PORT")
		}
		server := monitoringServer(progress.Load)
		defer server.Close()
		parallel.Go(func() { _ = server.Serve(listener) }) // it ends with Close
		e.Observer.Notice("serving /healthz and /metrics on http://" + listener.Addr().String())
	}
	a.status = reconcile.Follow(ctx, e, o, reconcile.FollowOptions{
		Branch: string(flags.branch), Interval: flags.interval, Reconcile: once,
		Each:     func(r *report.Report) { a.show(r, view.Text) },
		Progress: func(w report.Watch) { progress.Store(&w) },
	})
	return nil
}

// monitoringServer answers from memory, so a scrape starts no work. A restart mends no failing unit
// and no unreachable remote, and would interrupt an apply, so those are left to the metrics.
func monitoringServer(progress func() *report.Watch) *http.Server {
	pages := http.NewServeMux()
	pages.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	pages.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_ = view.WatchMetrics(w, *progress()) // the client has gone
	})
	return &http.Server{Handler: pages, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
}
