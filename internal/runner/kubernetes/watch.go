package kubernetes

import (
	"context"
	"sync"
	"time"

	"nyl/internal/kube"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
)

// podWatch follows all of a run's pods in a namespace with one watch.
type podWatch struct {
	start func()

	mu      sync.Mutex
	watched map[string]*watchedPod
}

// watchedPod is the pod of one Job.
type watchedPod struct {
	// changed gets a value after each change.
	changed chan struct{}

	mu    sync.Mutex
	state podState
}

// podState is the last that was seen of a pod.
type podState struct {
	// pod has no name while there is none.
	pod     kube.Pod
	deleted bool
	// blind is why the watch does not work at present.
	blind error
}

func newPodWatch(open context.Context, pods kube.Resource[kube.Pod], run receipt.UID) *podWatch {
	w := &podWatch{watched: map[string]*watchedPod{}}
	w.start = sync.OnceFunc(func() {
		parallel.Go(func() { w.run(open, pods, kube.Selector{Labels: map[string]string{labelRun: string(run)}}) })
	})
	return w
}

// add must come before the Job is created.
func (w *podWatch) add(job string) *watchedPod {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watched[job] = &watchedPod{changed: make(chan struct{}, 1)}
	w.start()
	return w.watched[job]
}

func (w *podWatch) remove(job string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.watched, job)
}

func (w *podWatch) run(open context.Context, pods kube.Resource[kube.Pod], ours kube.Selector) {
	for again := true; again; again = kube.Pause(open, time.Second) == nil {
		all, err := pods.List(open, ours)
		if err == nil {
			w.reset(all.Items)
			err = pods.Watch(open, ours, all.Metadata.ResourceVersion, w.note)
		}
		w.each(func(_ string, state *podState) { state.blind = err })
	}
}

func (w *podWatch) reset(pods []kube.Pod) {
	byJob := map[string]kube.Pod{}
	for _, pod := range pods {
		byJob[pod.Labels[labelJob]] = pod
	}
	w.each(func(job string, state *podState) {
		if pod, ok := byJob[job]; ok {
			state.see(kube.Change[kube.Pod]{Object: pod})
		} else {
			state.deleted = state.pod.Name != ""
		}
		state.blind = nil
	})
}

func (w *podWatch) each(change func(job string, state *podState)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for job, p := range w.watched {
		p.update(func(state *podState) { change(job, state) })
	}
}

func (w *podWatch) note(change kube.Change[kube.Pod]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p, ok := w.watched[change.Object.Labels[labelJob]]; ok {
		p.update(func(state *podState) { state.see(change) })
	}
}

// see keeps to the first pod. A cluster may start a second for a Job, whose keeper is never given any work.
func (s *podState) see(change kube.Change[kube.Pod]) {
	if s.pod.Name == "" || s.pod.Name == change.Object.Name {
		s.pod, s.deleted = change.Object, change.Deleted
	}
}

func (p *watchedPod) update(change func(*podState)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.state)
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *watchedPod) now() podState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}
