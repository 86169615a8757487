package worker

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/parallel"
)

var errTimeout = errors.New("timed out")

// guard runs a driver's calls within one time budget. It stops them gently by
// ending their context, which can happen only once, and hard by killing their processes.
type guard struct {
	timeout, grace time.Duration
	spent          time.Duration
	cancel         context.CancelCauseFunc
	// halt orders a hard stop, by closing halted.
	halt   func()
	halted <-chan struct{}
	// abandoned says that a call never returned, so its execution can't be used.
	abandoned bool
}

// callResult is how a guarded call ended.
type callResult struct {
	err error
	// killed says that the call was killed or panicked, so it had no chance to clean up.
	killed bool
}

// run returns the call's value, which is zero if it was abandoned.
func run[T any](g *guard, call func() (T, error)) (T, callResult) {
	start := time.Now()
	defer func() { g.spent += time.Since(start) }()
	defer parallel.AfterFunc(g.timeout-g.spent, func() { g.cancel(errTimeout) }).Stop()
	defer parallel.AfterFunc(g.timeout-g.spent+g.grace, g.halt).Stop()

	var value T
	ended := make(chan callResult, 1)
	parallel.Go(func() {
		ended <- protect(func() (err error) {
			value, err = call()
			return err
		})
	})
	select {
	case v := <-ended:
		return value, v
	case <-g.halted:
	}
	sweep(os.Getpid(), os.Getpid())
	select {
	case v := <-ended:
		v.killed = true
		return value, v
	case <-time.After(rescueTime):
		g.abandoned = true
		return *new(T), callResult{err: context.Canceled, killed: true}
	}
}

func (g *guard) isHalted() bool {
	select {
	case <-g.halted:
		return true
	default:
		return false
	}
}

// protect turns a panic into an error, so that its text is masked like any other.
func protect(call func() error) (v callResult) {
	defer func() {
		if cause := recover(); cause != nil {
			v = callResult{killed: true, err: finding.Errorf(finding.Internal, "panic: %v\n%s", cause, debug.Stack()).
				WithHint("this is a bug in nyl; please report it")}
		}
	}()
	return callResult{err: call()}
}

// explain makes the result of a call that failed. The reason for a stop comes
// first, and then what the driver has to say beyond having been stopped.
func (g *guard) explain(ctx context.Context, v callResult) *Result {
	failure := driver.Failure{Findings: finding.From(v.err, CodeExecution)}
	if own, ok := errors.AsType[*driver.Failure](v.err); ok {
		failure = *own
	}
	result := &Result{Failure: &failure, Finished: time.Now().UTC()}
	if ctx.Err() == nil {
		return result
	}
	reasons := finding.List{interruptedFault()}
	if result.Interrupted = !errors.Is(context.Cause(ctx), errTimeout); !result.Interrupted {
		reasons[0] = finding.Errorf(CodeTimeout, "the unit ran into its timeout of %s", g.timeout).
			WithHint("see in its transcript what it waited for, or raise spec.timeout").InField("/timeout")
	}
	if g.isHalted() {
		reasons = append(reasons, lostFault("the unit's processes were killed before they had stopped"))
	}
	if errors.Is(v.err, context.Canceled) && failure.Findings.Has(CodeExecution) {
		failure.Findings = nil
	}
	failure.Findings = append(reasons, failure.Findings...)
	return result
}
