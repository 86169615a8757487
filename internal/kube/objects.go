package kube

import (
	"encoding/json"
	"time"
)

// The label that marks every object of nyl's, and its value.
const (
	LabelManagedBy = "app.kubernetes.io/managed-by"
	Manager        = "nyl"
)

// Meta is an object's metadata.
type Meta struct {
	Name              string            `json:"name,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	CreationTimestamp time.Time         `json:"creationTimestamp,omitzero"`
	// DeletionTimestamp is when the grace period of a deleted object ends.
	DeletionTimestamp time.Time `json:"deletionTimestamp,omitzero"`
	// These two are kept as they are, so that an update does not drop them.
	Finalizers      []string        `json:"finalizers,omitempty"`
	OwnerReferences json.RawMessage `json:"ownerReferences,omitempty"`
}

// Secret is a v1 Secret.
type Secret struct {
	Meta      `json:"metadata"`
	Type      string            `json:"type,omitempty"`
	Immutable bool              `json:"immutable,omitempty"`
	Data      map[string][]byte `json:"data,omitempty"`
}

// Job is a batch/v1 Job.
type Job struct {
	Meta   `json:"metadata"`
	Spec   JobSpec   `json:"spec"`
	Status JobStatus `json:"status,omitzero"`
}

// JobSpec says what a Job runs.
type JobSpec struct {
	BackoffLimit            int             `json:"backoffLimit"`
	ActiveDeadlineSeconds   int             `json:"activeDeadlineSeconds,omitempty"`
	TTLSecondsAfterFinished int             `json:"ttlSecondsAfterFinished,omitempty"`
	Template                json.RawMessage `json:"template"`
}

// JobStatus counts a Job's pods. It does not say how the work in them went.
type JobStatus struct {
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
}

// Pod is what nyl reads of a v1 Pod.
type Pod struct {
	Meta   `json:"metadata"`
	Status PodStatus `json:"status"`
}

// Phase is where a pod is in its life.
type Phase string

// The phases of a pod.
const (
	PhasePending   Phase = "Pending"
	PhaseRunning   Phase = "Running"
	PhaseSucceeded Phase = "Succeeded"
	PhaseFailed    Phase = "Failed"
)

// PodStatus is what the cluster says of a pod.
type PodStatus struct {
	Phase Phase `json:"phase"`
	Cause
	Conditions            []Condition       `json:"conditions,omitempty"`
	InitContainerStatuses []ContainerStatus `json:"initContainerStatuses,omitempty"`
	ContainerStatuses     []ContainerStatus `json:"containerStatuses,omitempty"`
}

// Cause is the cluster's reason for something, as a word and as a sentence.
type Cause struct {
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

func (c Cause) String() string {
	if c.Reason == "" || c.Message == "" {
		return c.Reason + c.Message
	}
	return c.Reason + ": " + c.Message
}

// Condition is one of a pod's conditions, such as PodScheduled.
type Condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Cause
}

// ContainerStatus is the state of one container.
type ContainerStatus struct {
	Name  string         `json:"name"`
	State ContainerState `json:"state"`
}

// ContainerState has at most one of its fields set.
type ContainerState struct {
	Waiting    *Cause       `json:"waiting,omitempty"`
	Running    *struct{}    `json:"running,omitempty"`
	Terminated *Termination `json:"terminated,omitempty"`
}

// Termination is how a container ended.
type Termination struct {
	ExitCode int `json:"exitCode"`
	Cause
}

// Event is a v1 Event.
type Event struct {
	Meta           `json:"metadata"`
	InvolvedObject struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"involvedObject"`
	Cause
}
