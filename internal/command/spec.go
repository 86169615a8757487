package command

import (
	"path"
	"slices"
	"strconv"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// spec is a unit's own fields.
type spec struct {
	Command    []string     `json:"command"`
	Verify     []string     `json:"verify"`
	Teardown   []string     `json:"teardown"`
	WorkingDir string       `json:"workingDir"`
	Files      []string     `json:"files"`
	Values     digest.Value `json:"values"`
	Idempotent bool         `json:"idempotent"`

	// folder and globs are WorkingDir and Files from the worktree root, with their defaults.
	folder string
	globs  []driver.Input
}

func readSpec(fields digest.Value, project driver.Files) (spec, finding.List) {
	s, err := digest.Decode[spec](fields)
	if err != nil {
		return spec{}, finding.From(err, CodeSpec)
	}
	var faults finding.List
	note := func(err error, field digest.Pointer) {
		for _, f := range finding.From(err, CodeSpec) {
			faults = append(faults, f.InField(string(field)))
		}
	}
	s.folder, err = project.Resolve(s.WorkingDir)
	note(err, "/workingDir")
	if s.Files == nil {
		s.globs = s.defaultGlobs()
	}
	for i, written := range s.Files {
		field := digest.Pointer("/files").Child(strconv.Itoa(i))
		glob, err := project.ResolveGlob(written)
		note(err, field)
		s.globs = append(s.globs, driver.Input{Path: glob, Field: field})
	}
	return s, faults
}

// defaultGlobs is none for a unit that names no folder: it would otherwise run
// again after any edit in the project.
func (s spec) defaultGlobs() []driver.Input {
	if s.WorkingDir == "" {
		return nil
	}
	return []driver.Input{{Path: path.Join(driver.QuoteGlob(s.folder), "**"), Field: "/workingDir"}}
}

func (s spec) keyFields(project driver.Files) digest.Value {
	fields := map[string]digest.Value{}
	for _, step := range s.steps() {
		fields[step.field] = digest.Strings(step.args)
	}
	// The key leaves the project folder out, so there it reads as if no folder were named.
	var implied []driver.Input
	if s.folder != project.Project {
		fields["workingDir"] = digest.String(project.Display(s.folder))
		implied = s.defaultGlobs()
	}
	if globs := spell(s.globs, project); !slices.Equal(globs, spell(implied, project)) {
		fields["files"] = digest.Strings(globs)
	}
	if s.Values.Len() > 0 {
		fields["values"] = s.Values
	}
	if s.Idempotent {
		fields["idempotent"] = digest.Bool(true)
	}
	return digest.Object(fields)
}

// origin is what a renamed unit has in common with its old self. Of the key's
// fields it takes those that name the code, since the others often hold a unit's
// name. It is empty where a rename does no harm: nothing is repeated or undone.
func (s spec) origin(project driver.Files) string {
	if s.Idempotent && len(s.Teardown) == 0 {
		return ""
	}
	return string(digest.Of(digest.Array(digest.Strings(s.Command), digest.String(project.Display(s.folder)))))
}

// spell gives a set of globs its one spelling.
func spell(globs []driver.Input, project driver.Files) []string {
	quoted := driver.Files{Project: driver.QuoteGlob(project.Project)}
	spelt := make([]string, len(globs))
	for i, glob := range globs {
		spelt[i] = quoted.Display(glob.Path)
	}
	slices.Sort(spelt)
	return slices.Compact(spelt)
}

// step is one of a unit's argument lists.
type step struct {
	field string
	args  []string
}

// step returns the argument list of an operation, which may be empty.
func (s spec) step(operation driver.Operation) step {
	switch operation {
	case driver.OperationVerify:
		return step{"verify", s.Verify}
	case driver.OperationDestroy:
		return step{"teardown", s.Teardown}
	default:
		return step{"command", s.Command}
	}
}

// steps returns the argument lists that are given.
func (s spec) steps() []step {
	all := []step{s.step(driver.OperationApply), s.step(driver.OperationVerify), s.step(driver.OperationDestroy)}
	return slices.DeleteFunc(all, func(step step) bool { return len(step.args) == 0 })
}

func (s step) pointer() digest.Pointer { return digest.Pointer("").Child(s.field) }

// inTree reports whether the program is a file of the checkout, not of the machine.
func (s step) inTree() bool { return driver.RunsFromTree(s.args[0]) }
