package driver

import (
	"io/fs"
	"path"
	"strconv"
	"strings"

	"nyl/internal/digest"
)

// Hooks is the programs that run around a unit's own work, each as a list of
// arguments. Records store them, so their JSON is part of the state format.
type Hooks struct {
	BeforePlan  [][]string `json:"beforePlan,omitempty"`
	BeforeApply [][]string `json:"beforeApply,omitempty"`
	AfterApply  [][]string `json:"afterApply,omitempty"`
	OnFailure   [][]string `json:"onFailure,omitempty"`
}

// IsZero reports whether there is no hook.
func (h Hooks) IsZero() bool {
	return len(h.BeforePlan)+len(h.BeforeApply)+len(h.AfterApply)+len(h.OnFailure) == 0
}

// Housed is a Driver whose units each have a folder, in which their hooks run.
type Housed interface {
	// Folder returns a unit's, from the root of the tree that holds its code.
	Folder(fields digest.Value, project Files) string
}

// FolderOf returns the folder of a unit's hooks: its own, or else the project's.
func FolderOf(d Driver, fields digest.Value, project Files) string {
	if housed, ok := d.(Housed); ok {
		return housed.Folder(fields, project)
	}
	return project.Project
}

// RunsFromTree reports whether a program is a file of the checkout, not of the machine.
func RunsFromTree(program string) bool { return strings.Contains(program, "/") && !path.IsAbs(program) }

// NamedPaths returns the paths in the tree that a program's arguments may name, alone
// or as --flag=FILE. The program runs in folder, and field is where its list is written.
func NamedPaths(args []string, folder string, field digest.Pointer) (paths []Input) {
	for i, argument := range args {
		if i == 0 && !RunsFromTree(argument) {
			continue
		}
		if _, value, ok := strings.Cut(argument, "="); ok && strings.HasPrefix(argument, "-") {
			argument = value
		}
		if name := path.Join(folder, argument); !path.IsAbs(argument) && fs.ValidPath(name) {
			paths = append(paths, Input{Path: name, Field: field.Child(strconv.Itoa(i))})
		}
	}
	return paths
}
