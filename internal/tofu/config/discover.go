package config

import (
	"bytes"
	"io/fs"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// Discover implements driver.Discoverer.
func (t Tool) Discover(survey driver.Survey) []driver.Candidate {
	loader := t.loader(survey.Files)
	var surveyed []*draft
	called := map[string]bool{}
	for _, dir := range t.moduleDirs(survey.Paths) {
		d := &draft{tool: t, survey: survey, Candidate: driver.Candidate{Dir: dir}}
		d.module, d.Findings = loader.Load(dir, d.inputs())
		surveyed = append(surveyed, d)
		if d.module != nil {
			for _, call := range d.module.Calls {
				called[call.Dir] = true
			}
		}
	}
	_, notInstalled := exec.LookPath(t.Executable)
	var candidates []driver.Candidate
	for _, d := range surveyed {
		if !d.isRoot(called[d.Dir]) {
			continue
		}
		if d.namesTool() {
			d.Evidence = driver.EvidenceFiles
		} else if notInstalled == nil {
			d.Evidence = driver.EvidenceInstalled
		}
		candidates = append(candidates, d.complete())
	}
	return candidates
}

func (t Tool) moduleDirs(paths []string) []string {
	dirs := map[string]bool{}
	for _, name := range paths {
		if module.IsConfigFile(path.Base(name), t.isOpenTofu()) && !toolFolder.MatchString(name) {
			dirs[path.Dir(name)] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// draft is a Candidate in the making.
type draft struct {
	driver.Candidate
	tool   Tool
	survey driver.Survey
	// module is nil if it could not be read.
	module *module.Module
	// given is the variables that the automatic files set.
	given map[string]digest.Value
}

func (d *draft) inputs() module.Inputs {
	d.given = map[string]digest.Value{}
	for _, name := range module.AutoVarFiles(d.survey.Disk, d.Dir) {
		content, _ := fs.ReadFile(d.survey.Disk, name)
		values, _ := module.ReadVarFile(name, content) // a broken one is for validate to report
		maps.Copy(d.given, values)
	}
	return module.Inputs{Values: d.given, Workspace: d.workspace()}
}

func (d *draft) onDisk(name string) bool {
	_, err := fs.Stat(d.survey.Disk, path.Join(d.Dir, name))
	return err == nil
}

func (d *draft) readDisk(name string) []byte {
	content, _ := fs.ReadFile(d.survey.Disk, path.Join(d.Dir, name)) // each such file is optional
	return content
}

// workspace is the one that the user last selected in the folder.
func (d *draft) workspace() string {
	if selected := strings.TrimSpace(string(d.readDisk(".terraform/environment"))); workspaceName.MatchString(selected) {
		return selected
	}
	return DefaultWorkspace
}

// isRoot takes a backend or a state as proof. Without one, a module that another
// calls, or that lies where libraries and their examples do, is no root.
func (d *draft) isRoot(called bool) bool {
	if d.module != nil && d.module.Backend != nil || d.onDisk("terraform.tfstate") || d.onDisk("terraform.tfstate.d") {
		return true
	}
	return !called && !libraryFolder.MatchString(d.survey.Files.Display(d.Dir))
}

func (d *draft) namesTool() bool {
	if d.tool.isOpenTofu() && d.module != nil && (d.module.Encrypted ||
		slices.ContainsFunc(d.module.Files, func(name string) bool { return !module.IsConfigFile(path.Base(name), false) })) {
		return true
	}
	lock := d.readDisk(module.LockFile)
	if addresses, _ := module.LockedProviders(module.LockFile, lock); len(addresses) > 0 {
		// Only OpenTofu ever locks a provider of its own registry.
		if slices.ContainsFunc(addresses, OpenTofu.serves) {
			return d.tool.isOpenTofu()
		}
		if slices.ContainsFunc(addresses, Terraform.serves) {
			return !d.tool.isOpenTofu()
		}
	}
	return bytes.Contains(lock, []byte(`"`+d.tool.Executable+` init"`))
}

func (d *draft) complete() driver.Candidate {
	d.propose("source", digest.Object(nil).With("path", digest.String(d.shown(d.Dir))), "")
	if d.module != nil {
		d.proposeFiles()
		d.proposeBackend()
		d.proposeOutputs()
		d.noteLockFile()
		d.noteVariables()
		d.noteReads()
	}
	for i, f := range d.Findings {
		// Nothing here stops the writing of the unit; validate makes errors of these.
		d.Findings[i].Severity, d.Findings[i].Field = finding.SeverityWarning, ""
		if f.File == "" {
			d.Findings[i].File = d.shown(d.Dir)
		}
	}
	return d.Candidate
}

func (d *draft) shown(name string) string { return d.survey.Files.Display(name) }

func (d *draft) propose(name string, value digest.Value, comment string) {
	d.Fields = append(d.Fields, driver.ProposedField{Name: name, Value: value, Comment: comment})
}

func (d *draft) note(faults ...finding.Finding) { d.Findings = append(d.Findings, faults...) }

func (d *draft) proposeFiles() {
	dirs := []string{d.Dir}
	for _, call := range d.module.Calls {
		if call.Dir != "" {
			dirs = append(append(dirs, call.Links...), call.Dir)
		} else if call.Source == "" {
			d.note(finding.Warnf(CodeUndecided, "the source of module %q is known only in a run", call.Name).
				WithHint("if it is a local module, add its folder to files").At(call.Position))
		}
	}
	var globs, covered []string
	add := func(name, glob string) {
		if !slices.ContainsFunc(covered, func(dir string) bool { return within(name, dir) }) && !slices.Contains(globs, glob) {
			globs = append(globs, glob)
		}
	}
	for _, dir := range dirs {
		add(dir, below(d.shown(dir)))
		covered = append(covered, dir)
	}
	for _, read := range d.module.Reads {
		r, ok := readTargetOf(d.module, read, d.survey.Files.FS, nil)
		if !ok {
			continue
		}
		// A fileset that is empty today may not stay so. Validate reports a folder that can't be read.
		if found, _ := r.find(d.survey.Files.FS, func(string) bool { return true }); found != "" || read.Kind == module.ReadSet && !slices.ContainsFunc(r.samples(), d.survey.Ignored) {
			add(r.folder, r.shown(d.survey.Files))
		}
	}
	d.propose("files", digest.Strings(globs), "A change to any of these makes the unit due.")

	// The tool has been loading these by itself. A checkout without them would plan other values.
	var external []string
	for _, name := range module.AutoVarFiles(d.survey.Disk, d.Dir) {
		if d.survey.Ignored(name) {
			external = append(external, d.shown(name))
		}
	}
	if external != nil {
		d.propose("externalFiles", digest.Strings(external), "Git ignores these, so they are copied into each run and never stored.")
	}
}

func (d *draft) noteLockFile() {
	name := path.Join(d.Dir, module.LockFile)
	if content, err := fs.ReadFile(d.survey.Files.FS, name); err == nil {
		d.note(d.tool.checkLocked(d.shown(name), content, d.module)...)
	} else {
		d.note(missingLock(d.shown(name), d.survey.Ignored(name)))
	}
}

func (d *draft) noteVariables() {
	for _, name := range slices.Sorted(maps.Keys(d.module.Variables)) {
		variable := d.module.Variables[name]
		if _, given := d.given[name]; given || !variable.Required {
			continue
		}
		hint := "give it under variables, or name a file under varFiles"
		if variable.Sensitive || variable.Ephemeral {
			hint = "give it as TF_VAR_" + name + " under env.secrets or env.passthrough"
		}
		d.note(finding.Warnf(CodeUndecided, "variable %q has no value", name).WithHint("%s", hint).At(variable.Position))
	}
}
