package tofu

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

const variablesFile = "variables.tfvars.json"

// supplyVariables writes the unit's variables to a private file, and tells the
// masker of every value that a sensitive variable gets by any route, the
// overridden ones too: a diagnostic may quote them before a plan exists.
func (e *execution) supplyVariables() error {
	e.varFiles = slices.Clone(e.root.VarFiles)
	if e.spec.Variables.Len() > 0 {
		e.varFiles = append(e.varFiles, e.private(variablesFile))
		if err := os.WriteFile(e.private(variablesFile), onePerLine(e.spec.Variables), 0o600); err != nil {
			return err
		}
	}
	e.masks.variables = append(e.variablesFromSecrets(), e.learnKeys()...)
	sensitive, err := sensitiveValues(e.root, e.spec.Variables, e.masks.variables)
	e.learn(sensitive...)
	return err
}

// variablesFromSecrets returns the variables whose TF_VAR_ text is a secret. The
// tool takes a list or a map apart, so masking the text alone would not do.
func (e *execution) variablesFromSecrets() []string {
	var names []string
	known := e.host.Masker.Values()
	for name := range e.root.Module.Variables {
		if slices.Contains(known, os.Getenv("TF_VAR_"+name)) {
			names = append(names, name)
		}
	}
	return names
}

// sensitiveValues returns all that is given to the sensitive and ephemeral
// variables, and to those that are named in also.
func sensitiveValues(root config.Root, own digest.Value, also []string) ([]digest.Value, error) {
	sources, err := readVarFiles(root)
	if err != nil {
		return nil, err
	}
	var values []digest.Value
	for name, variable := range root.Module.Variables {
		if !variable.Sensitive && !variable.Ephemeral && !slices.Contains(also, name) {
			continue
		}
		values = append(append(values, variable.Default, own.Field(name)), fromEnvironment(name)...)
		for _, source := range sources {
			values = append(values, source[name])
		}
	}
	return values, nil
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

// learn makes values secret.
func (e *execution) learn(values ...digest.Value) {
	for _, value := range values {
		e.host.Masker.AddValue(value)
		e.learnEmbedded(value)
	}
}

// learnEmbedded covers secrets that are JSON text, which a diff shows taken apart.
func (e *execution) learnEmbedded(value digest.Value) {
	if value.Type() == digest.TypeString && strings.IndexAny(strings.TrimSpace(value.Text()), "{[") == 0 {
		if embedded, err := digest.Parse([]byte(value.Text())); err == nil {
			e.masks.textOnly.AddValue(embedded)
			e.learnFields(embedded, secret.IsCredentialName)
		}
	}
	for _, item := range value.Items() {
		e.learnEmbedded(item)
	}
	for _, field := range value.Fields() {
		e.learnEmbedded(field)
	}
}

// learnFields makes secret the texts, at any depth, whose names are picked.
func (e *execution) learnFields(value digest.Value, picks func(name string) bool) {
	for _, item := range value.Items() {
		e.learnFields(item, picks)
	}
	for name, field := range value.Fields() {
		if field.Type() == digest.TypeString && picks(name) {
			e.learn(field)
		}
		e.learnFields(field, picks)
	}
}
