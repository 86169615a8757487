package terragrunt

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/expression"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/secret"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// arguments is what extra_arguments tell the tool.
type arguments struct {
	varFiles []string
	// options is each -var, and fromEnv each TF_VAR_ of env_vars, by variable.
	options, fromEnv map[string]evaluate.Setting
	backend          map[string]evaluate.Setting
	workspace        string
}

func (t *translation) readArguments() {
	t.arguments = arguments{options: map[string]evaluate.Setting{}, fromEnv: map[string]evaluate.Setting{}, backend: map[string]evaluate.Setting{}}
	t.readShell()
	for _, b := range t.terraform().All("extra_arguments") {
		commands := t.texts(b.Settings["commands"])
		if !hasAny(commands, "init", "plan", "apply") {
			continue
		}
		t.readEnvVars(b.Settings["env_vars"])
		t.readOptions(b.Settings["arguments"])
		if !hasAny(commands, "plan", "apply") {
			continue
		}
		for _, written := range t.texts(b.Settings["required_var_files"]) {
			t.addVarFile(written, b.At)
		}
		for _, written := range t.texts(b.Settings["optional_var_files"]) {
			// For a file outside the worktree, addVarFile gives the fault.
			if name := t.tree.Resolve(t.dir, written); t.tree.Exists(name) || !fs.ValidPath(name) && existsOnDisk(path.Join(t.tree.Root, name)) {
				t.addVarFile(written, b.At)
			}
		}
	}
	if t.arguments.workspace == config.DefaultWorkspace {
		t.arguments.workspace = ""
	}
}

// readShell looks for what this shell would tell the tool about the state.
func (t *translation) readShell() {
	if workspace, _ := t.host.LookupEnv("TF_WORKSPACE"); workspace != "" {
		t.arguments.workspace = workspace
		t.report(differs(t.config.At, "the workspace is fixed at the value that TF_WORKSPACE had during the import").WithHint("check that it is this unit's"))
	}
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"} {
		if options, _ := t.host.LookupEnv(name); strings.Contains(options, "-backend-config") || strings.Contains(options, "-state=") || strings.Contains(options, "-var") {
			t.report(evaluate.Faultf(t.config.At, "%s gives the tool backend settings or variables", name).WithHint("write them under backend, variables or varFiles"))
		}
	}
	if _, encrypts := t.host.LookupEnv("TF_ENCRYPTION"); encrypts && t.tool == config.OpenTofu {
		t.env.passthrough = append(t.env.passthrough, "TF_ENCRYPTION")
	}
}

func (t *translation) readEnvVars(all evaluate.Setting) {
	if !all.IsSet() || !evaluate.IsMap(all.Value) {
		t.text(all) // for its fault
		return
	}
	values := all.Value.AsValueMap()
	for _, name := range sortedKeys(values) {
		setting := evaluate.Setting{Value: values[name], At: all.At}
		variable, isInput := strings.CutPrefix(name, inputPrefix)
		from, _ := evaluate.SymbolOf(setting.Value).(*evaluate.Variable)
		source, isSecret := secretOf(setting.Value)
		switch {
		case !setting.IsSet():
		case isInput:
			t.arguments.fromEnv[variable] = setting
		case name == "TF_WORKSPACE":
			t.arguments.workspace = t.text(setting)
		case strings.HasPrefix(name, "TF_CLI_ARGS"):
			t.readOptions(evaluate.Setting{Value: textList(strings.Fields(t.text(setting))), At: all.At})
		case secret.CheckVariable(name) != nil:
			t.report(differs(all.At, "a unit can't have the environment variable %s, so it is left out", name))
		case from != nil && from.Name == name && (from.IsSet || from.Secret || from.Default == ""):
			t.env.passthrough = append(t.env.passthrough, name)
		case isSecret:
			t.giveFrom(name, source, all.At)
		case evaluate.HoldsSecret(name, t.evaluated.Freeze(setting.Value)):
			t.withhold(name, setting.Value, all.At)
		default:
			t.env.values[name] = t.text(setting)
			t.noteMachinePath("the environment variable "+name, t.env.values[name], all.At)
		}
	}
}

func textList(texts []string) cty.Value {
	items := make([]cty.Value, len(texts))
	for i, text := range texts {
		items[i] = cty.StringVal(text)
	}
	return cty.TupleVal(items)
}

func (t *translation) readOptions(list evaluate.Setting) {
	words := t.texts(list)
	for i := 0; i < len(words); i++ {
		option, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if !hasValue && i+1 < len(words) && slices.Contains([]string{"var", "var-file", "backend-config", "lock-timeout", "parallelism", "out"}, option) {
			i++
			value = words[i]
		}
		if !t.readOption(option, value, list.At) {
			if !strings.HasPrefix(words[i], "-") {
				option = "…" // it may be a secret
			}
			t.report(evaluate.Faultf(list.At, "nyl has no counterpart of the argument -%s", option))
		}
	}
}

func (t *translation) readOption(option, value string, at finding.Position) (known bool) {
	name, text, isPair := strings.Cut(value, "=")
	switch option {
	case "var":
		t.arguments.options[name] = evaluate.Setting{Value: cty.StringVal(text), At: at}
		return isPair
	case "var-file":
		t.addVarFile(value, at)
	case "backend-config":
		if isPair {
			t.arguments.backend[name] = evaluate.Setting{Value: cty.StringVal(text), At: at}
		} else {
			t.readBackendFile(value, at)
		}
	case "lock-timeout":
		t.setField(proposal.Field{Name: "lockTimeout", Value: digest.String(value)})
	case "parallelism":
		count, err := strconv.Atoi(value)
		t.setField(proposal.Field{Name: "parallelism", Value: digest.Int(count)})
		return err == nil
	case "lock", "refresh", "plugin-dir", "upgrade":
		t.report(differs(at, "nyl does not pass -%s to the tool", option))
	default:
		// These say how the tool is to talk, which nyl decides.
		return slices.Contains([]string{
			"", "input", "no-color", "auto-approve", "compact-warnings", "concise", "json", "out", "detailed-exitcode",
			"backend", "reconfigure", "migrate-state", "force-copy", "lockfile", "get", "consolidate-warnings",
		}, option)
	}
	return true
}

// argumentFile returns the file that an argument names. A relative path starts where the tool runs.
func (t *translation) argumentFile(written string, at finding.Position) (name string, found bool) {
	if name = t.tree.Real(t.tree.Resolve(t.dir, written)); !path.IsAbs(written) {
		if inModule := t.fileAt(path.Clean(written)); inModule != "" {
			name = inModule
		}
	}
	if found = t.tree.Exists(name); !found {
		t.report(evaluate.Faultf(at, "an argument names the file %s, which this worktree lacks", name))
	}
	return name, found
}

func (t *translation) addVarFile(written string, at finding.Position) {
	name, found := t.argumentFile(written, at)
	if !found {
		return
	}
	if t.tree.Ignored(name) {
		t.addExternal(name)
	}
	shown := t.shown(name)
	t.arguments.varFiles = append(slices.DeleteFunc(t.arguments.varFiles, func(earlier string) bool { return earlier == shown }), shown)
	for variable := range t.valuesIn(name) {
		delete(t.arguments.options, variable) // the later argument wins
	}
}

// valuesIn reads a variable file, which may be private. Validation reports one that does not parse.
func (t *translation) valuesIn(name string) map[string]digest.Value {
	content, _ := fs.ReadFile(t.tree.Disk, name)
	values, _ := module.ReadVarFile(name, content)
	return values
}

func (t *translation) readBackendFile(written string, at finding.Position) {
	name, found := t.argumentFile(written, at)
	if !found {
		return
	}
	content, err := t.tree.Read(name)
	values, syntax := module.ReadVarFile(name, content)
	if err != nil || syntax != nil {
		t.report(evaluate.Faultf(at, "the backend file %s is private, or does not parse", name).WithHint("write its settings under backend"))
	}
	for setting, value := range values {
		t.arguments.backend[setting] = evaluate.Setting{Value: expression.ToCty(value), At: at}
	}
}

func existsOnDisk(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
