package driver

import (
	"io/fs"
	"path"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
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

// CodeHook marks a hook that failed or could not start. It is a warning for one
// that runs after the work, and for a script that seems to be missing.
const CodeHook finding.Code = "NYL-HOOK-FAILED"

// Stage is a time at which hooks run, by its name in a manifest.
type Stage string

// The stages.
const (
	BeforePlan  Stage = "beforePlan"
	BeforeApply Stage = "beforeApply"
	AfterApply  Stage = "afterApply"
	OnFailure   Stage = "onFailure"
)

// ByStage returns each stage's programs.
func (h Hooks) ByStage() map[Stage][][]string {
	return map[Stage][][]string{BeforePlan: h.BeforePlan, BeforeApply: h.BeforeApply, AfterApply: h.AfterApply, OnFailure: h.OnFailure}
}

// Field returns where a manifest has one of a stage's programs.
func (s Stage) Field(index int) digest.Pointer {
	return digest.Pointer("/hooks").Child(string(s)).Child(strconv.Itoa(index))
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

// ScriptFault says why a file of a tree can't be run, as the end of a sentence, with the remedy. Both are empty if it can.
func ScriptFault(tree Files, name string) (fault, hint string) {
	switch info, err := fs.Stat(tree.FS, name); {
	case err != nil || info.IsDir():
		return "the source tree has no file " + tree.Display(name),
			"the path starts at the folder in which it runs, and files that Git ignores don't count; give each argument as its own list item"
	case info.Mode()&0o111 == 0:
		return tree.Display(name) + " is not executable", "run chmod +x on it and commit that, or name its interpreter first"
	default:
		return "", ""
	}
}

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
