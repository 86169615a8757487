package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/query"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/source"
)

const (
	// longestRetry bounds the pause before a commit that has left work undone is reconciled again.
	longestRetry = 30 * time.Minute
	// fetchTimeout ends a fetch that hangs, as one over SSH can.
	fetchTimeout = 10 * time.Minute
)

// Func is Reconcile, or a function around it.
type Func func(context.Context, *engine.Engine, Options) *report.Report

// FollowOptions is what reconcile --watch takes beside the flags of reconcile.
type FollowOptions struct {
	// Branch is REMOTE/BRANCH.
	Branch   string
	Interval time.Duration
	// Reconcile is called for each commit.
	Reconcile Func
	// Each gets the reports that have news, and Progress where the watch stands, whenever that may have changed.
	Each     func(*report.Report)
	Progress func(report.Watch)
}

// Follow reconciles each new commit of a branch, and syncs from it, until ctx ends. It ends as Watch does.
func Follow(ctx context.Context, e *engine.Engine, o Options, how FollowOptions) report.ExitCode {
	f := &follower{
		watch: newWatch(e, how.Each), options: o, how: how, progress: report.Watch{Follow: how.Branch},
		afterObstacle: backoff{shortest: shortestPause, longest: longestPause},
		afterFailure:  backoff{shortest: how.Interval, longest: longestRetry},
	}
	return f.watch.repeat(ctx, func() time.Time { return f.turn(ctx) })
}

// follower is a watch that takes its commits from a branch.
type follower struct {
	watch    *watch
	options  Options
	how      FollowOptions
	progress report.Watch

	// reconciled is the commit of the last reconcile, and settled where that left the units.
	reconciled git.CommitID
	settled    string
	// retryAt is zero while the last reconcile has left nothing undone.
	fetchAt, retryAt            time.Time
	afterObstacle, afterFailure backoff
}

func (f *follower) now() time.Time { return f.watch.engine.Now() }

func (f *follower) turn(ctx context.Context) (next time.Time) {
	// A retry must not apply a commit that has been superseded meanwhile.
	if !f.now().Before(earlier(f.retryAt, f.fetchAt)) {
		f.fetch(ctx)
	}
	if f.progress.Commit == "" || f.watch.exit != nil || ctx.Err() != nil {
		return f.fetchAt
	}
	if f.needsReconcile(ctx) {
		f.reconcile(ctx)
	}
	if f.watch.exit != nil || ctx.Err() != nil {
		return f.fetchAt
	}
	r, due := f.watch.sync(ctx, f.options.Common)
	if r.worked {
		f.status(ctx)
	}
	return earlier(due, earlier(f.retryAt, f.fetchAt))
}

// fetch learns the branch's tip. If it can't, the watch goes on with the last one.
func (f *follower) fetch(ctx context.Context) {
	f.fetchAt = f.now().Add(f.how.Interval)
	tip, err := f.fetchTip(ctx)
	result := report.New("reconcile").Fail(err)
	f.watch.tell(ctx, dutyFetch, round{report: result})
	switch findings := result.Findings; {
	case err == nil:
		f.options.Common.Source, f.progress.Commit, f.progress.LastFetch = string(tip), tip, f.now()
	case !f.watch.started && (misdirected(result) || findings.Has(source.CodeNoProject) || findings.Has(git.CodeNoRepository) || findings.Has(git.CodeNotInstalled)):
		f.watch.end(result.ExitCode)
	}
	f.how.Progress(f.progress)
}

func (f *follower) fetchTip(ctx context.Context) (git.CommitID, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	repo, _, err := source.FindProject(ctx, cmp.Or(f.options.Common.Dir, "."))
	if err != nil {
		return "", err
	}
	defer func() { _ = repo.Close() }() // it only ends a reader
	tip, err := source.FetchTip(ctx, repo, f.how.Branch)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = finding.Errorf(git.CodeUnreachable, "the fetch of %s took more than %s", f.how.Branch, fetchTimeout).WithHint("check the network")
	}
	return tip, err
}

// needsReconcile also notices work that came with no commit: a unit that was
// resumed or recovered, or whose producer was repaired or runs elsewhere.
func (f *follower) needsReconcile(ctx context.Context) bool {
	if f.progress.Commit != f.reconciled {
		f.afterFailure.reset()
		f.watch.engine.Observer.Notice(fmt.Sprintf("%s is at commit %.12s", f.how.Branch, f.progress.Commit))
		return true
	}
	if !f.retryAt.IsZero() && !f.now().Before(f.retryAt) {
		return true
	}
	now := standings(f.status(ctx))
	return now != "" && now != f.settled
}

func (f *follower) reconcile(ctx context.Context) {
	result, fresh := f.how.Reconcile(ctx, f.watch.engine, f.options), f.reconciled != f.progress.Commit
	result.Sayf("this is commit %.12s of %s", f.progress.Commit, f.how.Branch)
	executed := anyUnit(result, func(u *report.Unit) bool { return u.Executed })
	f.watch.tell(ctx, dutyReconcile, round{report: result, worked: executed || fresh && ctx.Err() == nil})
	if !f.watch.started && misdirected(result) {
		f.watch.end(result.ExitCode)
	}
	f.watch.started, f.reconciled = true, f.progress.Commit
	f.progress.LastReconcile, f.progress.Exit = f.now(), result.ExitCode
	f.retryAt = f.retryTime(result)
	f.settled = standings(f.status(ctx))
}

// retryTime waits long after a unit has failed or stopped at the gate, since each try runs its tool.
func (f *follower) retryTime(result *report.Report) time.Time {
	findings := result.AllFindings()
	failed := result.ExitCode == report.ExitFailed || result.ExitCode == report.ExitUncertain
	if !failed && (findings.Has(receipt.CodeBusy) || findings.Has(git.CodeUnreachable)) {
		return f.now().Add(f.afterObstacle.next())
	}
	f.afterObstacle.reset()
	if anyUnit(result, ranInVain) {
		return f.now().Add(f.afterFailure.next())
	}
	if f.afterFailure.reset(); result.ExitCode != report.ExitDone {
		return f.now().Add(f.how.Interval)
	}
	return time.Time{}
}

func ranInVain(u *report.Unit) bool {
	planned := u.Operation != ""
	return u.State == lifecycle.StateFailed || (planned || u.Executed) && !u.State.Settled() && !u.State.Gone()
}

func (f *follower) status(ctx context.Context) *report.Report {
	status := query.Status(ctx, f.watch.engine, "status", f.options.Common, false)
	if ctx.Err() == nil {
		f.progress.Status = status
		f.how.Progress(f.progress)
	}
	return status
}
