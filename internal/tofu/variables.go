package tofu

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

const variablesFile = "variables.tfvars.json"

// learnModule takes in all that is given to the module's variables, by any route, and its source.
func (m *masks) learnModule(root config.Root, files fs.FS, own digest.Value) error {
	m.variables = append(m.variablesFromSecrets(root.Module), m.learnKeys(root.Module, files)...)
	written, err := writtenValues(root, own)
	if err != nil {
		return err
	}
	public := sourceOf(root.Module, files)
	for name, variable := range root.Module.Variables {
		switch {
		case slices.Contains(m.variables, name):
			m.learnFromEnvironment(append(written[name], fromEnvironment(name)...)...)
		case variable.Sensitive || variable.Ephemeral:
			m.learn(append(written[name], fromEnvironment(name)...)...)
		default:
			public = append(public, digest.Array(written[name]...).String())
		}
	}
	m.learnSource(strings.Join(public, "\n"))
	return nil
}

// writtenValues returns, for each variable, its default and what the unit and the var files give it.
func writtenValues(root config.Root, own digest.Value) (map[string][]digest.Value, error) {
	sources, err := readVarFiles(root)
	if err != nil {
		return nil, err
	}
	written := map[string][]digest.Value{}
	for name, variable := range root.Module.Variables {
		written[name] = []digest.Value{variable.Default, own.Field(name)}
		for _, source := range sources {
			written[name] = append(written[name], source[name])
		}
	}
	return written, nil
}

// sensitiveValues returns all that is given to the sensitive and ephemeral
// variables, and to those that are named in also.
func sensitiveValues(root config.Root, own digest.Value, also []string) ([]digest.Value, error) {
	written, err := writtenValues(root, own)
	var values []digest.Value
	for name, variable := range root.Module.Variables {
		if variable.Sensitive || variable.Ephemeral || slices.Contains(also, name) {
			values = slices.Concat(values, written[name], fromEnvironment(name))
		}
	}
	return values, err
}

// variablesFromSecrets returns the variables whose TF_VAR_ text is a secret. The
// tool takes a list or a map apart, so masking the text alone would not do.
func (m *masks) variablesFromSecrets(root *module.Module) []string {
	var names []string
	known := m.all.Values()
	for name := range root.Variables {
		if slices.Contains(known, os.Getenv("TF_VAR_"+name)) {
			names = append(names, name)
		}
	}
	return names
}

// sourceOf returns the texts of the root module and its local modules. Without one that can't be read, more is masked.
func sourceOf(root *module.Module, files fs.FS) []string {
	names := slices.Clone(root.Files)
	for _, call := range root.Calls {
		names = append(names, call.Files...)
	}
	slices.Sort(names)
	var texts []string
	for _, name := range slices.Compact(names) {
		content, _ := fs.ReadFile(files, name)
		texts = append(texts, string(content))
	}
	return texts
}

// readVarFiles reads the unit's var files, and those that the tool loads unasked.
func readVarFiles(root config.Root) ([]map[string]digest.Value, error) {
	files := slices.Clone(root.VarFiles)
	for _, name := range module.AutoVarFiles(os.DirFS(root.Dir), ".") {
		files = append(files, filepath.Join(root.Dir, name))
	}
	var sources []map[string]digest.Value
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		values, err := module.ReadVarFile(filepath.Base(file), content)
		if err != nil {
			return nil, err
		}
		sources = append(sources, values)
	}
	return sources, nil
}

// fromEnvironment returns a variable's TF_VAR_ text, and the list or map that it may spell.
func fromEnvironment(name string) []digest.Value {
	text := os.Getenv("TF_VAR_" + name)
	if json.Valid([]byte(text)) {
		// It may be one string, such as a key file with a project's name in it. The plan will tell.
		return []digest.Value{digest.String(text)}
	}
	parsed, _ := module.ReadVarFile("environment.tfvars", []byte("value = "+text+"\n"))
	return []digest.Value{digest.String(text), parsed["value"]}
}

// onePerLine writes an object so that a diagnostic that quotes a line shows one field alone.
func onePerLine(object digest.Value) []byte {
	var lines []string
	for name, value := range object.Fields() {
		lines = append(lines, digest.String(name).String()+": "+value.String())
	}
	return []byte("{\n" + strings.Join(lines, ",\n") + "\n}\n")
}
