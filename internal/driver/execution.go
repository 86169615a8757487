package driver

import (
	"context"
	"io"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

// Opener starts executions. It is called in the worker, whose process
// environment is exactly what the unit admits.
type Opener interface {
	Open(context.Context, Request, Host) (Execution, error)
}

// Execution is one run of one unit. When a call's context ends, the tool is
// interrupted once and awaited, so that it can save and unlock; the worker
// sees to anything harder.
type Execution interface {
	// Plan works out Request.Operation and changes nothing.
	Plan(context.Context) (Plan, error)
	// Apply carries out that very plan. With an error, the Outcome still holds
	// what is known of the native state.
	Apply(context.Context) (Outcome, error)
	// Close rescues what must not be lost and ends the execution.
	Close() error
}

// Preparer is an Execution whose tool a user may run by hand.
type Preparer interface {
	// Prepare initialises as for a run. The command stays valid until Close.
	Prepare(context.Context, Invocation) (Command, error)
}

// OutputReader is an Execution whose kind stores its outputs, the sensitive ones too.
type OutputReader interface {
	// ReadOutputs reads some of them from the native state. It writes nothing.
	ReadOutputs(ctx context.Context, names []string) (StoredOutputs, error)
}

// StoredOutputs is outputs in clear, and the state that they come from. One that the state lacks is left out.
type StoredOutputs struct {
	Values map[string]digest.Value `json:"values"`
	State  NativeState             `json:"state"`
}

// Operation is what an execution is for.
type Operation string

// The operations.
const (
	OperationApply   Operation = "apply"
	OperationDestroy Operation = "destroy"
	// OperationVerify looks for drift. It is never applied.
	OperationVerify Operation = "verify"
)

// Request is all that an execution gets.
type Request struct {
	Kind        Kind       `json:"kind"`
	Unit        string     `json:"unit"`
	Environment string     `json:"environment"`
	Key         digest.Key `json:"key"`
	Operation   Operation  `json:"operation"`
	// Preview says that the plan will not be applied, so no native lock is taken.
	Preview bool `json:"preview,omitempty"`
	// Observe says that only an inert plan will be applied, so the execution may
	// write nothing at all, and takes no native lock.
	Observe bool `json:"observe,omitempty"`
	// Adopt asks whether a state that others wrote fits the unit. It comes with Observe. If
	// there is no state, the Plan has only its State, and a warning that says where to look.
	Adopt bool `json:"adopt,omitempty"`
	// Fields has its references and the state folder filled in.
	Fields  digest.Value `json:"fields"`
	Outputs Outputs      `json:"outputs,omitempty"`
	// Secrets holds the values of Description.Secrets.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Withheld names the variables of nyl's own environment that the unit does not admit.
	Withheld []string `json:"withheld,omitempty"`
	// Last is what the last receipt holds, for verify and teardown.
	Last Published `json:"last,omitzero"`

	Replace      []string `json:"replace,omitempty"`
	RewriteState bool     `json:"rewriteState,omitempty"`
	// KeepNativePlan asks for Plan.NativeFile.
	KeepNativePlan bool `json:"keepNativePlan,omitempty"`

	// RelayProviders lets a driver run large providers itself, to save the tool's time.
	RelayProviders bool `json:"relayProviders,omitempty"`
	// DebugLog, if it names a file, asks for the tool's own log.
	DebugLog DebugLog `json:"debugLog,omitzero"`
	// RunSecret is random, and the same for all executions of one run on one machine.
	// It is never stored, so with it they can prove to each other what they have verified.
	RunSecret string `json:"runSecret,omitempty"`

	Folders Folders `json:"folders"`
}

// DebugLog is a private file to which a tool adds its own log, which holds secrets in clear.
type DebugLog struct {
	File string `json:"file"`
	// Level is in the tool's own words. It is empty for the default.
	Level string `json:"level,omitempty"`
}

// Folders is where an execution works.
type Folders struct {
	// Worktree is a disposable checkout of the project's whole tree, with the
	// unit's externalFiles in place. Project is the project folder from there.
	Worktree string `json:"worktree"`
	Project  string `json:"project"`
	// Source is the checkout that holds the unit's code: Worktree, or the remote's.
	Source string `json:"source"`
	// Private is an empty folder for the user alone. The worker makes and removes it.
	Private string `json:"private"`
	// Cache is durable, and shared by all units, runs and processes.
	Cache string `json:"cache"`
	// RescueFile is where to put a native state that its backend refused.
	RescueFile string `json:"rescueFile"`
}

// Host is what the worker lends to an execution.
type Host struct {
	// Log is the unit's transcript. It is masked line by line.
	Log io.Writer
	// Masker must learn each sensitive value before text that may hold it is logged.
	Masker *secret.Masker
	// Report tells the live view how far the execution is.
	Report func(Progress)
}

// Progress is an execution's current step, such as "init" or "apply", and how
// many of its resources are done.
type Progress struct {
	Step  string `json:"step"`
	Done  int    `json:"done,omitempty"`
	Total int    `json:"total,omitempty"`
}

// Published is what a unit gives to others.
type Published struct {
	Outputs   map[string]digest.Value `json:"outputs,omitempty"`
	Artifacts map[string]digest.Value `json:"artifacts,omitempty"`
}

// Outcome is the result of an apply.
type Outcome struct {
	Published
	ToolVersion string `json:"toolVersion,omitempty"`
	// State is nil for a kind without one, or when it could not be read.
	State    *NativeState `json:"state,omitempty"`
	Warnings finding.List `json:"warnings,omitempty"`
	// Created is the addresses of the objects that a failed apply did create.
	Created []string `json:"created,omitempty"`
}

// NativeState is what is known of a tool's own state. With no Lineage, the
// backend has no state object.
type NativeState struct {
	Lineage   string `json:"lineage,omitempty"`
	Serial    uint64 `json:"serial"`
	Resources int    `json:"resources"`
	Outputs   int    `json:"outputs,omitempty"`
	Bytes     int    `json:"bytes"`
}

// Exists reports whether the backend has a state object.
func (s NativeState) Exists() bool { return s.Lineage != "" }

// Empty reports whether the state holds nothing.
func (s NativeState) Empty() bool { return s.Resources == 0 && s.Outputs == 0 }

// CodeNoState warns that adopt found no resources where a unit's state should be.
const CodeNoState finding.Code = "NYL-ADOPT-NO-STATE"

// CodeInterrupted marks an execution that was stopped by a signal, or by the
// death of the nyl that ran it. Run nyl again.
const CodeInterrupted finding.Code = "NYL-INTERRUPTED"

// CodeCreateUnconfirmed, among a failure's findings, names the resources whose
// create began and never ended. They may exist although no state knows them.
const CodeCreateUnconfirmed finding.Code = "NYL-CREATE-UNCONFIRMED"

// Failure is an error of an execution that says how to go on. Any other error
// is an ordinary failure, which the next run tries again.
type Failure struct {
	Findings finding.List `json:"findings"`
	// NonRetryable says that a person must look before the unit runs again.
	NonRetryable bool `json:"nonRetryable,omitempty"`
	// Uncertain says that the tool died and may not have saved what it did.
	Uncertain bool `json:"uncertain,omitempty"`
	// Transient is the pattern of the unit's retry by which another attempt may follow. The worker sets it.
	Transient string `json:"transient,omitempty"`
}

func (f *Failure) Error() string { return f.Findings.Error() }

// Unwrap lets finding.From see the findings.
func (f *Failure) Unwrap() error { return f.Findings }

// Invocation is a user's own call of a unit's tool.
type Invocation struct {
	Args []string `json:"args"`
	// Dir is where the user stands: the paths of their own files start there.
	Dir string `json:"dir"`
	// RecordedFields and RecordedScope say where the state is now, for a call that moves it.
	RecordedFields digest.Value `json:"recordedFields,omitzero"`
	RecordedScope  Scope        `json:"recordedScope,omitzero"`
}

// Command is a prepared call, which the parent process runs in the foreground.
type Command struct {
	Path string   `json:"path"`
	Args []string `json:"args"`
	Dir  string   `json:"dir"`
	Env  []string `json:"env"`
}
