package reconcile

import (
	"context"
	"fmt"
	"strings"
	"time"

	"nyl/internal/lifecycle"
)

// The longest pause bounds how late a changed manifest or a freed lease is noticed.
const shortestPause, longestPause = time.Second, 15 * time.Second

// Watch syncs until ctx ends, reading the project afresh each time. It hands over
// the report of each round that checked a unit, and of any other that has news.
// Being stopped is no failure, unless it leaves a unit uncertain.
func (e *Engine) Watch(ctx context.Context, o Options, each func(*Report)) ExitCode {
	var told string
	backoff := shortestPause
	for first := true; ctx.Err() == nil; first = false {
		r := e.syncOnce(ctx, o)
		if ctx.Err() != nil && !r.checked {
			break
		}
		obstacles := r.obstacles()
		if r.checked || obstacles != "" && obstacles != told {
			each(r.Report)
		}
		told = obstacles
		switch {
		case first && r.misdirected():
			return r.ExitCode
		case ctx.Err() != nil && r.leftUncertain():
			return ExitUncertain
		}
		pause := longestPause
		if r.Findings.HasErrors() {
			pause, backoff = backoff, min(2*backoff, longestPause)
		} else if backoff = shortestPause; !r.next.IsZero() {
			pause = min(max(r.next.Sub(e.Now()), shortestPause), longestPause)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return ExitDone
}

// obstacles words what kept a round from checking its units, so that the same is not told every few seconds.
func (r round) obstacles() string {
	var text strings.Builder
	if r.Findings.HasErrors() {
		text.WriteString(r.Findings.Error())
	}
	for _, name := range r.Names() {
		if entry := r.Units[name]; !r.checked {
			fmt.Fprintln(&text, name, entry.State, entry.Reasons)
		}
	}
	return text.String()
}

// misdirected reports whether there is no such project, environment or unit. No waiting mends a command line.
func (r round) misdirected() bool { return r.Project == "" || r.Findings.Has(CodeUsage) }

func (r round) leftUncertain() bool {
	for _, entry := range r.Units {
		if entry.Executed && entry.State == lifecycle.StateUncertain {
			return true
		}
	}
	return false
}
