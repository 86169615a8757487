package module

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/expression"
	"nyl/internal/finding"
)

// Inputs is what is known of a run before it starts. The zero Inputs leaves
// every variable at its default.
type Inputs struct {
	Values map[string]digest.Value
	// Unknown, if set, reports the variables that get a value only in the run.
	Unknown   func(name string) bool
	Workspace string
}

// Loader reads root modules from one tree, parsing each folder once. It is not
// safe for concurrent use.
type Loader struct {
	files    driver.Files
	openTofu bool
	folders  map[string]parsed
}

type parsed struct {
	*folder
	faults finding.List
}

// NewLoader reads as Terraform does, or as OpenTofu, for which a .tofu file
// takes the place of the .tf file of the same name.
func NewLoader(files driver.Files, openTofu bool) *Loader {
	return &Loader{files: files, openTofu: openTofu, folders: map[string]parsed{}}
}

// Load reads a root module. The Module is nil if the root's own files can't be
// read; after a fault in a local module it holds the rest.
func (l *Loader) Load(dir string, inputs Inputs) (*Module, finding.List) {
	root, _, err := l.locate(dir)
	if err != nil {
		return nil, finding.List{finding.Errorf(CodeMissing, "no root module at %q: %v", l.files.Display(dir), err).
			WithHint("point source.path at a folder of configuration files that Git does not ignore").InField("/source")}
	}
	f := l.read(root)
	if f.faults != nil {
		return nil, f.faults
	}
	given := map[string]cty.Value{}
	for name := range f.variables {
		if inputs.Unknown != nil && inputs.Unknown(name) {
			given[name] = cty.DynamicVal
		} else if value, ok := inputs.Values[name]; ok {
			given[name] = expression.ToCty(value)
		}
	}
	w := walk{Loader: l, module: &Module{Dir: root, Files: f.files}, workspace: inputs.Workspace, seen: map[string]bool{}, seenReads: map[string]bool{}}
	w.declare(f.folder, w.visit([]string{root}, given))
	return w.module, w.faults.Distinct()
}

// locate finds the real folder of a module. The tools take an empty folder, which
// is all that a checkout has of a submodule, for a module whose resources are to go.
func (l *Loader) locate(dir string) (resolved string, links []string, err error) {
	if resolved, links, err = RealPath(l.files.FS, dir); err != nil {
		return "", nil, err
	}
	if info, err := fs.Stat(l.files.FS, resolved); err != nil || !info.IsDir() {
		return "", nil, errors.New("there is no such folder")
	}
	if f := l.read(resolved); len(f.files) == 0 && f.faults == nil {
		return "", nil, errors.New("it holds no configuration file, or is a Git submodule")
	}
	return resolved, links, nil
}

func (l *Loader) read(dir string) parsed {
	if known, ok := l.folders[dir]; ok {
		return known
	}
	f := parsed{folder: newFolder()}
	entries, err := fs.ReadDir(l.files.FS, dir)
	f.faults = finding.From(err, CodeMissing)
	for _, name := range configFiles(entries, l.openTofu) {
		name = path.Join(dir, name)
		f.files = append(f.files, name)
		f.faults = append(f.faults, l.readFile(f.folder, name)...)
	}
	l.folders[dir] = f
	return f
}

func (l *Loader) readFile(into *folder, name string) finding.List {
	content, err := fs.ReadFile(l.files.FS, name)
	if err != nil {
		return finding.From(err, CodeMissing)
	}
	file, fault := parse(name, content)
	if fault != nil {
		return finding.List{syntaxError(l.files.Display(name), content, fault)}
	}
	into.add(file.Body)
	return nil
}

func (l *Loader) position(r hcl.Range) finding.Position {
	return finding.Position{File: l.files.Display(r.Filename), Line: r.Start.Line}
}

// walk gathers one Module.
type walk struct {
	*Loader
	module    *Module
	workspace string
	// seen keeps a module that is called many times with the same values from being walked again.
	seen      map[string]bool
	seenReads map[string]bool
	faults    finding.List
}

// visit takes in one instance of the last module of a chain of calls.
func (w *walk) visit(chain []string, given map[string]cty.Value) *evaluator {
	dir := chain[len(chain)-1]
	f := w.read(dir)
	w.faults = append(w.faults, f.faults...)
	e := w.evaluatorFor(dir, f.folder, given)
	w.noteUses(f.folder, e)
	for _, name := range slices.Sorted(maps.Keys(f.calls)) {
		w.call(chain, name, f.calls[name], e)
	}
	return e
}

func (w *walk) evaluatorFor(dir string, f *folder, given map[string]cty.Value) *evaluator {
	variables := map[string]cty.Value{}
	for name, declaration := range f.variables {
		value, isGiven := given[name]
		variables[name] = variableValue(declaration.arguments, value, isGiven)
	}
	here := cty.StringVal(".")
	paths := map[string]cty.Value{"root": here, "cwd": here}
	if fromRoot, err := filepath.Rel(w.module.Dir, dir); err == nil {
		paths["module"] = cty.StringVal(fromRoot)
	}
	roots := map[string]cty.Value{"var": cty.ObjectVal(variables), "path": cty.ObjectVal(paths)}
	if w.workspace != "" {
		roots["terraform"] = cty.ObjectVal(map[string]cty.Value{"workspace": cty.StringVal(w.workspace)})
		roots["tofu"] = roots["terraform"]
	}
	return &evaluator{roots: roots, definitions: f.locals, locals: map[string]cty.Value{}, functions: functions}
}

// withSlashes is needed because the tools take Windows' spelling of a local path everywhere.
func withSlashes(source string) string { return strings.ReplaceAll(source, `\`, "/") }

func isLocalSource(source string) bool {
	first, _, _ := strings.Cut(withSlashes(source), "/")
	return first == "." || first == ".."
}

func (w *walk) call(chain []string, name string, b *block, e *evaluator) {
	source := b.arguments["source"]
	if source == nil {
		return
	}
	call := Call{Name: name, Source: e.text(source), Version: e.text(b.arguments["version"]), Position: w.position(source.Range)}
	if !isLocalSource(call.Source) {
		w.module.Calls = append(w.module.Calls, call)
		return
	}
	target := path.Join(chain[len(chain)-1], withSlashes(call.Source))
	dir, links, err := w.locate(target)
	if err != nil && strings.HasPrefix(target, path.Join(w.module.Dir, InstalledModules)+"/") {
		call.Installed = true
		w.module.Calls = append(w.module.Calls, call)
		return
	}
	if err == nil && slices.Contains(chain, dir) {
		err = errors.New("it calls itself")
	}
	if err != nil {
		w.faults = append(w.faults, finding.Errorf(CodeMissing, "module %q can't be read from %q: %v", name, call.Source, err).
			WithHint("correct its source, or commit the module's files to this repository").At(call.Position))
		return
	}
	call.Dir, call.Files, call.Links = dir, w.read(dir).files, links
	w.module.Calls = append(w.module.Calls, call)

	given := map[string]cty.Value{}
	for argument, definition := range b.arguments {
		given[argument] = e.argument(definition)
	}
	if instance := dir + "\x00" + cty.ObjectVal(given).GoString(); !w.seen[instance] {
		w.seen[instance] = true
		w.visit(append(slices.Clip(chain), dir), given)
	}
}
