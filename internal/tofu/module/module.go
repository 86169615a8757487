// Package module reads what can be known of a Terraform or OpenTofu root module
// without running a tool. It picks and merges files as the tools do, and follows
// local modules to any depth.
//
// It judges syntax and nothing else: a block or argument that it doesn't know
// is passed over, and a value that it can't work out is unknown, never an error.
package module

import (
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// Module is a root module. Its paths start at the tree's root and hold no links.
type Module struct {
	Dir string
	// Files is the configuration files that the tool loads from Dir.
	Files []string
	// Backend is nil when none is declared. A cloud block has the type BackendCloud.
	Backend   *Backend
	Variables map[string]Variable
	Outputs   map[string]Output
	// Providers is the provider blocks, by "name" or "name.alias".
	Providers map[string]finding.Position
	// Requirements is the entries of required_providers, by local name.
	Requirements map[string]Requirement
	// Encrypted says that there is an encryption block.
	Encrypted bool
	// HasResources says that there is a resource or a module block.
	HasResources bool
	// WorkspaceKeys is the keys of the maps in which terraform.workspace is looked up, in order.
	WorkspaceKeys []string

	// The fields below take in the local modules too.

	Calls        []Call
	Reads        []Read
	RemoteStates []RemoteState
	// Writes is the known paths that the module writes to, such as a local_file's.
	Writes []string
	// RunsCommands says that there is a local-exec provisioner or an external data source, which may write anywhere.
	RunsCommands bool
	// ProviderSources is every source that a required_providers block names.
	ProviderSources []string
	// Plugins is the local names of the providers in use, less the builtin one, in order.
	Plugins            []string
	CallsPlanTimestamp bool
	// WorkspaceUse is a place that reads terraform.workspace, if there is one.
	WorkspaceUse *finding.Position
}

// BackendCloud is the Backend.Type of a cloud block.
const BackendCloud = "cloud"

// Backend is a backend block.
type Backend struct {
	Type     string
	Settings map[string]Setting
	Position finding.Position
}

// Setting is one argument of a backend block.
type Setting struct {
	// Value is null unless Known.
	Value    digest.Value
	Known    bool
	Position finding.Position
}

// Variable is an input variable.
type Variable struct {
	// Type is the first word of its type, such as "string" or "list". It is empty if none is declared.
	Type      string
	Sensitive bool
	Ephemeral bool
	// Const says that Terraform needs the value as soon as it loads the module.
	Const bool
	// Required says that there is no default.
	Required bool
	Default  digest.Value
	Position finding.Position
}

// Output is an output value.
type Output struct {
	Sensitive bool
	// Type is empty when only a run can tell.
	Type        driver.OutputType
	Nullable    bool
	Description string
	Position    finding.Position
}

// Requirement is an entry of required_providers.
type Requirement struct {
	Source   string
	Version  string
	Position finding.Position
}

// InstalledModules is where, from a root module, init puts remote modules.
const InstalledModules = ".terraform/modules"

// Call is a module block.
type Call struct {
	Name string
	// Source is empty when it depends on a value that isn't known.
	Source  string
	Version string
	// Dir is set for a local module. Files is its configuration files, and Links
	// the symbolic links that lead to it.
	Dir   string
	Files []string
	Links []string
	// Installed says that the source lies in InstalledModules, where init puts the package of another call.
	Installed bool
	Position  finding.Position
}

// RemoteState is a terraform_remote_state data source.
type RemoteState struct {
	Name string
	// Backend is empty when any of the data source's settings isn't known.
	Backend   string
	Config    digest.Value
	Workspace string
	// Partial is set in place of the three above, if the backend's type and the names of the settings are known.
	Partial  *PartialState
	Position finding.Position
}

// PartialState is what is known of a RemoteState.
type PartialState struct {
	Backend string
	// Config has the known settings, and Unknown names the others.
	Config  digest.Value
	Unknown []string
	// Workspace counts only if WorkspaceKnown.
	Workspace      string
	WorkspaceKnown bool
}
