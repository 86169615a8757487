// Package command is the driver of the Command kind, which runs a program of
// the user's own: a migration, a smoke test.
//
// Arguments reach the program as written, with no shell between. A script that
// they name is always an input. A run that may have done part of its work is
// not made again unless the unit says that this is safe.
package command

import (
	_ "embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

//go:embed schema.json
var schema []byte

// Driver returns the driver of the Command kind.
func Driver() driver.Driver { return kind{} }

type kind struct{}

func (kind) Info() driver.Info {
	return driver.Info{Kind: "Command", Schema: schema, Behaviour: 1, ReferenceField: "values", TakesSecrets: true}
}

func (kind) Describe(fields digest.Value, project driver.Files) (driver.Description, finding.List) {
	s, faults := readSpec(fields, project)
	if faults != nil {
		return driver.Description{}, faults
	}
	description := driver.Description{
		KeyFields:  s.keyFields(project),
		Inputs:     driver.Inputs{Globs: s.globs, Files: namedFiles(s, project.FS)},
		Origin:     s.origin(project),
		Repeatable: s.Idempotent,
		Verifies:   len(s.Verify) > 0,
	}
	if len(s.Teardown) == 0 {
		description.Remains = "whatever its command did, since it declares no teardown"
	}
	return description, nil
}

// namedFiles returns the files that arguments name, alone or as --flag=FILE.
func namedFiles(s spec, tree fs.FS) []driver.Input {
	var files []driver.Input
	for _, step := range s.steps() {
		for _, named := range driver.NamedPaths(step.args, s.folder, step.pointer()) {
			seen := slices.ContainsFunc(files, func(f driver.Input) bool { return f.Path == named.Path })
			if info, err := fs.Stat(tree, named.Path); !seen && err == nil && !info.IsDir() {
				files = append(files, named)
			}
		}
	}
	return files
}

// Folder implements driver.Housed.
func (kind) Folder(fields digest.Value, project driver.Files) string {
	s, _ := readSpec(fields, project) // Describe reports its faults
	return s.folder
}

func (kind) Inspect(request driver.InspectRequest) (driver.Scope, finding.List) {
	s, faults := readSpec(request.Fields, request.Project)
	if faults != nil {
		return driver.Scope{}, faults
	}
	if info, err := fs.Stat(request.Project.FS, s.folder); s.WorkingDir != "" && (err != nil || !info.IsDir()) {
		return driver.Scope{}, finding.List{
			finding.Errorf(CodeSpec, "workingDir %q is not a folder of the source tree", s.WorkingDir).
				WithHint("correct the path; a folder counts only if it holds a file that Git does not ignore").
				InField("/workingDir"),
		}
	}
	for _, step := range s.steps() {
		if step.inTree() {
			faults = append(faults, inspectScript(step, path.Join(s.folder, step.args[0]), request.Project)...)
		}
	}
	return driver.Scope{}, append(faults, uncoveredFiles(s, request)...)
}

// Probe looks for the command's program alone: a machine that never verifies or
// tears down need not have the others.
func (kind) Probe(fields digest.Value) error {
	s, err := digest.Decode[spec](fields)
	if err != nil {
		return err
	}
	if command := s.step(driver.OperationApply); len(command.args) > 0 && !strings.Contains(command.args[0], "/") {
		return command.find("")
	}
	return nil
}

func inspectScript(step step, name string, project driver.Files) finding.List {
	fault, hint := driver.ScriptFault(project, name)
	if fault == "" {
		return nil
	}
	return finding.List{finding.Errorf(CodeProgram, "%s runs %q, but %s", step.field, step.args[0], fault).
		WithHint("%s", hint).InField(string(step.pointer().Child("0")))}
}
