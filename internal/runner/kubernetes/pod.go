package kubernetes

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"nyl/internal/kube"
	"nyl/internal/unit"
)

func (s podState) worker() kube.ContainerState {
	for _, container := range s.pod.Status.ContainerStatuses {
		if container.Name == unit.WorkerContainer {
			return container.State
		}
	}
	return kube.ContainerState{}
}

func (s podState) running() bool { return s.worker().Running != nil && !s.ended() }

// ended reports whether nothing more can come from the pod. On a lost node, a deleted pod stays past its time.
func (s podState) ended() bool {
	const clockSkew = time.Minute
	phase, due := s.pod.Status.Phase, s.pod.DeletionTimestamp
	return s.deleted || phase == kube.PhaseSucceeded || phase == kube.PhaseFailed || s.worker().Terminated != nil || !due.IsZero() && time.Since(due) > clockSkew
}

// howEnded returns the cluster's account of a pod that has ended.
func (s podState) howEnded() string {
	var causes []string
	for _, condition := range s.pod.Status.Conditions {
		if condition.Type == "DisruptionTarget" && condition.Status == "True" {
			causes = append(causes, condition.String())
		}
	}
	causes = append(causes, s.pod.Status.String())
	for _, container := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
			causes = append(causes, fmt.Sprintf("the container %s ended with status %d, %s", container.Name, end.ExitCode, strings.TrimSpace(end.String())))
		}
	}
	if s.deleted || !s.pod.DeletionTimestamp.IsZero() {
		causes = append(causes, "it was deleted")
	}
	if causes = slices.DeleteFunc(causes, func(cause string) bool { return cause == "" }); len(causes) == 0 {
		return "the cluster gives no reason"
	}
	return strings.Join(causes, "; ")
}

// obstacle returns what keeps a pod from starting, if its status says.
func (s podState) obstacle() kube.Cause {
	for _, condition := range s.pod.Status.Conditions {
		if condition.Type == "PodScheduled" && condition.Status == "False" {
			return condition.Cause
		}
	}
	for _, container := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
			return *waiting
		}
	}
	return kube.Cause{}
}

// judge returns the hint for an obstacle, and whether waiting may help: a cluster grows, a quota frees up, and a registry comes back.
func judge(obstacle kube.Cause) (hint string, mayPass bool) {
	switch reason := obstacle.Reason; {
	case reason == "Unschedulable":
		return "give the cluster a node that fits, or change the resources, nodeSelector or tolerations in the Runner's podTemplate", true
	case strings.Contains(reason, "Image"):
		return "correct the image in the Runner's podTemplate, or its imagePullSecrets", reason != "InvalidImageName" && reason != "ErrImageNeverPull"
	case strings.Contains(obstacle.Message, "exceeded quota"):
		return "raise the namespace's ResourceQuota, or lower --concurrency", true
	case reason == "FailedCreate":
		return "correct the Runner's podTemplate, or what the cluster names", !strings.Contains(obstacle.Message, "is forbidden")
	default:
		return "correct the Runner's podTemplate, or raise its startTimeout", true
	}
}
