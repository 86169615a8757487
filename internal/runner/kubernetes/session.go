package kubernetes

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/lifecycle"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/runner/stream"
	"nyl/internal/unit"
)

// killTime is how long a hard stop waits for a keeper to rescue a state and say so.
const killTime = 10 * time.Second

// session is an execution's Job, and the stream to its keeper.
type session struct {
	*keeper.Remote
	host      Host
	namespace *namespace
	runner    *unit.Runner
	unit      unit.ID
	job       kube.Job

	pod    *watchedPod
	stream *stream.Stream
	// lastDrop is why the last connection ended.
	lastDrop atomic.Pointer[error]
	// patient ends with a hard stop, and with the session.
	patient context.Context
	giveUp  context.CancelFunc

	// collected is the result of an apply whose stream broke, and unknown why there is none.
	collected *runner.Result
	unknown   error
}

func newSession(host Host, n *namespace, spec runner.Spec, job kube.Job) *session {
	s := &session{host: host, namespace: n, runner: spec.Runner, unit: spec.Attempt.Unit, job: job}
	s.patient, s.giveUp = context.WithCancel(context.Background())
	return s
}

func (s *session) killOnHardStop() {
	select {
	case <-s.host.HardStop:
	case <-s.patient.Done():
		return
	}
	s.giveUp()
	parallel.AfterFunc(killTime, func() { s.stream.Abort(context.Canceled) })
	s.Kill()
}

func (s *session) Job() *receipt.Job { return s.namespace.record(s.job.Name) }

// Apply goes by the Secrets when the stream breaks.
func (s *session) Apply() runner.Result {
	ending, broken := s.Remote.Apply()
	if broken == nil {
		return runner.Result{End: ending.End}
	}
	s.collected, s.unknown = s.namespace.collect(s.patient, selectJob(s.unit.Environment, s.job.Name), func() {
		s.host.Observer.UnitLine(s.unit, "the connection is lost; waiting for the pod to store its outcome")
	})
	if s.unknown != nil {
		s.unknown = finding.Errorf(runner.CodeCluster, "the outcome of the Job %s is not known: %v", s.job.Name, s.unknown).
			WithHint("the pod stores it in the cluster, and the next run of nyl, from any clone, collects it")
	}
	if s.collected == nil {
		lost := &driver.Failure{Findings: finding.From(broken, runner.CodeCluster), Uncertain: true}
		s.collected = &runner.Result{End: lifecycle.End{Failure: lost, At: receipt.Stamp(time.Now())}}
	}
	return runner.Result{End: s.collected.End}
}

// Close deletes the Job, unless its tool may be applying still. The Secrets stay until Discard.
func (s *session) Close() (runner.Remains, error) {
	// With a stream that broke, either nothing was applied or Apply has dealt with it.
	ending, _ := s.Remote.Close()
	if s.collected != nil {
		ending.Rescued = s.collected.Rescued
	}
	return runner.Remains{Rescued: ending.Rescued, Warnings: append(ending.Warnings, s.release()...)}, s.unknown
}

func (s *session) release() (warnings finding.List) {
	s.giveUp()
	s.namespace.pods.remove(s.job.Name)
	if s.stream != nil {
		defer s.stream.Abort(io.ErrClosedPipe)
	}
	if s.unknown != nil {
		return nil
	}
	if err := s.namespace.deleteJob(s.job.Name); err != nil {
		return finding.List{finding.Warnf(runner.CodeCluster, "the Job %s could not be deleted: %v", s.job.Name, err).
			WithHint("it changes nothing more, and the cluster or a later run removes it")}
	}
	return nil
}
