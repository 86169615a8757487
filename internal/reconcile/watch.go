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
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// The longest pause bounds how late a changed manifest or a freed lease is noticed.
const shortestPause, longestPause = time.Second, 15 * time.Second

// Watch syncs until ctx ends, reading the project afresh each time. It hands over
// the report of each round that checked a unit, and of any other that has news.
// Being stopped is no failure, unless it leaves a unit uncertain.
func Watch(ctx context.Context, e *engine.Engine, o engine.Options, each func(*report.Report)) report.ExitCode {
	var told string
	backoff := shortestPause
	for first := true; ctx.Err() == nil; first = false {
		r := syncOnce(ctx, e, o)
		if ctx.Err() != nil && !r.checked {
			break
		}
		obstacles := r.obstacles()
		if r.checked || obstacles != "" && obstacles != told {
			each(r.report)
		}
		told = obstacles
		switch {
		case first && r.misdirected():
			return r.report.ExitCode
		case ctx.Err() != nil && r.leftUncertain():
			return report.ExitUncertain
		}
		pause := longestPause
		if r.report.AllFindings().HasErrors() {
			pause, backoff = backoff, min(2*backoff, longestPause)
		} else if backoff = shortestPause; !r.next.IsZero() {
			pause = min(max(r.next.Sub(e.Now()), shortestPause), longestPause)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return report.ExitDone
}

// obstacles words what kept a round from checking its units, so that the same is not told every few seconds.
func (r round) obstacles() string {
	var text strings.Builder
	if findings := r.report.AllFindings(); findings.HasErrors() {
		text.WriteString(findings.Error())
	}
	for _, id := range slices.SortedFunc(maps.Keys(r.turns), unit.ID.Compare) {
		if t := r.turns[id]; !r.checked {
			fmt.Fprintln(&text, id, t.state(), t.decision.Reasons)
		}
	}
	return text.String()
}

// misdirected reports whether there is no such project, environment or unit. No waiting mends a command line.
func (r round) misdirected() bool {
	return r.report.Project == "" || r.report.Findings.Has(finding.Usage)
}

func (r round) leftUncertain() bool {
	for _, t := range r.turns {
		if t.executed && t.state() == lifecycle.StateUncertain {
			return true
		}
	}
	return false
}
