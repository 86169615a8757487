// Package unit reads nyl.toml and the manifests, and gives each environment's
// units with their defaults, placeholders and edges worked out. What it returns
// is valid: names are unique, references lead somewhere, and there is no cycle.
package unit

import (
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// Name names a unit within an environment.
type Name string

// EnvironmentName names an environment within a project.
type EnvironmentName string

// ProjectName names a project within a repository.
type ProjectName string

// Unit is one declared unit, as one environment sees it.
type Unit struct {
	Name      Name
	Kind      driver.Kind
	Labels    map[string]string
	About     About
	Position  finding.Position
	Spec      Spec
	Governing Governing

	// written is the filled spec, which knows where each field came from.
	written exact.Node
	// document declares the unit, or the one that it is a variant of.
	document *document
}

// About is what a unit's metadata tells people. Nothing is decided by it.
type About struct {
	Description string            `json:"description,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// IsZero reports whether nothing is told.
func (a About) IsZero() bool { return a.Description == "" && len(a.Annotations) == 0 }

// Spec is what a unit's tool is given. Records store it, so its JSON is part of
// the state format.
type Spec struct {
	// Fields is the kind's own fields. References and the state folder's
	// placeholder stand in it unresolved.
	Fields  digest.Value   `json:"fields"`
	Outputs driver.Outputs `json:"outputs,omitempty"`
	// EnvValues and EnvSecrets map variable names to values and to secrets' keys.
	EnvValues  map[string]string `json:"envValues,omitempty"`
	EnvSecrets map[string]string `json:"envSecrets,omitempty"`
	// ExternalFiles are clean paths from the worktree root, in order.
	ExternalFiles []string `json:"externalFiles,omitempty"`
	// ExternalGlobs are the entries of externalFiles that are folders or globs, likewise.
	// Only the worktree can tell those from files, so the engine moves them here.
	ExternalGlobs []string `json:"externalGlobs,omitempty"`
	// References are in the order of their places.
	References []Reference `json:"references,omitempty"`
	// Expressions is the places of Fields at which a fromExpression stands. References has the outputs that they read.
	Expressions []digest.Pointer `json:"expressions,omitempty"`
	Hooks       driver.Hooks     `json:"hooks,omitzero"`
	// StateDirFields and StateDirEnv say where the state folder's placeholder is
	// one, and not the same text written with an escape.
	StateDirFields []digest.Pointer `json:"stateDirFields,omitempty"`
	StateDirEnv    []string         `json:"stateDirEnv,omitempty"`
}

// Reference is one fromUnit, or one output that a fromExpression reads.
type Reference struct {
	// At is its place in Spec.Fields.
	At digest.Pointer `json:"at"`
	// Environment is empty for the unit's own.
	Environment EnvironmentName `json:"environment,omitempty"`
	Unit        Name            `json:"unit"`
	Output      string          `json:"output,omitempty"`
	Artifact    string          `json:"artifact,omitempty"`
	Pointer     digest.Pointer  `json:"pointer,omitempty"`
	// Sensitive says that the output is. Its binding is then a mark that moves when
	// it changes, and its value is read from the producer's native state for each execution.
	Sensitive bool `json:"sensitive,omitempty"`
}

// Bindings holds the value of each reference and each expression, by its place.
type Bindings map[digest.Pointer]digest.Value
