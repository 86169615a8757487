package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

const (
	// collectInterval is the pause between two looks at the Job of a lost run.
	collectInterval = time.Second
	// sweepTime keeps a cluster that does not answer from holding up a command which may not need it.
	sweepTime = 10 * time.Second
)

// Left returns the open attempts that name a Job, for which it asks no cluster, and what it finds on the search's Runners.
func (r *Runner) Left(ctx context.Context, search runner.Search) (left []runner.Attempt, _ error) {
	for _, name := range slices.Sorted(maps.Keys(search.Records)) {
		if open := search.Records[name].Attempt; open != nil && open.Job != nil {
			left = append(left, runner.Attempt{Unit: unit.ID{Environment: search.Environment, Unit: name}, ID: open.ID, Job: open.Job})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, sweepTime)
	defer cancel()
	swept := map[*namespace]bool{}
	for _, on := range search.Runners {
		// No record waits for what a sweep finds, so what it misses can be left to the next.
		if n, err := r.namespaceOf(on); err == nil && !swept[n] {
			swept[n], left = true, n.sweep(ctx, r.project.Config.Name, search, left)
		}
	}
	return left, nil
}

// sweep adds the attempts that have objects in the namespace and are open in no record, and stops their Jobs.
// A Job that no record's UID is on may be another repository's, and goes only if it can be of no use to anyone.
func (n *namespace) sweep(ctx context.Context, project unit.ProjectName, search runner.Search, left []runner.Attempt) []runner.Attempt {
	units := map[string]unit.Name{}
	for name, record := range search.Records {
		units[string(record.UID)] = name
	}
	// adopt reports whether an object is this state's, and whether its attempt was unknown so far.
	adopt := func(object kube.Meta) (ours, stray bool) {
		name, ours := units[object.Labels[labelUID]]
		if !ours && object.Labels[labelUID] != "" && search.TornDown(object.Labels[labelJob]) {
			name, ours = unit.Name(object.Labels[labelUnit]), true
		}
		id := receipt.AttemptID(object.Labels[labelAttempt])
		if stray = ours && !slices.ContainsFunc(left, func(known runner.Attempt) bool { return known.ID == id }); stray {
			left = append(left, runner.Attempt{Unit: unit.ID{Environment: search.Environment, Unit: name}, ID: id, Job: n.record(object.Labels[labelJob])})
		}
		return ours, stray
	}
	selector := kube.Selector{Labels: labelsIn(project, search.Environment)}
	jobs, _ := n.jobs().List(ctx, selector)
	for _, job := range jobs.Items {
		if ours, stray := adopt(job.Meta); stray || !ours && n.isAbandoned(ctx, job) {
			_ = n.jobs().Delete(ctx, kube.Meta{Name: job.Name})
		}
	}
	selector.MetadataOnly = true
	secrets, _ := n.client.Secrets(n.name).List(ctx, selector)
	for _, secret := range secrets.Items {
		adopt(secret.Meta)
	}
	return left
}

// isAbandoned reports whether a Job has finished, or has still not started long after its run gave up on it.
// One that runs needs no sweep: with no connection, its keeper ends.
func (n *namespace) isAbandoned(ctx context.Context, job kube.Job) bool {
	if job.Status.Succeeded+job.Status.Failed > 0 {
		return true
	}
	timeout, err := time.ParseDuration(job.Annotations[annotationStartTimeout])
	if err != nil || time.Since(job.CreationTimestamp) < 2*timeout {
		return false
	}
	pods, err := n.podsOf(ctx, job.Meta)
	return err == nil && !slices.ContainsFunc(pods, func(pod kube.Pod) bool { return pod.Status.Phase != kube.PhasePending })
}

func (n *namespace) podsOf(ctx context.Context, job kube.Meta) ([]kube.Pod, error) {
	pods, err := n.client.Pods(n.name).List(ctx, kube.Selector{Labels: job.Labels})
	return pods.Items, err
}

// collect returns what a Job has stored, or nil if its pod has ended without. Until either, it calls waiting once and waits.
func (n *namespace) collect(ctx context.Context, job kube.Meta, waiting func()) (*runner.Result, error) {
	for first := true; ; first = false {
		// The pod comes first: it may store its outcome and end between the two looks.
		pods, err := n.podsOf(ctx, job)
		if err != nil {
			return nil, err
		}
		result, err := n.outcomeOf(job).Load(ctx)
		if err != nil || result != nil || !slices.ContainsFunc(pods, mayBeAtWork) {
			return result, err
		}
		if first {
			waiting()
		}
		if err := kube.Pause(ctx, collectInterval); err != nil {
			return nil, err
		}
	}
}

func mayBeAtWork(pod kube.Pod) bool {
	return pod.Status.Phase != kube.PhasePending && !podState{pod: pod}.ended()
}

// Collect returns what an attempt's Job has stored. Finding nothing counts only in the cluster that it ran in.
func (r *Runner) Collect(ctx context.Context, a runner.Attempt) (*runner.Result, error) {
	n, err := r.namespaceWith(a.Job)
	var result *runner.Result
	if err == nil {
		result, err = n.collect(ctx, selectJob(a.Unit.Environment, a.Job.Name), func() {
			r.host.Observer.Notice(fmt.Sprintf("%s: waiting for the Job %s of an earlier run to end", a.Unit.Unit, a.Job.Name))
		})
	}
	if err == nil && result == nil && !n.isClusterOf(a.Job) {
		err = fmt.Errorf("the kubeconfig leads to another cluster, at %s", n.client.Server())
	}
	if err == nil || ctx.Err() != nil {
		return result, err
	}
	return nil, finding.Errorf(runner.CodeUncollected, "an earlier run of %s left the Job %s in the namespace %s at %s, and its outcome can't be collected: %v",
		a.Unit.Unit, a.Job.Name, a.Job.Namespace, a.Job.Server, err)
}

// namespaceWith tries the context that the Job was started with, which another machine may not have, and then the current one.
func (r *Runner) namespaceWith(job *receipt.Job) (*namespace, error) {
	n, err := r.namespace(place{job.Context, job.Namespace})
	if err == nil && n.isClusterOf(job) {
		return n, nil
	}
	if current, currentErr := r.namespace(place{"", job.Namespace}); currentErr == nil && (err != nil || current.isClusterOf(job)) {
		return current, nil
	}
	return n, err
}

func (n *namespace) isClusterOf(job *receipt.Job) bool {
	if authority := n.client.Authority(); authority != "" && job.Authority != "" {
		return authority == job.Authority
	}
	return n.client.Server() == job.Server
}

// Discard deletes an attempt's Secrets, and its Job if that is still there.
func (r *Runner) Discard(a runner.Attempt) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTime)
	defer cancel()
	n, err := r.namespaceWith(a.Job)
	if err != nil {
		return
	}
	// What stays is found again by a sweep.
	job := selectJob(a.Unit.Environment, a.Job.Name)
	_ = n.outcomeOf(job).Remove(ctx)
	found, _ := n.jobs().List(ctx, kube.Selector{Labels: job.Labels, MetadataOnly: true})
	for _, left := range found.Items {
		_ = n.jobs().Delete(ctx, kube.Meta{Name: left.Name})
	}
}
