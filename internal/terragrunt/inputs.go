package terragrunt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/expression"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// inputPrefix starts the environment variable by which Terragrunt passes an input.
const inputPrefix = "TF_VAR_"

// input is a value for one of the module's variables.
type input struct {
	name string
	evaluate.Setting
	variable module.Variable
	// declared is false if the module is yet to be fetched, so that nothing is known of the variable.
	declared bool
	// isOption says that it is a -var, which wins over every file.
	isOption bool
}

// isText reports whether the tool takes the variable's text as it is. Any other it reads as HCL.
func (in input) isText() bool {
	return slices.Contains([]string{"", "string", "number", "bool"}, in.variable.Type)
}

func (in input) isSensitive() bool { return in.variable.Sensitive || in.variable.Ephemeral }

// inputTranslator passes a unit's inputs on, each under variables or through the environment.
type inputTranslator struct {
	unit      *unitReader
	module    *rootModule
	files     *moduleFiles
	arguments arguments
	lookupEnv lookupFunc

	env        *environment
	references *references
	variables  map[string]digest.Value
}

// translate gives each variable the value that it has under Terragrunt.
func (t *inputTranslator) translate() {
	inputs := t.unit.config.First("inputs")
	if inputs.Whole.IsSet() {
		_, fault := evaluate.Express(inputs.Whole.Value, inputs.Whole.At)
		if t.unit.check(fault) {
			t.unit.report(evaluate.Faultf(inputs.Whole.At, "the names of the inputs are not known before a run").WithHint("write each under variables"))
		}
	}
	settings := map[string]evaluate.Setting{}
	for name, setting := range inputs.Settings {
		// The shell's own variable wins over an input.
		_, inShell := t.lookupEnv(inputPrefix + name)
		if from, ok := evaluate.SymbolOf(setting.Value).(*evaluate.Variable); !inShell || !setting.IsSet() || ok && from.Name == inputPrefix+name {
			settings[name] = setting
		} else if _, used := t.inputFor(name, setting); used {
			t.unit.report(differs(setting.At, "%s is set and wins over the input, so the unit takes it from the environment", inputPrefix+name).
				WithHint("set it wherever nyl runs, or write the value under variables"))
		}
	}
	maps.Copy(settings, t.arguments.fromEnv)
	for name, file := range t.setByFiles() {
		// Terragrunt passes a null in an automatic file, which only the later files overrule.
		if settings[name].IsSet() || !strings.HasPrefix(file, "terraform.tfvars") {
			delete(settings, name)
		}
	}
	maps.Copy(settings, t.arguments.options)
	var overrides strings.Builder
	for _, name := range sortedKeys(settings) {
		if in, used := t.inputFor(name, settings[name]); used {
			if change := t.give(in); change != "" {
				fmt.Fprintf(&overrides, "variable %q {\n  %s\n}\n", name, change)
			}
		}
	}
	if overrides.Len() > 0 {
		t.files.putExtra(config.ExtraFile{Destination: "nyl_inputs_override.tf", Content: overrides.String()})
	}
}

func (t *inputTranslator) inputFor(name string, setting evaluate.Setting) (in input, used bool) {
	in = input{name: name, Setting: setting}
	_, in.isOption = t.arguments.options[name]
	if t.module.loaded != nil {
		in.variable, in.declared = t.module.loaded.Variables[name]
	}
	return in, in.declared || !t.module.isKnown()
}

// setByFiles names a variable file for each variable that one sets, since a file wins over an input.
func (t *inputTranslator) setByFiles() map[string]string {
	var automatic []string
	if t.module.origin.dir != "" {
		for _, name := range module.AutoVarFiles(t.unit.tree.Disk, t.module.origin.dir) {
			automatic = append(automatic, path.Base(name))
		}
	}
	for _, extra := range t.files.extras {
		if name := strings.TrimSuffix(extra.Destination, ".json"); name == "terraform.tfvars" || path.Dir(name) == "." && strings.HasSuffix(name, ".auto.tfvars") {
			automatic = append(automatic, extra.Destination)
		}
	}
	files := map[string]string{}
	for _, name := range automatic {
		for variable := range t.automaticValues(name) {
			if files[variable] == "" || !strings.HasPrefix(name, "terraform.tfvars") {
				files[variable] = name
			}
		}
	}
	for _, written := range t.arguments.varFiles {
		name, _ := t.files.tracked.Resolve(written) // it was made from a path of the worktree
		for variable := range valuesIn(t.unit.tree, name) {
			files[variable] = "-var-file"
		}
	}
	return files
}

// automaticValues reads a variable file of the root module. It drops a generated one that sets a sensitive variable.
func (t *inputTranslator) automaticValues(name string) map[string]digest.Value {
	i := t.files.extraAt(name)
	if i < 0 || t.files.extras[i].Source != "" {
		return valuesIn(t.unit.tree, t.files.fileAt(name))
	}
	values, _ := module.ReadVarFile(name, []byte(t.files.extras[i].Content)) // validation reports one that does not parse
	for variable, value := range values {
		if in, _ := t.inputFor(variable, evaluate.Setting{}); in.isSensitive() && !config.IsEmpty(value) {
			t.files.dropExtra(name)
			t.unit.report(secretInFile(name, t.unit.config.At))
		}
	}
	return values
}

// give passes one input on. It returns the argument that the variable's block must gain for that, if any.
func (t *inputTranslator) give(in input) (override string) {
	from, _ := evaluate.SymbolOf(in.Value).(*evaluate.Variable)
	keepsSecret := in.isSensitive() || config.NamesSecret(in.name)
	if from != nil && from.Name == inputPrefix+in.name {
		switch fallback, ok := typed(in, cty.StringVal(from.Default)); {
		case !from.HasDefault, from.Secret, keepsSecret, ok && fallback.Equal(in.variable.Default):
			return "" // every unit passes such variables through
		case ok && in.declared:
			return "default = " + string(hclwrite.TokensForValue(expression.ToCty(fallback)).Bytes())
		case from.IsSet:
			return ""
		}
	}
	if source, ok := secretOf(in.Value); ok || from != nil && keepsSecret {
		t.env.giveFrom(inputPrefix+in.name, source, in.At)
		return ""
	}
	switch value := t.unit.evaluated.Freeze(in.Value); {
	case evaluate.HoldsSymbol(value) && evaluate.HoldsSecret(in.name, value):
		t.unit.report(evaluate.Faultf(in.At, "the input %s holds a secret beside other units' outputs, so it is left out", in.name).
			WithHint("give the secret to a variable of its own through env.secrets"))
	case evaluate.HoldsSymbol(value):
		in.Value = value
		return t.giveReferences(in)
	case evaluate.HoldsSecret(in.name, value), in.isSensitive() && !config.IsEmpty(exact(value)):
		t.env.withhold(inputPrefix+in.name, in.Value, in.At)
	default:
		t.giveConstant(in, value)
	}
	return ""
}

func (t *inputTranslator) giveConstant(in input, value cty.Value) {
	t.unit.noteMachinePath("the input "+in.name, exact(value).Text(), in.At)
	given, ok := typed(in, value)
	switch {
	case value.IsNull():
		t.variables[in.name] = digest.Value{}
	case ok && !config.HoldsReference(given) && (in.declared || in.isOption):
		t.variables[in.name] = proposal.Literal(given)
	default:
		t.env.values[inputPrefix+in.name] = environmentText(value)
	}
}

// giveReferences passes on an input that holds other units' outputs. Like give, it returns an override.
func (t *inputTranslator) giveReferences(in input) (override string) {
	whole, fault := evaluate.Express(in.Value, in.At)
	if !t.unit.check(fault) {
		return ""
	}
	sensitive := t.references.readsSensitive(in.Value)
	if conversion := t.conversion(in, whole); conversion != "" && !sensitive {
		t.variables[in.name] = t.references.reference(&evaluate.Computed{Text: conversion, Reads: whole.Reads}, in.At)
	} else {
		t.variables[in.name] = t.references.withReferences(in.Value, in.At)
	}
	if !sensitive || !in.declared || in.isSensitive() {
		return ""
	}
	t.unit.report(differs(in.At, "the input %s gets a sensitive output, so an override file marks its variable sensitive", in.name).
		WithHint("if nyl adopt shows only that mark as a change, apply it; mark the variable in the module to keep both tools in step"))
	return "sensitive = true"
}

// conversion returns the expression that does to a value what its trip through TF_VAR_ does, or "" if that does nothing.
func (t *inputTranslator) conversion(in input, whole *evaluate.Computed) string {
	var kind driver.OutputType
	_, isTemplate := evaluate.SymbolOf(in.Value).(*evaluate.Template)
	switch {
	case isTemplate, strings.HasPrefix(whole.Text, "jsonencode("), strings.HasPrefix(whole.Text, "yamlencode("):
		kind = driver.OutputString
	case evaluate.SymbolOf(in.Value) == nil:
		kind = driver.OutputObject
	case whole.Plain && whole.Pointer == "":
		kind = t.references.producers.outputOf(whole.Reads[0]).Type
	}
	switch isString := kind == driver.OutputString; {
	case !in.declared:
	case !in.isText() && isString:
		return "jsondecode(" + whole.Text + ")"
	case in.isText() && (kind == driver.OutputObject || kind == driver.OutputArray):
		return "jsonencode(" + whole.Text + ")"
	case in.variable.Type == "" && !isString:
		return "try(tostring(" + whole.Text + "), jsonencode(" + whole.Text + "))"
	}
	return ""
}

// typed returns the value that a variable gets from an input's text, unless that text does not parse.
func typed(in input, value cty.Value) (digest.Value, bool) {
	isString := value.Type() == cty.String && !value.IsNull()
	switch {
	case in.isText() && (in.variable.Type == "" || evaluate.IsMap(value) || evaluate.IsList(value)):
		return digest.String(environmentText(value)), true
	case in.isText() || !isString:
		return exact(value), true
	}
	parsed, err := module.ReadVarFile("input.tfvars", []byte("value = "+value.AsString()+"\n"))
	return parsed["value"], err == nil && len(parsed) == 1
}

// exact converts a value that holds no symbol.
func exact(v cty.Value) digest.Value {
	value, _ := expression.FromCty(v)
	return value
}

// environmentText is the text that Terragrunt gives to TF_VAR_: a string as it is, and anything else as Go's JSON.
func environmentText(value cty.Value) string {
	if value.Type() == cty.String && !value.IsNull() {
		return value.AsString()
	}
	var text bytes.Buffer
	json.HTMLEscape(&text, exact(value).AppendJSON(nil))
	return strings.ReplaceAll(text.String(), "${", "$${")
}
