package worker

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/parallel"
)

// Process is the parent's handle on a worker. Call Plan and perhaps Ready and Apply, or
// Prepare, or ReadOutputs; then Close. Kill may be called at any time, from any goroutine.
type Process struct {
	command    *exec.Cmd
	attempt    attempt
	scratch    scratch
	crash      crashReport
	stderrPipe stderrPipe
	// maxRunTime is how long a worker that keeps to its own timeout can take.
	maxRunTime time.Duration
	// interruption is the error of Start's context, and release stops watching it.
	interruption func() error
	release      func() bool

	sending sync.Mutex
	orders  *os.File
	answers chan *answer
	// ended is closed once the worker is gone, with its processes and private files.
	ended  chan struct{}
	killed atomic.Bool
	// intended says that the attempt may be on record.
	intended bool

	// reaped says that the worker's process id may now be another's.
	reaping sync.Mutex
	reaped  bool
}

// Plan makes the plan and runs the checks on it. A Result means that it failed.
func (p *Process) Plan() (driver.Plan, []CheckResult, *Result) {
	a := p.call(order{Verb: verbPlan})
	if a.Result != nil {
		return driver.Plan{}, nil, a.Result
	}
	return *a.Plan, a.Checks, nil
}

// Ready runs the hooks that come before an apply. A Result means that one failed.
func (p *Process) Ready() *Result { return p.call(order{Verb: verbReady}).Result }

// GiveUp runs the hooks that come after a failure. A Result means that one failed.
func (p *Process) GiveUp() *Result { return p.call(order{Verb: verbGiveUp}).Result }

// ReadOutputs returns outputs from the unit's native state, in clear. A Result means that it failed.
func (p *Process) ReadOutputs(names []string) (driver.StoredOutputs, *Result) {
	a := p.call(order{Verb: verbRead, Outputs: names})
	if a.Result != nil {
		return driver.StoredOutputs{}, a.Result
	}
	return *a.Stored, nil
}

// Intend says that the caller is about to record the attempt. A write that
// fails may have landed all the same, so from here on Close leaves the attempt's
// folder, whose result tells a later run that nothing was started.
func (p *Process) Intend() { p.intended = true }

// Apply carries out the plan. The caller has recorded the attempt.
func (p *Process) Apply() Result {
	p.Intend()
	return *p.call(order{Verb: verbApply}).Result
}

// Prepare returns a command that stays valid until Close, and the values to
// mask in whatever is recorded of it. A Result means that it failed.
func (p *Process) Prepare(invocation driver.Invocation) (driver.Command, []string, *Result) {
	a := p.call(order{Verb: verbPrepare, Invocation: invocation})
	if a.Result != nil {
		return driver.Command{}, nil, a.Result
	}
	return *a.Command, a.Sensitive, nil
}

// Kill stops the worker hard, and returns when its processes are gone. The tool
// is killed at once; the worker has a moment to rescue a state and say so.
func (p *Process) Kill() {
	p.killed.Store(true)
	parallel.Go(func() { // a worker that is stuck may not be reading
		p.send(order{Verb: verbHalt})
		_ = p.orders.Close()
	})
	select {
	case <-p.ended:
	case <-time.After(rescueTime):
		p.clear()
	}
}

// Close ends the worker and waits for it. It returns the path of a rescued
// state, or "". The attempt's folder stays only after Intend, Apply or a rescue.
func (p *Process) Close() (rescued string) {
	p.release()
	_ = p.orders.Close()
	defer parallel.AfterFunc(p.maxRunTime, p.Kill).Stop()
	<-p.ended
	p.stderrPipe.close()
	// A state that can't be moved stays in the checkout, whose release sets it aside and says so.
	_ = p.attempt.clearRemains()
	if !p.intended {
		p.attempt.discard()
	}
	return p.attempt.rescued()
}

func (p *Process) send(o order) {
	p.sending.Lock()
	defer p.sending.Unlock()
	_ = json.NewEncoder(p.orders).Encode(o) // a worker that died is seen to end
}

func (p *Process) call(o order) *answer {
	if p.interruption() != nil {
		// The interrupt that the context triggers might otherwise arrive after the order.
		p.send(order{Verb: verbInterrupt})
	}
	defer parallel.AfterFunc(p.maxRunTime, p.Kill).Stop()
	p.send(o)
	if a, ok := <-p.answers; ok && a.answers(o.Verb) {
		return a
	}
	_ = p.orders.Close()
	<-p.ended
	return &answer{Result: p.lost(o.Verb)}
}

// lost is the result of a call that the worker did not live to answer.
func (p *Process) lost(v verb) *Result {
	if v == verbApply && p.attempt != "" {
		if saved, err := p.attempt.load(); err == nil && saved != nil {
			return saved
		}
	}
	cause := strings.TrimSpace(p.command.ProcessState.String() + "\n" + p.crash.String())
	result := failed(lostFault("the unit's worker ended without an answer: %s", cause))
	result.Failure.Uncertain = v == verbApply
	if result.Interrupted = p.killed.Load(); result.Interrupted {
		result.Failure.Findings = append(finding.List{interruptedFault()}, result.Failure.Findings...)
	}
	return result
}

// relayReplies passes the worker's replies on, and cleans up after one that could not.
func (p *Process) relayReplies(replies *os.File, job Job) {
	defer close(p.ended)
	if !readReplies(replies, func(r reply) { p.deliver(r, job) }) {
		// A worker whose replies can't be decoded still gets the time to stop gracefully.
		_ = p.orders.Close()
		_, _ = io.Copy(io.Discard, replies)
	}
	_ = replies.Close()
	close(p.answers)
	if p.command.Wait() != nil {
		p.clear()
	}
	p.reaping.Lock()
	defer p.reaping.Unlock()
	p.reaped = true
}

func (p *Process) deliver(r reply, job Job) {
	if job.Log != nil {
		for _, line := range r.Log {
			job.Log(line)
		}
	}
	if r.Progress != nil && job.Progress != nil {
		job.Progress(*r.Progress)
	}
	if r.Answer != nil {
		select {
		case p.answers <- r.Answer:
		default: // nobody asked
		}
	}
}

// clear kills the worker's whole session and removes its private files.
func (p *Process) clear() {
	p.reaping.Lock()
	defer p.reaping.Unlock()
	if !p.reaped {
		sweep(p.command.Process.Pid, 0)
		_ = p.scratch.remove() // the stop itself is what gets reported
	}
}
