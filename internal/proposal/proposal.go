// Package proposal turns what was found in a repository into a project that
// validates: manifests that a person would keep, and nyl.toml. It overwrites
// nothing that a person wrote, and disables each unit that is in doubt, with the reason beside it.
package proposal

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

// Options is what every command that proposes a project takes.
type Options struct {
	// Dir becomes the project folder, unless it lies in a project already.
	Dir string
	// Kind, if set, is the kind of every unit.
	Kind   driver.Kind
	DryRun bool
	// Revises says that the run finds out more than others, and so replaces the provisional documents that nobody has edited.
	Revises bool
}

// Repository is the worktree that a Finder reads.
type Repository struct {
	// Files.Project is the folder that is, or is to be, the project.
	Files driver.Files
	// Paths is the project's own files that Git does not ignore, from the worktree root.
	Paths   []string
	Ignored func(path string) bool
	// Disk is the worktree with its ignored files, and Root its absolute path.
	Disk    fs.FS
	Root    string
	Drivers driver.Set
	Kind    driver.Kind
	// Existing is what the project declares already, disabled units included.
	Existing []Existing
	// Withdrawn is the provisional documents that this run replaces. Existing lacks them.
	Withdrawn []Existing
	revisions []revision
	// Owners has those of its units whose code is in the worktree.
	Owners []Owner
	// Defaults is what an existing nyl.toml gives to the units of each kind.
	Defaults map[driver.Kind]digest.Value
}

// Existing is a document that the project has already.
type Existing struct {
	Kind driver.Kind
	Name string
	// From is the Document.From with which it was proposed, if it was.
	From string
	// Dir is a unit's Description.Origin: for code in this worktree, its folder from the root.
	Dir string
	// Selector is the labels by which an environment selects its units.
	Selector map[string]string
	// environments is those that select a unit.
	environments []string
}

// Owner is an enabled unit that the project has already, with its native state in one environment.
type Owner struct {
	unit.ID
	Scope driver.Scope
}

// FromSeparator joins the places of a unit that is made from several, one for each environment.
const FromSeparator = ", "

// MadeFrom reports whether the document is a unit that was proposed for a place.
func (e Existing) MadeFrom(place string) bool {
	return isUnit(e.Kind) && place != "" && strings.Contains(FromSeparator+e.From+FromSeparator, FromSeparator+place+FromSeparator)
}

// Finder says what a repository has that its project lacks. It writes nothing.
type Finder func(context.Context, Repository) (Proposal, error)

// Proposal is what is to be added to a project.
type Proposal struct {
	Documents []*Document
	// Files are further new files, such as one that many units share through extraFiles.
	Files []File
	// Secrets, if set, is the [secrets] table that the units need in nyl.toml.
	Secrets []Field
	// Findings are warnings that belong to no document, such as for a file that does not parse.
	Findings finding.List
	// Instead, if set, is the words of the command that suits the repository. Nothing is written then.
	Instead string
	// Retry, if set, is the words of the command that may find out more, for the case that no unit is enabled.
	Retry string
}

// File is a new file. Its path starts at the worktree root.
type File struct {
	Path    string
	Content []byte
}

// The kinds of the documents that are no units.
const (
	KindEnvironment    driver.Kind = "Environment"
	KindProviderConfig driver.Kind = "ProviderConfig"
)

// DefaultEnvironment is the one that a project has if it declares none.
const DefaultEnvironment = "default"

func isUnit(kind driver.Kind) bool { return kind != KindEnvironment && kind != KindProviderConfig }

// UsesImpliedEnvironment reports whether the project has units, and declares no environment for them.
func (r Repository) UsesImpliedEnvironment() bool {
	return slices.ContainsFunc(r.Existing, func(e Existing) bool { return isUnit(e.Kind) }) &&
		!slices.ContainsFunc(r.Existing, func(e Existing) bool { return e.Kind == KindEnvironment })
}

// Document is a manifest that is yet to be written.
type Document struct {
	Kind driver.Kind
	Name string
	// From names what it was made from, such as a folder or a claim, from the project folder.
	// It decides which file the document goes into, and lets a later run know it again.
	From        string
	Description string
	Labels      map[string]string
	Annotations map[string]string
	// Spec is the fields in the order in which they are written.
	Spec []Field
	// Findings are written beside it. An error disables a unit, and with it every unit that needs it.
	Findings finding.List
	// RunsAlone says that the unit takes no value through dependsOn. It then loses its edge to a disabled unit, and stays enabled.
	RunsAlone bool
	// Provisional says that it only stands in for what Proposal.Retry will find.
	Provisional bool
}

// disabled reports whether the document is a unit that a finding keeps from running.
func (d *Document) disabled() bool { return isUnit(d.Kind) && d.Findings.HasErrors() }

// origin is the first folder or file of From.
func (d *Document) origin() string {
	first, _, _ := strings.Cut(d.From, FromSeparator)
	first, _, _ = strings.Cut(first, "#")
	return first
}

// Field is one field of a spec.
type Field struct {
	Name string
	// Value's strings are written as they are, so a placeholder works. Pass a user's text through Literal.
	Value   digest.Value
	Comment string
}

func (f Field) isAmong(fields []Field) bool {
	return slices.ContainsFunc(fields, func(other Field) bool { return other.Name == f.Name && other.Value.Equal(f.Value) })
}

// LiteralText returns the manifest's spelling of a text in which nothing is a placeholder.
func LiteralText(text string) string { return strings.ReplaceAll(text, "{{", `{{ "{{" }}`) }

// Literal is LiteralText for every string of a value.
func Literal(value digest.Value) digest.Value {
	switch value.Type() {
	case digest.TypeString:
		return digest.String(LiteralText(value.Text()))
	case digest.TypeArray:
		var items []digest.Value
		for _, item := range value.Items() {
			items = append(items, Literal(item))
		}
		return digest.Array(items...)
	case digest.TypeObject:
		fields := map[string]digest.Value{}
		for name, field := range value.Fields() {
			fields[name] = Literal(field)
		}
		return digest.Object(fields)
	default:
		return value
	}
}
