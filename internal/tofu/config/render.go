package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/tofu/module"
)

const (
	// renderedVariables sorts after the module's own automatic files, which it must outrank.
	renderedVariables = "~nyl.auto.tfvars.json"
	renderedBackend   = "nyl.tfbackend.json"
)

// Folder implements driver.Housed.
func (Tool) Folder(fields digest.Value, project driver.Files) string {
	spec, _ := parse(fields) // Describe reports its faults
	dir, _ := spec.Source.dir(spec.Source.files(project, nil))
	return dir
}

// Render implements driver.Renderer.
func (t Tool) Render(request driver.RenderRequest) (driver.Rendered, error) {
	spec, err := Parse(request.Fields)
	if err != nil {
		return driver.Rendered{}, err
	}
	a := t.assemble(spec, request.Project, request.Source, func(string) bool { return true })
	if err := a.faults.Err(); err != nil {
		return driver.Rendered{}, err
	}
	r := driver.Rendered{Dir: a.dir, Files: map[string]driver.File{}, SetUp: [][]string{{t.Executable, "init"}}}
	for name, file := range a.added {
		r.Files[name] = driver.File{Content: file.Data, Mode: file.Mode}
	}
	if spec.Backend.Len() > 0 {
		r.Files[path.Join(a.dir, renderedBackend)] = indented(t.BackendFile(spec.Backend))
		r.SetUp[0] = append(r.SetUp[0], "-backend-config="+renderedBackend)
	}
	if spec.Workspace != DefaultWorkspace {
		r.SetUp = append(r.SetUp, []string{t.Executable, "workspace", "select", spec.Workspace})
	}
	variables, leftOut := a.plainVariables()
	if r.LeftOut = leftOut; len(variables) > 0 {
		r.Files[path.Join(a.dir, renderedVariables)] = indented(digest.Object(variables))
	}
	return r, nil
}

// plainVariables returns what varFiles and variables give, less all that is secret or not known, and names the rest.
func (a *assembly) plainVariables() (values map[string]digest.Value, leftOut []string) {
	values = map[string]digest.Value{}
	for _, written := range a.spec.VarFiles {
		// One that can't be read is an external file, and assemble has reported one that does not parse.
		if file, err := readFile(a.project, written); err == nil {
			more, _ := module.ReadVarFile(written, file.Data)
			maps.Copy(values, more)
		}
	}
	maps.Insert(values, a.spec.Variables.Fields())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if variable := a.module.Variables[name]; variable.Sensitive || variable.Ephemeral || HoldsReference(values[name]) {
			delete(values, name)
			leftOut = append(leftOut, "the variable "+name)
		}
	}
	return values, leftOut
}

// BackendFile returns a backend's settings as the tool must find them in a JSON file.
// OpenTofu evaluates the strings there, and Terraform takes them as they are.
func (t Tool) BackendFile(settings digest.Value) digest.Value {
	if t.isOpenTofu() {
		return EscapeTemplates(settings)
	}
	return settings
}

func indented(value digest.Value) driver.File {
	var out bytes.Buffer
	_ = json.Indent(&out, append(value.AppendJSON(nil), '\n'), "", "  ") // canonical JSON is well-formed
	return driver.File{Content: out.Bytes()}
}
