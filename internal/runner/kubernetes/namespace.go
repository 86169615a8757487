package kubernetes

import (
	"context"
	"net/http"
	"sync"
	"time"

	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/runner/outcome"
)

const (
	// eventsInterval is how long all of a run's pods make do with one reading of the events.
	eventsInterval = 2 * time.Second
	// cleanUpTime bounds a deletion, which goes ahead also when the run is interrupted.
	cleanUpTime = time.Minute
)

// namespace is what one run shares among its Jobs in one place.
type namespace struct {
	client  *kube.Client
	context string
	name    string
	pods    *podWatch
	// uploads has a value for each pod that is being sent its source.
	uploads chan struct{}
	rights  parallel.Memo[bool, struct{}]

	reading      sync.Mutex
	failedCreate map[string]kube.Cause
	eventsRead   time.Time
}

func newNamespace(open context.Context, client *kube.Client, at place, run receipt.UID) *namespace {
	return &namespace{
		client: client, context: at.context, name: at.namespace,
		pods: newPodWatch(open, client.Pods(at.namespace), run), uploads: make(chan struct{}, maxUploads),
	}
}

func (n *namespace) jobs() kube.Resource[kube.Job] { return n.client.Jobs(n.name) }

func (n *namespace) outcomeOf(job kube.Meta) outcome.Store {
	return outcome.Store{Secrets: n.client.Secrets(n.name), Job: job}
}

// record returns how a record names one of its Jobs.
func (n *namespace) record(job string) *receipt.Job {
	return &receipt.Job{Context: n.context, Server: n.client.Server(), Authority: n.client.Authority(), Namespace: n.name, Name: job}
}

// checkRights tries, once for a run, the rights whose lack would show only when there is something to lose.
func (n *namespace) checkRights(ctx context.Context, preview bool) error {
	_, err := n.rights.Get(preview, func() (struct{}, error) {
		nothing, none := kube.Meta{Name: "nyl"}, kube.Selector{Labels: map[string]string{labelJob: "nyl"}, MetadataOnly: true}
		tries := []func() error{
			func() error { return n.jobs().DryRun().Delete(ctx, nothing) },
			func() error { _, err := n.client.Pods(n.name).List(ctx, none); return err },
			func() error { _, err := n.client.Events(n.name).List(ctx, none); return err },
		}
		if secrets := n.client.Secrets(n.name); !preview {
			tries = append(tries,
				func() error { _, err := n.jobs().List(ctx, none); return err },
				func() error { _, err := secrets.List(ctx, none); return err },
				func() error { return secrets.DryRun().Delete(ctx, nothing) })
		}
		return struct{}{}, parallel.All(tries...)
	})
	if err != nil && !kube.IsRefusal(err) {
		n.rights.KeepOnly(!preview) // the next unit may find the cluster again
	}
	return n.fault("start a Job", err)
}

// fault puts the error of a request into the user's terms.
func (n *namespace) fault(doing string, err error) error {
	if err == nil {
		return nil
	}
	f := finding.Errorf(runner.CodeCluster, "can't %s in the namespace %s: %v", doing, n.name, err)
	switch kube.StatusOf(err) {
	case http.StatusUnauthorized:
		return f.WithHint("log in to the cluster again")
	case http.StatusForbidden:
		return f.WithHint("unless a quota or a policy is named, a right is missing. nyl needs jobs (create, list, delete), pods (list, watch), " +
			"pods/exec (get, create), events (list) and secrets (list, delete) there")
	case http.StatusNotFound:
		return f.WithHint("create the namespace, or correct the Runner's")
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return f.WithHint("correct the Runner's podTemplate")
	default:
		return f.WithHint("check the cluster with kubectl, and run nyl again; --runner local runs on this machine")
	}
}

// whyNoPod returns why the cluster failed to create a Job's pod. Only an event says so.
func (n *namespace) whyNoPod(ctx context.Context, job string) kube.Cause {
	n.reading.Lock()
	defer n.reading.Unlock()
	if time.Since(n.eventsRead) >= eventsInterval {
		// With an error there is no reason to give, and the wait goes on.
		events, _ := n.client.Events(n.name).List(ctx, kube.Selector{Fields: map[string]string{"involvedObject.kind": "Job", "reason": "FailedCreate"}})
		n.failedCreate, n.eventsRead = map[string]kube.Cause{}, time.Now()
		for _, event := range events.Items {
			n.failedCreate[event.InvolvedObject.Name] = event.Cause
		}
	}
	return n.failedCreate[job]
}

// lastWarning returns the latest warning about a pod, such as of a volume that can't be mounted.
func (n *namespace) lastWarning(ctx context.Context, pod string) (last kube.Cause) {
	events, _ := n.client.Events(n.name).List(ctx, kube.Selector{Fields: map[string]string{"involvedObject.name": pod, "type": "Warning"}}) // as in whyNoPod
	for _, event := range events.Items {
		last = event.Cause
	}
	return last
}

func (n *namespace) deleteJob(job string) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTime)
	defer cancel()
	return n.jobs().Delete(ctx, kube.Meta{Name: job})
}
