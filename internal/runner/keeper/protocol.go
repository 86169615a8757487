// Package keeper holds both ends of the conversation with a pod.
//
// The keeper is nyl in the pod. It runs one execution as the local runner does,
// and outlives its connection: without one, it lets the tool go on for a while, and
// then interrupts it once. Before it says that an attempt has ended, it has stored
// the outcome in the cluster. It writes nothing of the execution to the pod's log.
package keeper

import (
	"bufio"
	"encoding/json"
	"io"
	"sync"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// protocol rises with each change to the messages. It tells apart builds that have no version.
const protocol = "1"

// Handshake returns what both ends of a stream must agree on.
func Handshake(version string) string { return "nyl " + version + " (protocol " + protocol + ")" }

// Setup is all that a keeper is told. The packs of its Trees follow it on the stream.
type Setup struct {
	Spec    runner.Spec
	Project unit.ProjectName
	RunDir  string
	Trees   []Tree
	// Job is what the outcome is stored under, and RescueRecipients what a rescued state is sealed to there.
	Job              kube.Meta
	RescueRecipients []string
	// Grace is the time from the cluster's SIGTERM to its SIGKILL.
	Grace time.Duration
}

// Tree is a source tree in the form of source.WritePack.
type Tree struct {
	Size int64
	Pack io.ReaderAt `json:"-"`
}

type verb string

const (
	// Each of these gets one answer.
	verbStart  verb = "start"
	verbPlan   verb = "plan"
	verbRead   verb = "read"
	verbReady  verb = "ready"
	verbGiveUp verb = "give up"
	verbIntend verb = "intend"
	// These two get the ending.
	verbApply verb = "apply"
	verbClose verb = "close"
	// These two act at once on whatever is running.
	verbInterrupt verb = "interrupt"
	verbKill      verb = "kill"
)

// order is a line from nyl.
type order struct {
	Verb  verb
	Setup *Setup `json:",omitempty"`
	// Secrets stands in for Setup.Spec.Secrets, which need not be UTF-8.
	Secrets map[string][]byte `json:",omitempty"`
	Outputs []string          `json:",omitempty"`
}

// reply is a line from the keeper.
type reply struct {
	Log      *string          `json:",omitempty"`
	Notice   string           `json:",omitempty"`
	Progress *driver.Progress `json:",omitempty"`
	Answer   *answer          `json:",omitempty"`
	Ending   *Ending          `json:",omitempty"`
	Fields   []string         `json:",omitempty"`
}

type answer struct {
	Plan    driver.Plan
	Checks  []runner.CheckResult
	Stored  driver.StoredOutputs
	Failure *driver.Failure
}

// Ending is a keeper's last word. It may come unasked, when the cluster stops the pod.
type Ending struct {
	// Result says NotStarted unless there was an apply.
	runner.Result
	Warnings finding.List
}

func (r *reply) findings() (lists []finding.List) {
	var failure *driver.Failure
	switch {
	case r.Answer != nil:
		lists, failure = append(lists, r.Answer.Plan.Warnings), r.Answer.Failure
	case r.Ending != nil:
		lists, failure = append(lists, r.Ending.End.Outcome.Warnings), r.Ending.End.Failure
	}
	if failure != nil {
		lists = append(lists, failure.Findings)
	}
	return lists
}

// sender writes whole lines, from any goroutine.
type sender[T order | reply] struct {
	mu sync.Mutex
	to io.Writer
}

func (s *sender[T]) send(message T) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return json.NewEncoder(s.to).Encode(message)
}

func receive[T order | reply](from *bufio.Reader) (message T, err error) {
	line, err := from.ReadBytes('\n')
	if err != nil {
		return message, err
	}
	return message, json.Unmarshal(line, &message)
}

func failureOf(findings ...finding.Finding) *driver.Failure {
	return &driver.Failure{Findings: findings}
}
