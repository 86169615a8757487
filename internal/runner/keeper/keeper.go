package keeper

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/lifecycle"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/runner/outcome"
	"nyl/internal/runner/stream"
	"nyl/internal/source"
	"nyl/internal/unit"
)

const (
	// saveTime is the end of the grace period, which is kept for storing the outcome.
	saveTime = 20 * time.Second
	// saveTries is how often the outcome is offered to the cluster before nyl is told all the same.
	saveTries = 5
)

// Pod is what a keeper gets from the process around it.
type Pod struct {
	// Start starts the execution on the pod's own runner.
	Start func(context.Context, Execution) (runner.Session, error)
	// Connect returns the pod's client of the cluster.
	Connect func(namespace string) (*kube.Client, error)
	// Spool is the folder in which the source trees wait for their checkouts.
	Spool string
}

// Execution is what a pod's runner needs.
type Execution struct {
	Setup
	Objects  source.Objects
	Observer runner.Observer
	HardStop <-chan struct{}
}

type keeper struct {
	pod Pod
	// stopped ends when the cluster stops the pod.
	stopped context.Context
	replies sender[reply]
	setup   Setup
	store   outcome.Store
	// intended says that the attempt may be on record.
	intended bool
}

// Keep serves one execution over a stream. When ctx ends, the tool is interrupted, and Keep returns as soon as the outcome is safe.
func Keep(ctx context.Context, s *stream.Stream, pod Pod) error {
	defer s.Abort(io.ErrClosedPipe)
	k := &keeper{pod: pod, stopped: ctx, replies: sender[reply]{to: s}}
	orders := bufio.NewReader(s)
	keepOn := parallel.WhenDone(ctx, func() { s.Abort(errors.New("the pod was stopped before it was given any work")) })
	packs, fault, err := k.receiveSetup(orders)
	if keepOn(); err != nil {
		return err
	}
	working, interrupt := context.WithCancel(ctx)
	defer interrupt()
	hardStop := make(chan struct{})
	kill := sync.OnceFunc(func() { close(hardStop) })
	defer parallel.WhenDone(ctx, func() { parallel.AfterFunc(k.setup.Grace-min(saveTime, k.setup.Grace/3), kill) })()
	calls, gone := make(chan order, 1), make(chan struct{})
	parallel.Go(func() { defer close(gone); listen(orders, calls, interrupt, kill) })

	var session runner.Session
	if fault == nil {
		session, fault = k.start(working, Execution{Setup: k.setup, Objects: packs, Observer: k, HardStop: hardStop})
		packs.Close()
	}
	ending := Ending{Result: notStarted(finding.From(fault, finding.Internal)...)}
	if fault == nil {
		k.reply(reply{Answer: &answer{}})
		ending = k.close(session, k.serve(session, calls))
	}
	return k.finish(s, ending, gone)
}

// receiveSetup returns a fault for nyl to hear of, or an error if nyl is not there.
func (k *keeper) receiveSetup(orders *bufio.Reader) (packs *source.Packs, fault, err error) {
	first, err := receive[order](orders)
	if err != nil || first.Setup == nil {
		return nil, nil, cmp.Or(err, errors.New("the first order is no setup"))
	}
	k.setup = *first.Setup
	k.setup.Spec.Secrets = map[string]string{}
	for name, value := range first.Secrets {
		k.setup.Spec.Secrets[name] = string(value)
	}
	packs = source.NewPacks(k.pod.Spool)
	for _, tree := range k.setup.Trees {
		pack := io.LimitReader(orders, tree.Size)
		if fault == nil {
			fault = packs.Add(pack)
		}
		if _, err := io.Copy(io.Discard, pack); err != nil {
			return nil, nil, err
		}
	}
	return packs, fault, nil
}

// listen reads orders until nyl has ended the stream, or is given up for lost.
func listen(orders *bufio.Reader, calls chan<- order, interrupt, kill func()) {
	defer close(calls)
	defer interrupt()
	for {
		switch next, err := receive[order](orders); {
		case err != nil:
			return
		case next.Verb == verbInterrupt:
			interrupt()
		case next.Verb == verbKill:
			interrupt()
			kill()
		default:
			select {
			case calls <- next:
			default: // the execution is over, and its ending is the answer
			}
		}
	}
}

// start makes sure that an outcome could be stored, before there can be one.
func (k *keeper) start(ctx context.Context, e Execution) (runner.Session, error) {
	if job := k.setup.Job; !k.setup.Spec.Request.Preview {
		client, err := k.pod.Connect(job.Namespace)
		if err == nil {
			k.store = outcome.Store{Secrets: client.Secrets(job.Namespace), Job: job}
			err = k.store.Try(ctx)
		}
		if err != nil {
			return nil, finding.Errorf(runner.CodeCluster, "the pod could not store its outcome, so it started nothing: %v", err).
				WithHint("mount the token of its service account, and let that account create Secrets in the namespace %s", job.Namespace)
		}
	}
	return k.pod.Start(ctx, e)
}

// serve answers calls until the execution is over, and returns how it ended.
func (k *keeper) serve(session runner.Session, calls <-chan order) runner.Result {
	for {
		var next order
		select {
		case next = <-calls:
		case <-k.stopped.Done():
		}
		if k.stopped.Err() != nil {
			return notStarted(k.stopFault())
		}
		var a answer
		switch next.Verb {
		case verbPlan:
			a.Plan, a.Checks, a.Failure = session.Plan()
		case verbRead:
			a.Stored, a.Failure = session.ReadOutputs(next.Outputs)
		case verbReady:
			a.Failure = session.Ready()
		case verbGiveUp:
			a.Failure = session.GiveUp()
		case verbIntend:
			k.intended = true
			session.Intend()
		case verbApply:
			result := session.Apply()
			k.explainStop(result.End.Failure)
			return result
		default:
			return notStarted(finding.Errorf(driver.CodeInterrupted, "the run ended before it had applied its plan").WithHint("run nyl again"))
		}
		k.explainStop(a.Failure)
		k.reply(reply{Answer: &a})
	}
}

func notStarted(why ...finding.Finding) runner.Result {
	return runner.Result{End: lifecycle.End{NotStarted: true, Failure: failureOf(why...), At: receipt.Stamp(time.Now())}}
}

func (k *keeper) stopFault() finding.Finding {
	return finding.Errorf(runner.CodePodEnded, "the cluster stopped the pod of the Job %s", k.setup.Job.Name).
		WithHint("it was evicted or deleted; run nyl again")
}

func (k *keeper) explainStop(failure *driver.Failure) {
	if failure != nil && k.stopped.Err() != nil {
		failure.Findings = append(failure.Findings, k.stopFault())
	}
}

func (k *keeper) close(session runner.Session, result runner.Result) Ending {
	remains, err := session.Close()
	result.Rescued = remains.Rescued
	if err != nil {
		// A rescued state could not be read, so nothing is sure of what the tool did.
		result.End.Failure = &driver.Failure{Findings: finding.From(err, finding.Internal), Uncertain: true}
	}
	return Ending{Result: result, Warnings: remains.Warnings}
}

// finish stores the ending and tells nyl. While neither has worked, the pod holds the only copy, and stays.
func (k *keeper) finish(s *stream.Stream, ending Ending, gone <-chan struct{}) error {
	save := k.saver(ending.Result)
	unsaved := save()
	for tries := 1; unsaved != nil && tries < saveTries; tries++ {
		time.Sleep(time.Second)
		unsaved = save()
	}
	if unsaved != nil {
		ending.Warnings = append(ending.Warnings, finding.Warnf(runner.CodeCluster, "the pod could not store its outcome, which would have been lost with this run: %v", unsaved).
			WithHint("see that the namespace has room for more Secrets, and that the pod can reach the cluster's API"))
	}
	k.reply(reply{Ending: &ending})
	s.CloseWrite()
	select {
	case <-gone:
	case <-k.stopped.Done():
		s.Flush()
	}
	// nyl deletes the Job of an ending that it has got.
	for unsaved != nil && kube.Pause(k.stopped, 5*time.Second) == nil {
		unsaved = save()
	}
	if unsaved != nil {
		return fmt.Errorf("the outcome could not be stored: %w", unsaved)
	}
	return nil
}

// saver returns what stores a result. It seals only once, since each try must write the same bytes.
func (k *keeper) saver(result runner.Result) func() error {
	if k.setup.Spec.Request.Preview || !k.intended && result.Rescued == nil {
		return func() error { return nil }
	}
	var err error
	if recipients := k.setup.RescueRecipients; result.Rescued != nil && len(recipients) > 0 {
		result.Rescued, err = receipt.Seal(result.Rescued, recipients)
	}
	return func() error {
		if err != nil {
			return err
		}
		return k.store.Save(context.WithoutCancel(k.stopped), result)
	}
}

// reply drops what a lost nyl can't hear any more.
func (k *keeper) reply(r reply) {
	r.Fields = finding.FieldsOf(r.findings()...)
	_ = k.replies.send(r)
}

func (k *keeper) UnitLine(_ unit.ID, line string) { k.reply(reply{Log: &line}) }
func (k *keeper) Notice(text string)              { k.reply(reply{Notice: text}) }

func (k *keeper) UnitProgress(_ unit.ID, progress driver.Progress) {
	k.reply(reply{Progress: &progress})
}
