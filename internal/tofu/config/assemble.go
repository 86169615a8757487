package config

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"testing/fstest"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// assembly is a root module as the tool will see it, with nothing written yet.
type assembly struct {
	tool    Tool
	spec    Spec
	project driver.Files
	// source is the tree that holds the module, seen through the overlay.
	source driver.Files
	overlay
	// dir is the root module's folder, with its links followed.
	dir string
	// module is nil if it could not be read.
	module *module.Module
	// unread is the extra files that aren't in the project's tree, by their place
	// in the module. They are external files, which only a checkout has.
	unread []string
	// given is what the module was read with.
	given  module.Inputs
	faults finding.List
}

// assemble puts a unit's module together. setElsewhere reports the variables
// that the environment or an external file may set.
func (t Tool) assemble(spec Spec, project driver.Files, tree fs.FS, setElsewhere func(variable string) bool) *assembly {
	a := &assembly{tool: t, spec: spec, project: project, overlay: overlay{base: tree, added: fstest.MapFS{}}}
	a.source = spec.Source.files(project, a.overlay)
	if a.dir, a.faults = spec.Source.dir(a.source); a.faults != nil {
		return a
	}
	if resolved, _, err := module.RealPath(tree, a.dir); err == nil { // else Load reports it
		a.dir = resolved
	}
	if spec.Source.Inline != "" {
		a.place("main.tf", &fstest.MapFile{Data: []byte(spec.Source.Inline)}, "/source/inline")
	} else if t.configFiles(tree, a.dir) == nil {
		// Generated files alone would make a module of a folder that is gone, and plan a destroy.
		_, a.faults = t.loader(a.source).Load(a.dir, module.Inputs{})
		return a
	}
	for i, extra := range spec.ExtraFiles {
		a.placeExtra(i, extra)
	}
	if spec.Source.Inline != "" && a.added[a.lockFile()] == nil {
		a.added[a.lockFile()] = &fstest.MapFile{}
	}
	a.given = a.inputs(setElsewhere)
	if spec.Context.Backend != nil || len(spec.Context.Providers) > 0 {
		a.placeContext(a.given)
	}
	var faults finding.List
	a.module, faults = t.loader(a.source).Load(a.dir, a.given)
	a.report(faults...)
	return a
}

func (a *assembly) lockFile() string { return path.Join(a.dir, module.LockFile) }

func (a *assembly) report(faults ...finding.Finding) {
	a.faults = append(a.faults, a.locate(faults)...)
}

// locate moves a finding in a file that exists only in a checkout to where the user wrote it.
func (a *assembly) locate(faults finding.List) (located finding.List) {
	shown := func(name string) string { return a.source.Display(path.Join(a.dir, name)) }
	for _, f := range faults {
		switch {
		case a.spec.Source.Inline != "" && f.File == shown("main.tf"):
			f = inText(f, "source.inline", "/source/inline")
		case f.File == shown(blocksFile):
			f = f.At(finding.Position{}).InField("/context")
		default:
			f = a.spec.traceBack(f, shown)
		}
		located = append(located, f)
	}
	return located
}

// traceBack moves a finding in an extra file or an inline ProviderConfig to where that is written.
func (s Spec) traceBack(f finding.Finding, shown func(name string) string) finding.Finding {
	for i, extra := range s.ExtraFiles {
		switch {
		case f.File != shown(extra.Destination):
		case extra.Source == "":
			return inText(f, extra.Destination, item("/extraFiles", i).Child("content"))
		default:
			f.File = extra.Source
			return f
		}
	}
	for i := range s.Context.Providers {
		if f.File == shown(inlineProviderFile(i)) {
			return inInlineProvider(f, i)
		}
	}
	return f
}

// inText moves a finding to the field that holds its file's text, and names its line there.
func inText(f finding.Finding, name string, field digest.Pointer) finding.Finding {
	f.Message += " (" + finding.Position{File: name, Line: f.Line}.String() + ")"
	return f.At(finding.Position{}).InField(string(field))
}

// place adds a generated file to the root module.
func (a *assembly) place(name string, file *fstest.MapFile, field digest.Pointer) {
	target := path.Join(a.dir, name)
	if a.added[target] != nil || a.occupied(target, file.Data) {
		a.report(clash(name, field))
		return
	}
	a.added[target] = file
}

func clash(name string, field digest.Pointer) finding.Finding {
	return finding.Errorf(CodeClash, "%q clashes with another file or folder of the root module", name).
		WithHint("rename one of them").InField(string(field))
}

func (a *assembly) occupied(target string, content []byte) bool {
	if _, err := fs.Stat(a.overlay, target); err == nil {
		existing, err := fs.ReadFile(a.overlay, target)
		return err != nil || !bytes.Equal(existing, content)
	}
	for dir := path.Dir(target); dir != "."; dir = path.Dir(dir) {
		if info, err := fs.Stat(a.overlay, dir); err == nil {
			return !info.IsDir()
		}
	}
	return false
}

func (a *assembly) placeExtra(index int, extra ExtraFile) {
	field := item("/extraFiles", index)
	if _, links, err := module.RealPath(a.base, path.Dir(path.Join(a.dir, extra.Destination))); err != nil || links != nil {
		a.report(leavesModule(extra, field))
		return
	}
	file, err := extra.read(a.project)
	target := path.Join(a.dir, extra.Destination)
	existing, absent := fs.Stat(a.base, target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		a.unread = append(a.unread, extra.Destination)
	case err != nil:
		a.report(inField(err, field.Child("source"))...)
	case absent != nil || existing.IsDir() || a.added[target] != nil:
		a.place(extra.Destination, file, field.Child("destination"))
	// A file is replaced only on request, since its resources would be destroyed; but a lock file declares none.
	case extra.Replace || extra.IsLockFile() || !a.occupied(target, file.Data):
		a.added[target] = file
	default:
		a.report(clash(extra.Destination, field.Child("destination")).WithHint("rename one of them, or set replace: true to take that file's place"))
	}
}

func readFile(files driver.Files, written string) (*fstest.MapFile, error) {
	name, err := files.Resolve(written)
	if err != nil {
		return nil, err
	}
	info, err := fs.Stat(files.FS, name)
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(files.FS, name)
	return &fstest.MapFile{Data: data, Mode: info.Mode().Perm()}, err
}

// inputs works out the variables by the tools' precedence: the environment, the
// automatic files, varFiles, and last variables.
func (a *assembly) inputs(setElsewhere func(variable string) bool) module.Inputs {
	values := map[string]digest.Value{}
	// hidden says that a file which can't be read here may set whatever no later one does.
	hidden := false
	read := func(files driver.Files, written string) {
		file, err := readFile(files, written)
		if err == nil {
			var more map[string]digest.Value
			if more, err = module.ReadVarFile(written, file.Data); err == nil {
				maps.Copy(values, more)
				return
			}
			a.report(finding.From(err, module.CodeSyntax)...)
		}
		hidden = true
		clear(values)
	}
	for _, name := range module.AutoVarFiles(a.overlay, a.dir) {
		read(a.source, a.source.Display(name))
	}
	for _, written := range a.spec.VarFiles {
		read(a.project, written)
	}
	maps.Insert(values, a.spec.Variables.Fields())
	return module.Inputs{Values: values, Workspace: a.spec.Workspace, Unknown: func(name string) bool {
		if value, ok := values[name]; ok {
			return HoldsReference(value)
		}
		return hidden || setElsewhere(name)
	}}
}
