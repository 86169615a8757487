// Package worker runs each execution in a process of its own, and holds both
// ends of the pipes to it.
//
// A worker has exactly its unit's admitted environment, and masks all that it
// says. It outlives a killed parent: it interrupts the tool once, lets it save
// and unlock, leaves its result where Collect finds it, and cleans up. Nothing
// that it started is left running.
package worker

import (
	"os"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

// Argument is the first argument of a worker. A program that gets it must call Serve.
const Argument = "__worker"

const (
	defaultTimeout = 60 * time.Minute
	defaultGrace   = 2 * time.Minute
	// rescueTime is how long a driver has to rescue a state once its tool is killed.
	rescueTime = 3 * time.Second
)

// Job is one execution.
type Job struct {
	// Request has its Folders.Private and Folders.RescueFile filled by Start.
	Request  driver.Request
	Admitted secret.Admitted
	Checks   []Check
	Hooks    driver.Hooks
	// RetryErrors is the patterns of the errors after which another attempt will follow.
	RetryErrors []string
	// Timeout bounds planning and applying together, less the wait between
	// them. Zero means an hour.
	Timeout time.Duration
	// Grace is how long a tool that timed out has to stop. Zero means two minutes.
	Grace time.Duration
	// Folder is a new, durable folder for this attempt. A preview needs none.
	// After Intend, Apply or a rescue, the caller removes it once it has recorded the result.
	Folder string
	// PrivateFiles is the absolute paths of secret files in the checkout. The
	// worker removes them when it ends, since the caller may not live to.
	PrivateFiles []string
	// Inherit is locks that last as long as the worker. Its tools don't get them.
	Inherit []*os.File
	// Log and Progress are called one at a time, and never after Close.
	Log      func(line string)
	Progress func(driver.Progress)
}

// Result is how an execution ended.
type Result struct {
	Outcome driver.Outcome `json:"outcome"`
	// Failure is nil only after success.
	Failure *driver.Failure `json:"failure,omitempty"`
	// Interrupted says that the failure follows an interrupt or the parent's death.
	Interrupted bool `json:"interrupted,omitempty"`
	// NotStarted says that a plan was made, and that applying it never began.
	NotStarted bool `json:"notStarted,omitempty"`
	// Rescued is the path of a native state that its backend refused, or "".
	Rescued  string    `json:"rescued,omitempty"`
	Finished time.Time `json:"finished"`
}

func failed(f finding.Finding) *Result {
	return &Result{Failure: &driver.Failure{Findings: finding.List{f}}, Finished: time.Now().UTC()}
}
