package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"nyl/internal/parallel"
	"nyl/internal/view"
	"nyl/internal/worker"
)

// signals turns the first interrupt into a graceful stop, and the second into a hard one.
type signals struct {
	hardStop chan struct{}
	console  atomic.Pointer[view.Console]
}

func (s *signals) announceOn(console *view.Console) { s.console.Store(console) }

func (s *signals) announce(text string) {
	if console := s.console.Load(); console != nil {
		console.Notice(text)
	}
}

func (a *app) watchSignals(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	a.signals = &signals{hardStop: make(chan struct{})}
	// A reader that closes its pipe must not end an apply, so that signal is caught and dropped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	received := make(chan os.Signal, 2)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(received, syscall.SIGHUP)
	}
	parallel.Go(func() {
		first, open := <-received
		if !open {
			return
		}
		if first == syscall.SIGINT {
			cancel(worker.ErrKeyboard)
		}
		cancel(nil)
		a.signals.announce("interrupted: nothing more starts, and running tools save their state and unlock. Another Ctrl-C kills them.")
		// CI systems follow an interrupt with SIGTERM as a matter of course; only a second Ctrl-C is a decision.
		for next := range received {
			if next == syscall.SIGINT {
				a.signals.announce("stopping hard: this risks resources that no state records, and native locks that stay held. Their units will be uncertain.")
				close(a.signals.hardStop)
				return
			}
		}
	})
	return ctx, func() {
		signal.Stop(received)
		close(received)
		cancel(nil)
	}
}
