package worker

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

// The worker's files. The inherited locks follow the pipes.
const (
	ordersFile = 3 + iota
	repliesFile
	firstInheritedFile
)

// setup is the first line that a worker reads. Orders follow it.
type setup struct {
	Request      driver.Request `json:"request"`
	Sensitive    []string       `json:"sensitive,omitempty"`
	Checks       []Check        `json:"checks,omitempty"`
	Hooks        driver.Hooks   `json:"hooks,omitzero"`
	RetryErrors  []string       `json:"retryErrors,omitempty"`
	Timeout      time.Duration  `json:"timeout"`
	Grace        time.Duration  `json:"grace"`
	Scratch      scratch        `json:"scratch"`
	Attempt      attempt        `json:"attempt,omitempty"`
	PrivateFiles []string       `json:"privateFiles,omitempty"`
	Inherited    int            `json:"inherited,omitempty"`
}

type verb string

const (
	// Each of these gets one answer.
	verbPlan    verb = "plan"
	verbApply   verb = "apply"
	verbPrepare verb = "prepare"
	verbReady   verb = "ready"
	verbGiveUp  verb = "give up"
	verbRead    verb = "read"
	// These two act at once on whatever is running.
	verbInterrupt verb = "interrupt"
	verbHalt      verb = "halt"
	// This one names a command that the parent runs in the foreground.
	verbAdopt verb = "adopt"
)

// order is a line from the parent. The end of the pipe is the order to finish.
type order struct {
	Verb       verb              `json:"verb"`
	Invocation driver.Invocation `json:"invocation,omitzero"`
	Outputs    []string          `json:"outputs,omitempty"`
	Foreground foregroundCommand `json:"foreground,omitzero"`
}

// reply is a line from the worker.
type reply struct {
	Log      []string         `json:"log,omitempty"`
	Progress *driver.Progress `json:"progress,omitempty"`
	Answer   *answer          `json:"answer,omitempty"`
}

// answer has a Result after any failure, and always after an apply.
type answer struct {
	Plan      *driver.Plan          `json:"plan,omitempty"`
	Checks    []CheckResult         `json:"checks,omitempty"`
	Command   *driver.Command       `json:"command,omitempty"`
	Sensitive []string              `json:"sensitive,omitempty"`
	Stored    *driver.StoredOutputs `json:"stored,omitempty"`
	HooksRan  bool                  `json:"hooksRan,omitempty"`
	Result    *Result               `json:"result,omitempty"`
	// Fields is each finding's Field, which a finding's own JSON leaves out.
	Fields []string `json:"fields,omitempty"`
}

// answers reports whether a holds what the verb asks for, or why not.
func (a *answer) answers(v verb) bool {
	if a.Result != nil {
		return v == verbApply || a.Result.Failure != nil
	}
	return v == verbPlan && a.Plan != nil || v == verbPrepare && a.Command != nil || v == verbRead && a.Stored != nil ||
		(v == verbReady || v == verbGiveUp) && a.HooksRan
}

func (a *answer) findings() []finding.List {
	var lists []finding.List
	if a.Plan != nil {
		lists = append(lists, a.Plan.Warnings)
	}
	if a.Result != nil {
		lists = append(lists, a.Result.Outcome.Warnings)
		if a.Result.Failure != nil {
			lists = append(lists, a.Result.Failure.Findings)
		}
	}
	return lists
}

func (a *answer) packFields()   { a.Fields = finding.FieldsOf(a.findings()...) }
func (a *answer) unpackFields() { finding.RestoreFields(a.Fields, a.findings()...) }

// readReplies passes on each reply until the pipe ends, and reports whether it ended cleanly.
func readReplies(pipe io.Reader, handle func(reply)) bool {
	decoder := json.NewDecoder(pipe)
	for {
		var next reply
		if err := decoder.Decode(&next); err != nil {
			return errors.Is(err, io.EOF)
		}
		if next.Answer != nil {
			next.Answer.unpackFields()
		}
		handle(next)
	}
}
