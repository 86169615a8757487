package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
)

// The longest pause bounds how late a changed manifest or a freed lease is noticed.
const shortestPause, longestPause = time.Second, 15 * time.Second

// Watch syncs until ctx ends, reading the project afresh each time. It hands over
// the report of each round that checked a unit, and of any other that has news.
// Being stopped is no failure, unless it leaves a unit uncertain.
func Watch(ctx context.Context, e *engine.Engine, o engine.Options, each func(*report.Report)) report.ExitCode {
	w := newWatch(e, each)
	return w.repeat(ctx, func() time.Time {
		first := !w.started
		r, due := w.sync(ctx, o)
		if w.started = true; first && (r.report.Project == "" || misdirected(r.report)) {
			w.end(r.report.ExitCode)
		}
		return earlier(due, e.Now().Add(longestPause))
	})
}

// watch is what all commands that go on until a signal share.
type watch struct {
	engine *engine.Engine
	each   func(*report.Report)
	// told holds the obstacles that each of its duties last met.
	told    map[duty]string
	backoff backoff
	// started says that its command line has proved right.
	started bool
	exit    *report.ExitCode
}

// duty is one of the things that a watch does again and again.
type duty int

const (
	dutyFetch duty = iota
	dutyReconcile
	dutySync
)

func newWatch(e *engine.Engine, each func(*report.Report)) *watch {
	return &watch{engine: e, each: each, told: map[duty]string{}, backoff: backoff{shortest: shortestPause, longest: longestPause}}
}

// repeat takes turns until ctx or the watch ends. Each turn returns when the next is due.
func (w *watch) repeat(ctx context.Context, turn func() time.Time) report.ExitCode {
	for ctx.Err() == nil {
		next := turn()
		if w.exit != nil {
			return *w.exit
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(next.Sub(w.engine.Now()), shortestPause)):
		}
	}
	return report.ExitDone
}

func (w *watch) end(exit report.ExitCode) { w.exit = &exit }

// sync syncs once, and returns when that is next worth doing, or zero if that is not known.
func (w *watch) sync(ctx context.Context, o engine.Options) (r round, due time.Time) {
	r = syncOnce(ctx, w.engine, o)
	w.tell(ctx, dutySync, r)
	if r.report.AllFindings().HasErrors() {
		return r, w.engine.Now().Add(w.backoff.next())
	}
	w.backoff.reset()
	return r, r.next
}

// tell hands over a round's report if it did some work, or met obstacles that are not told yet.
func (w *watch) tell(ctx context.Context, d duty, r round) {
	if ctx.Err() != nil && !r.worked {
		return
	}
	obstacles := r.obstacles()
	if r.worked || obstacles != "" && !slices.Contains(slices.Collect(maps.Values(w.told)), obstacles) {
		w.each(r.report)
	}
	if w.told[d] = obstacles; ctx.Err() != nil && r.leftUncertain() {
		w.end(report.ExitUncertain)
	}
}

// obstacles words what kept a round from its work, so that the same is not told every few seconds.
func (r round) obstacles() string {
	var text strings.Builder
	for _, f := range r.report.AllFindings() {
		switch {
		case !isError(f):
		case f.Code == git.CodeUnreachable: // git's words hold how long it tried
			fmt.Fprintln(&text, f.Code)
		default:
			fmt.Fprintln(&text, f.Code, f.Position, f.Message)
		}
	}
	if !r.worked {
		text.WriteString(standings(r.report))
	}
	return text.String()
}

// standings words where a report's units stand.
func standings(r *report.Report) string {
	var text strings.Builder
	for _, part := range r.Parts() {
		for _, name := range part.Names() {
			u := part.Units[name]
			fmt.Fprintln(&text, part.Environment, name, u.State, u.ExecutionKey, u.Reasons, u.SecretPending)
		}
	}
	return text.String()
}

// misdirected reports whether there is no such environment, unit or branch. No waiting mends a command line.
func misdirected(r *report.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Code == finding.Usage && isError(f) })
}

func isError(f finding.Finding) bool { return finding.List{f}.HasErrors() }

func (r round) leftUncertain() bool {
	return anyUnit(r.report, func(u *report.Unit) bool { return u.Executed && u.State == lifecycle.StateUncertain })
}

func anyUnit(r *report.Report, matches func(*report.Unit) bool) bool {
	return slices.ContainsFunc(r.Parts(), func(part *report.Report) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(part.Units)), matches)
	})
}

// earlier returns the first of two times, of which a may be zero for never.
func earlier(a, b time.Time) time.Time {
	if !a.IsZero() && a.Before(b) {
		return a
	}
	return b
}

// backoff is a pause that doubles each time, up to a limit.
type backoff struct{ shortest, longest, last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = max(min(2*b.last, b.longest), b.shortest)
	return b.last
}

func (b *backoff) reset() { b.last = 0 }
