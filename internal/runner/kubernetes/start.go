package kubernetes

import (
	"cmp"
	"context"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/parallel"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/runner/stream"
)

// These two bound what nyl holds in memory of the source trees that it sends.
const (
	uploadWindow = 512 << 10
	maxUploads   = 32
)

func (s *session) start(ctx context.Context, setup keeper.Setup) error {
	s.host.Observer.UnitProgress(s.unit, driver.Progress{Step: "waiting for a pod"})
	s.pod = s.namespace.pods.add(s.job.Name)
	// An interrupt must not cut this short, or the Job might come to be after its deletion.
	if _, err := s.namespace.jobs().Create(context.WithoutCancel(ctx), s.job); err != nil {
		return s.namespace.fault("create the Job", err)
	}
	if err := s.awaitPod(ctx); err != nil {
		return err
	}
	s.host.Observer.UnitProgress(s.unit, driver.Progress{Step: "sending the source"})
	s.stream = stream.New(stream.Config{Version: keeper.Handshake(s.host.Version), Window: uploadWindow, Patience: s.runner.ReconnectTimeout})
	parallel.Go(s.stayConnected)
	// The pod is kept waiting with pings.
	select {
	case s.namespace.uploads <- struct{}{}:
		defer func() { <-s.namespace.uploads }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var err error
	if s.Remote, err = keeper.Open(ctx, s.stream, setup, s.host.Observer, s.explain); err == nil {
		parallel.Go(s.killOnHardStop)
	}
	return err
}

func (s *session) awaitPod(ctx context.Context) error {
	timeout, look := time.NewTimer(s.runner.StartTimeout), time.NewTicker(eventsInterval)
	defer timeout.Stop()
	defer look.Stop()
	var obstacle kube.Cause
	for late := false; !late; {
		slow := false
		select {
		case <-s.pod.changed:
		case <-look.C:
			slow = true
		case <-timeout.C:
			slow, late = true, true
		case <-ctx.Done():
			return ctx.Err()
		}
		state := s.pod.now()
		now := state.obstacle()
		switch {
		case state.running():
			return nil
		case state.ended():
			return s.endedEarly(state)
		case kube.IsRefusal(state.blind) || late && state.blind != nil:
			return s.namespace.fault("watch the pods", state.blind)
		case state.pod.Name == "" && slow:
			now = s.namespace.whyNoPod(ctx, s.job.Name)
		case state.pod.Name != "" && late && now.Reason == "":
			now = s.namespace.lastWarning(ctx, state.pod.Name)
		}
		// A back-off says less than the failure before it.
		if now.Reason == "" || now.Reason == obstacle.Reason || now.Reason == "ImagePullBackOff" && obstacle.Reason == "ErrImagePull" {
			continue
		}
		obstacle = now
		hint, mayPass := judge(obstacle)
		if !mayPass {
			return finding.Errorf(runner.CodePodStart, "the pod can't start: %s", obstacle).WithHint("%s", hint)
		}
		s.host.Observer.UnitLine(s.unit, "waiting for a pod: "+obstacle.String())
	}
	hint, _ := judge(obstacle)
	return finding.Errorf(runner.CodePodStart, "the pod did not start within %s: %s", s.runner.StartTimeout, cmp.Or(obstacle.String(), "the cluster gives no reason")).
		WithHint("%s", hint)
}

func (s *session) endedEarly(state podState) finding.Finding {
	return finding.Errorf(runner.CodePodStart, "the pod ended before nyl had started in it: %s", state.howEnded()).
		WithHint("the image of Runner %q must have nyl %s on its PATH", s.runner.Name, s.host.Version)
}
