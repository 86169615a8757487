// Package driver is the contract between the engine and a kind of unit, and the
// plain data that crosses it. The engine never names a kind: all that it knows
// of one is said here.
package driver

import (
	"io/fs"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// Kind names a kind of unit, as in a manifest.
type Kind string

// Driver implements one kind.
type Driver interface {
	Info() Info
	// Describe runs for every unit in every command, so it must be cheap: it
	// parses no module. References in fields are still unresolved.
	Describe(fields digest.Value, project Files) (Description, finding.List)
	// Inspect makes every check that needs no tool. It runs for validate, and for
	// units that will run. References are still unresolved.
	Inspect(InspectRequest) (Scope, finding.List)
	Opener
}

// Set is the drivers that a binary was built with.
type Set []Driver

// For returns the driver of a kind.
func (s Set) For(kind Kind) (Driver, bool) {
	for _, d := range s {
		if d.Info().Kind == kind {
			return d, true
		}
	}
	return nil, false
}

// Infos returns each driver's Info.
func (s Set) Infos() []Info {
	infos := make([]Info, len(s))
	for i, d := range s {
		infos[i] = d.Info()
	}
	return infos
}

// Info is what holds for every unit of a kind.
type Info struct {
	Kind Kind
	// Schema is a JSON Schema (2020-12) object of the kind's own spec fields, with
	// "properties", "required" and perhaps "$defs". The common fields are added to it.
	Schema []byte
	// Behaviour enters every key. Raising it makes all units of the kind due.
	Behaviour int
	// ReferenceField is the spec field in which fromUnit may stand.
	ReferenceField string
	// Artifacts names what the kind publishes beside outputs.
	Artifacts []string
	// Plans says that the kind can list its changes before it makes them.
	Plans bool
	// StoresOutputs says that the kind's own state holds its outputs, so that its executions are OutputReaders.
	StoresOutputs bool
	// TakesSecrets says that a sensitive output may stand in the ReferenceField.
	TakesSecrets bool
	// TakesContext says that the field "context" may name ProviderConfigs. The
	// driver finds a Context there in place of the names.
	TakesContext bool
	// StaysLocal says that the kind needs the machine that nyl runs on, so that no Runner gets it.
	StaysLocal bool
}

// Description is what the engine needs to know of one unit.
type Description struct {
	// KeyFields is the fields that enter the key: defaults and governing fields
	// are left out, and paths are in one spelling. The ReferenceField is kept as it came.
	KeyFields digest.Value
	Inputs    Inputs
	// Secrets names keys to fetch beside env.secrets; see Request.Secrets.
	Secrets []string
	// Origin says where the unit's code comes from. A new unit with the kind and
	// origin of a leaving one may be a rename. Empty: the kind owns no state.
	Origin string
	// Repeatable says that a failed or lost run may simply be made again.
	Repeatable bool
	// Verifies says that the unit can be checked for drift.
	Verifies bool
	// Remains is set when the unit has no teardown, and says what stays behind.
	Remains string
	// NeedsFormat2 says that the fields hold something that a nyl which knows only
	// the first state format would run wrongly, or not at all.
	NeedsFormat2 bool
}

// Inputs is the files that enter a unit's key. Paths and globs are clean and
// start at their tree's root, as Files.Resolve and Files.ResolveGlob give them.
type Inputs struct {
	// Remote is set when Globs apply to code from outside the project.
	Remote *Remote
	Globs  []Input
	// Ignore, if set, drops files that Globs matched.
	Ignore func(path string) bool
	// Files are the project's, in order. Each must exist, in the tree or among the
	// unit's externalFiles.
	Files []Input
}

// Input is one path or glob, and the spec field that gave it. A glob with no
// field is the driver's own, and may match nothing.
type Input struct {
	Path  string
	Field digest.Pointer
}

// Remote is code from outside the project: a pinned commit of another repository, or else a Package.
type Remote struct {
	Repository string
	Revision   string
	Commit     string
	Package    Package
}

// InspectRequest is a unit to inspect, with the files that it can see.
type InspectRequest struct {
	Fields  digest.Value
	Outputs Outputs
	Project Files
	// Source is the tree that Inputs.Globs apply to: Project.FS, or the remote's.
	Source fs.FS
	// Covered reports whether a file of Source is among the unit's inputs.
	Covered func(path string) bool
	// Ignored reports whether Git ignores a path of Source.
	Ignored func(path string) bool
	// Uncommitted reports whether a file of Source is in no commit yet. Unless it
	// is covered, a checkout may lack it. It may be nil if all are committed.
	Uncommitted func(path string) bool
	// Submodules is the folders of Source that a checkout holds empty.
	Submodules []string
	// Disk is the user's worktree with its ignored files; nil when Source is a remote's.
	Disk fs.FS
	// External is the content of the unit's external files, by their paths; nil when Source is a remote's.
	External map[string][]byte
	// HasCredentials says that a command gives each run further variables, whose names are not known.
	HasCredentials bool
	// NoteGap, if set, is told of what the unit leaves open. A run needs no such warning, since its tool will ask.
	NoteGap func(...finding.Finding)
	// Builds says that hooks run before each plan, so a checkout may come to hold files that no tree has.
	Builds bool
	// Environment is the variable names that the unit admits, globs included.
	Environment []string
	// SecretReferences is the places in Fields that get another unit's sensitive output.
	SecretReferences []digest.Pointer
}

// Scope is the address of a unit's native state. Two units may not share one.
// The zero Scope owns nothing.
type Scope struct {
	Type string `json:"type"`
	// Address is readable and canonical: equal places have equal text.
	Address string `json:"address"`
}

// IsZero reports whether the scope owns nothing.
func (s Scope) IsZero() bool { return s == Scope{} }

// File returns the path of a state that is a file on the machine that runs the tool.
func (s Scope) File() (path string, ok bool) { return s.Address, s.Type == "local" }

func (s Scope) String() string { return s.Type + " " + s.Address }

// StateDirPlaceholder stays in fields, keys and scopes, so that moving a clone
// changes none of them. It is filled only in a Request.
const StateDirPlaceholder = "{{ project.stateDir }}"

// Context is the ProviderConfigs that a unit names, with their placeholders filled.
type Context struct {
	Providers []ProviderConfig `json:"providers,omitempty"`
	Backend   *ProviderConfig  `json:"backend,omitempty"`
}

// ProviderConfig is a shared provider or backend.
type ProviderConfig struct {
	Name    string       `json:"name"`
	Type    string       `json:"type"`
	Source  string       `json:"source,omitempty"`
	Version string       `json:"version,omitempty"`
	Config  digest.Value `json:"config,omitzero"`
	// Inline is the provider's blocks as text, in place of Config.
	Inline string `json:"inline,omitempty"`
}
