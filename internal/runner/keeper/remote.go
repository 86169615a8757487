package keeper

import (
	"bufio"
	"context"
	"errors"
	"io"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/parallel"
	"nyl/internal/runner"
	"nyl/internal/runner/stream"
	"nyl/internal/unit"
)

// Remote is nyl's handle on a keeper. Its calls are those of a runner.Session.
type Remote struct {
	stream *stream.Stream
	orders sender[order]
	// explain puts the error of a stream that broke into the user's terms.
	explain func(error) finding.Finding
	// interruption is the error of Open's context, and release stops watching it.
	interruption func() error
	release      func() bool

	answers chan *answer
	// over is closed once either ending or broken is set.
	over   chan struct{}
	ending *Ending
	broken error
}

// Open gives a keeper its execution. When ctx ends, the tool is interrupted once and gracefully.
func Open(ctx context.Context, s *stream.Stream, setup Setup, observer runner.Observer, explain func(error) finding.Finding) (*Remote, error) {
	r := &Remote{stream: s, orders: sender[order]{to: s}, explain: explain, interruption: ctx.Err, answers: make(chan *answer, 1), over: make(chan struct{})}
	parallel.Go(func() { r.listen(setup.Spec.Attempt.Unit, observer) })
	keep := parallel.WhenDone(ctx, func() { s.Abort(ctx.Err()) })
	if err := r.upload(setup); err != nil {
		s.Abort(err)
	}
	started := r.await()
	if !keep() {
		return nil, ctx.Err()
	}
	if started.Failure != nil {
		return nil, started.Failure
	}
	r.release = parallel.WhenDone(ctx, func() { r.tell(verbInterrupt) })
	return r, nil
}

func (r *Remote) upload(setup Setup) error {
	secrets := map[string][]byte{}
	for name, value := range setup.Spec.Secrets {
		secrets[name] = []byte(value)
	}
	setup.Spec.Secrets, setup.Spec.Runner = nil, nil
	if err := r.orders.send(order{Verb: verbStart, Setup: &setup, Secrets: secrets}); err != nil {
		return err
	}
	for _, tree := range setup.Trees {
		if _, err := io.Copy(r.stream, io.NewSectionReader(tree.Pack, 0, tree.Size)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Remote) listen(id unit.ID, observer runner.Observer) {
	defer close(r.over)
	for replies := bufio.NewReader(r.stream); ; {
		next, err := receive[reply](replies)
		finding.RestoreFields(next.Fields, next.findings()...)
		switch {
		case err != nil:
			r.broken = err
			r.stream.Abort(err)
			return
		case next.Log != nil:
			observer.UnitLine(id, *next.Log)
		case next.Progress != nil:
			observer.UnitProgress(id, *next.Progress)
		case next.Answer != nil:
			select {
			case r.answers <- next.Answer:
			default: // nobody asked
			}
		case next.Ending != nil:
			r.ending = next.Ending
			r.stream.CloseWrite()
			return
		default:
			observer.Notice(next.Notice)
		}
	}
}

// tell leaves a stream that broke for listen to find.
func (r *Remote) tell(v verb) { _ = r.orders.send(order{Verb: v}) }

func (r *Remote) call(o order) answer {
	if r.interruption() != nil {
		// The interrupt that the context triggers might otherwise arrive after the order.
		r.tell(verbInterrupt)
	}
	_ = r.orders.send(o) // as in tell
	return r.await()
}

func (r *Remote) await() answer {
	select {
	case a := <-r.answers:
		return *a
	case <-r.over:
	}
	switch {
	case len(r.answers) > 0:
		return *<-r.answers
	case r.ending == nil:
		return answer{Failure: failureOf(r.explain(r.broken))}
	case r.ending.End.Failure == nil:
		return answer{Failure: failureOf(r.explain(errors.New("the keeper ended without an answer")))}
	default:
		return answer{Failure: r.ending.End.Failure}
	}
}

// Plan makes the plan and runs the checks on it.
func (r *Remote) Plan() (driver.Plan, []runner.CheckResult, *driver.Failure) {
	a := r.call(order{Verb: verbPlan})
	return a.Plan, a.Checks, a.Failure
}

// ReadOutputs returns outputs from the unit's native state, in clear.
func (r *Remote) ReadOutputs(names []string) (driver.StoredOutputs, *driver.Failure) {
	a := r.call(order{Verb: verbRead, Outputs: names})
	return a.Stored, a.Failure
}

// Ready runs the hooks that come before an apply.
func (r *Remote) Ready() *driver.Failure { return r.call(order{Verb: verbReady}).Failure }

// GiveUp runs the hooks that come after a failure.
func (r *Remote) GiveUp() *driver.Failure { return r.call(order{Verb: verbGiveUp}).Failure }

// Intend returns once the keeper knows, or has ended. Then Apply says that nothing was started.
func (r *Remote) Intend() { r.call(order{Verb: verbIntend}) }

// Apply carries out the plan. An error says that the stream broke, and that the tool may be running still.
func (r *Remote) Apply() (Ending, error) {
	select {
	case <-r.over:
		return Ending{Result: runner.Result{End: lifecycle.End{NotStarted: true, Failure: r.await().Failure}}}, nil
	default:
		return r.end(verbApply)
	}
}

// Close ends the execution, if Apply has not.
func (r *Remote) Close() (Ending, error) {
	r.release()
	return r.end(verbClose)
}

func (r *Remote) end(v verb) (Ending, error) {
	if r.interruption() != nil {
		r.tell(verbInterrupt)
	}
	r.tell(v)
	if <-r.over; r.ending == nil {
		return Ending{}, r.explain(r.broken)
	}
	return *r.ending, nil
}

// Kill has the tool killed. It may be called at any time, from any goroutine.
func (r *Remote) Kill() { r.tell(verbKill) }
