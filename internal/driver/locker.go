package driver

import (
	"context"
	"io"
	"io/fs"

	"nyl/internal/digest"
)

// Prober is a Driver whose units need a program that may not be installed.
type Prober interface {
	// Probe returns a finding if the unit's program is nowhere that this process
	// would look for it. It starts no process.
	Probe(fields digest.Value) error
}

// Locker is a Driver whose units pin their dependencies in a committed lock file.
type Locker interface {
	// Lock brings the unit's lock file up to date and changes no other file. It
	// runs outside any worker, and is safe for concurrent use.
	Lock(context.Context, LockRequest) (LockFile, error)
}

// LockRequest asks for one unit's lock file.
type LockRequest struct {
	// Fields may still hold references.
	Fields digest.Value
	// Worktree is the user's own. Project is the project folder from there.
	Worktree string
	Project  string
	// Remote is the unit's code, if that comes from outside the project.
	Remote fs.FS
	// NewFile is where to keep the lock file if the unit needs one and has no place
	// for it yet. It is spelt as in a manifest.
	NewFile string
	// Platforms, such as linux_amd64, are locked beside this machine's.
	Platforms []string
	// Upgrade moves to the newest versions that the constraints allow.
	Upgrade bool
	// Env is NAME=value pairs laid over this process's environment.
	Env []string
	// Log gets the tool's output. It may be nil.
	Log io.Writer
}

// LockFile is the result of a LockRequest.
type LockFile struct {
	// Path starts at the worktree root. It is empty if the unit needs no lock file in the project.
	Path    string
	Changed bool
	// Wiring is set if the file is the request's NewFile, which the unit does not use yet.
	Wiring *ListItem
}

// ListItem is an item to add to a list in a unit's spec.
type ListItem struct {
	// List is the spec's field, and YAML the item on one line.
	List, YAML string
}

// Locator is a Driver whose backends can also be placed by environment variables.
type Locator interface {
	// Locate returns where a unit's state is once its env.values are counted. The
	// result is only compared with other units' and is never recorded. The scope is
	// the one that Inspect gave for these fields. It reads no file.
	Locate(scope Scope, fields digest.Value, env map[string]string) Scope
}

// StateFileSuffix ends the name of a file that holds a native state.
const StateFileSuffix = ".tfstate"

// HandTool is a Driver whose tool a user can run by hand, with nyl exec.
type HandTool interface {
	HandCommands() HandCommands
}

// Viewer is a Driver whose tool can be run by hand in ways that leave a unit's state as it is.
type Viewer interface {
	// CheckReadOnly returns a finding unless it is sure that the arguments are such a way.
	CheckReadOnly(args []string) error
}

// HandCommands is the tool's arguments for the repairs that nyl's hints name.
type HandCommands struct {
	// PushState puts the state file that follows it into the backend.
	PushState []string
	// MoveState copies the state from the recorded backend to the declared one, and MoveNote says when it won't do.
	MoveState []string
	MoveNote  string
	// ShowOutputs prints the outputs, the sensitive ones too.
	ShowOutputs []string
}

// HandCommands returns a kind's, which are empty if it has no such tool.
func (s Set) HandCommands(kind Kind) HandCommands {
	d, _ := s.For(kind)
	if tool, ok := d.(HandTool); ok {
		return tool.HandCommands()
	}
	return HandCommands{}
}
