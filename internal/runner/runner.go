// Package runner is the contract between the engine and whatever runs its
// executions. A runner keeps an attempt's result until it is told that the
// result is recorded, so that whatever becomes of nyl, the next writer finds it.
package runner

import (
	"context"
	"os"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/secret"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// Runner runs executions somewhere, and keeps what they leave until it is recorded.
type Runner interface {
	// Check says, without starting anything, why a unit could not run there.
	Check(driver.Driver, unit.Spec, *unit.Runner) finding.List
	// Start starts an execution. When ctx ends, its tool is interrupted once and
	// gracefully. The caller must close the session.
	Start(context.Context, Spec) (Session, error)
	// Left returns an environment's attempts that have not been discarded.
	Left(context.Context, Search) ([]Attempt, error)
	// Collect returns what an attempt left, or nil. It waits for one that still runs.
	Collect(context.Context, Attempt) (*Result, error)
	// Discard removes what an attempt left. If that fails, Left finds it again.
	Discard(Attempt)
	// Close frees what the executions shared, once their sessions are closed.
	Close()
}

// Search says where to look for what lost runs left.
type Search struct {
	Environment unit.EnvironmentName
	Records     map[unit.Name]*receipt.Record
	// Runners are swept for what no record names. Only the environment's one writer may give any.
	Runners []*unit.Runner
	// TornDown reports whether a Job's teardown is in the history. It took the record that named the Job with it.
	TornDown func(job string) bool
}

// Attempt names one execution of one unit.
type Attempt struct {
	Unit unit.ID
	ID   receipt.AttemptID
	// Job is nil on this machine, and before the start.
	Job *receipt.Job
}

// Spec is all that an execution is given. It holds no path or descriptor of this machine.
type Spec struct {
	Attempt Attempt
	// Runner is nil for this machine.
	Runner *unit.Runner
	// UID is that of the unit's record.
	UID receipt.UID
	// Lost is the unit's open attempt, if it has one.
	Lost receipt.AttemptID
	// Request has neither its Fields, which come from Sent, nor its Folders.
	Request driver.Request
	Sent    receipt.Sent
	// External is the unit's private files, by their paths in the checkout.
	External map[string]source.External
	// Passthrough names the runner's variables that the unit admits, and Secrets holds the values of its env.secrets and credentials.
	Passthrough []string
	Secrets     map[string]string
	// Sensitive holds the values of the sensitive references, which Sent.Bound only stands in for.
	Sensitive unit.Bindings
	Timeout   time.Duration
	// RetryErrors is the patterns of the errors after which another attempt will follow.
	RetryErrors []string
	// Aside says that no run of the unit may have to wait for this execution.
	Aside  bool
	Checks []Check
	// ChecksSource is the tree of the checks that do not run in the unit's own.
	ChecksSource receipt.Source
}

// Check is a program that judges a plan.
type Check struct {
	Name    string
	Command []string
	// Apart says that it runs in Spec.ChecksSource.
	Apart bool
}

// CheckResult is a check's verdict, with the start of its masked output.
type CheckResult struct {
	Name   string
	Passed bool
	Output string
}

// Session is an execution that has started. Call ReadOutputs, or Plan and perhaps Ready, Intend and Apply; then Close.
type Session interface {
	// Job returns what the execution runs as, or nil on this machine.
	Job() *receipt.Job
	Plan() (driver.Plan, []CheckResult, *driver.Failure)
	// ReadOutputs returns outputs from the unit's native state, in clear.
	ReadOutputs(names []string) (driver.StoredOutputs, *driver.Failure)
	// Ready runs the hooks that come before an apply.
	Ready() *driver.Failure
	// GiveUp runs the hooks that come after a failure, when a retry's plan is not to be applied.
	GiveUp() *driver.Failure
	// Intend says that the attempt is about to be recorded. From then on the
	// runner keeps its result, also one that says that nothing was started.
	Intend()
	// Apply carries out the plan. A rescued state comes with Close.
	Apply() Result
	Close() (Remains, error)
}

// Foreground is a Session in which the user can run the tool by hand.
type Foreground interface {
	// Prepare returns a command that stays valid until Close, and the values to mask in what is recorded of it.
	Prepare(driver.Invocation) (driver.Command, []string, *driver.Failure)
	// Run runs that command on the user's streams, and returns its status as a shell would give it.
	Run(context.Context, driver.Command, Streams, *secret.Masker) (int, error)
}

// Streams is the user's own standard streams.
type Streams struct{ In, Out, Err *os.File }

// Result is how an apply ended.
type Result struct {
	End lifecycle.End
	// Rescued is a native state that its backend refused, or nil. One from a cluster's Secrets may be sealed.
	Rescued []byte
}

// Remains is what is left when a session has ended.
type Remains struct {
	Rescued  []byte
	Warnings finding.List
}

// Observer is told what executions say. Its methods are called from many goroutines.
type Observer interface {
	UnitProgress(unit.ID, driver.Progress)
	// UnitLine is a masked line of the unit's transcript.
	UnitLine(id unit.ID, line string)
	// Notice is a line from nyl itself, such as what it waits for.
	Notice(text string)
}
