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

// argumentReader reads extra_arguments, and what the shell adds to them.
type argumentReader struct {
	unit      *unitReader
	files     *moduleFiles
	env       *environment
	rest      *fields
	tool      config.Tool
	lookupEnv lookupFunc

	arguments arguments
}

func (r *argumentReader) read() arguments {
	r.arguments = arguments{options: map[string]evaluate.Setting{}, fromEnv: map[string]evaluate.Setting{}, backend: map[string]evaluate.Setting{}}
	r.readShell()
	for _, b := range r.unit.terraform().All("extra_arguments") {
		commands := r.unit.texts(b.Settings["commands"])
		if !hasAny(commands, "init", "plan", "apply") {
			continue
		}
		r.readEnvVars(b.Settings["env_vars"])
		r.readOptions(b.Settings["arguments"])
		if !hasAny(commands, "plan", "apply") {
			continue
		}
		for _, written := range r.unit.texts(b.Settings["required_var_files"]) {
			r.addVarFile(written, b.At)
		}
		for _, written := range r.unit.texts(b.Settings["optional_var_files"]) {
			// For a file outside the worktree, addVarFile gives the fault.
			if name := r.unit.tree.Resolve(r.unit.dir, written); r.unit.tree.Exists(name) || !fs.ValidPath(name) && existsOnDisk(path.Join(r.unit.tree.Root, name)) {
				r.addVarFile(written, b.At)
			}
		}
	}
	if r.arguments.workspace == config.DefaultWorkspace {
		r.arguments.workspace = ""
	}
	return r.arguments
}

// readShell looks for what this shell would tell the tool about the state.
func (r *argumentReader) readShell() {
	if workspace, _ := r.lookupEnv("TF_WORKSPACE"); workspace != "" {
		r.arguments.workspace = workspace
		r.unit.report(differs(r.unit.config.At, "the workspace is fixed at the value that TF_WORKSPACE had during the import").WithHint("check that it is this unit's"))
	}
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"} {
		if options, _ := r.lookupEnv(name); strings.Contains(options, "-backend-config") || strings.Contains(options, "-state=") || strings.Contains(options, "-var") {
			r.unit.report(evaluate.Faultf(r.unit.config.At, "%s gives the tool backend settings or variables", name).WithHint("write them under backend, variables or varFiles"))
		}
	}
	if _, encrypts := r.lookupEnv("TF_ENCRYPTION"); encrypts && r.tool == config.OpenTofu {
		r.env.passthrough = append(r.env.passthrough, "TF_ENCRYPTION")
	}
}

func (r *argumentReader) readEnvVars(all evaluate.Setting) {
	if !all.IsSet() || !evaluate.IsMap(all.Value) {
		r.unit.text(all) // for its fault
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
			r.arguments.fromEnv[variable] = setting
		case name == "TF_WORKSPACE":
			r.arguments.workspace = r.unit.text(setting)
		case strings.HasPrefix(name, "TF_CLI_ARGS"):
			r.readOptions(evaluate.Setting{Value: textList(strings.Fields(r.unit.text(setting))), At: all.At})
		case secret.CheckVariable(name) != nil:
			r.unit.report(differs(all.At, "a unit can't have the environment variable %s, so it is left out", name))
		case from != nil && from.Name == name && (from.IsSet || from.Secret || from.Default == ""):
			r.env.passthrough = append(r.env.passthrough, name)
		case isSecret:
			r.env.giveFrom(name, source, all.At)
		case evaluate.HoldsSecret(name, r.unit.evaluated.Freeze(setting.Value)):
			r.env.withhold(name, setting.Value, all.At)
		default:
			r.env.values[name] = r.unit.text(setting)
			r.unit.noteMachinePath("the environment variable "+name, r.env.values[name], all.At)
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

func (r *argumentReader) readOptions(list evaluate.Setting) {
	words := r.unit.texts(list)
	for i := 0; i < len(words); i++ {
		option, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if !hasValue && i+1 < len(words) && slices.Contains([]string{"var", "var-file", "backend-config", "lock-timeout", "parallelism", "out"}, option) {
			i++
			value = words[i]
		}
		if !r.readOption(option, value, list.At) {
			if !strings.HasPrefix(words[i], "-") {
				option = "…" // it may be a secret
			}
			r.unit.report(evaluate.Faultf(list.At, "nyl has no counterpart of the argument -%s", option))
		}
	}
}

func (r *argumentReader) readOption(option, value string, at finding.Position) (known bool) {
	name, text, isPair := strings.Cut(value, "=")
	switch option {
	case "var":
		r.arguments.options[name] = evaluate.Setting{Value: cty.StringVal(text), At: at}
		return isPair
	case "var-file":
		r.addVarFile(value, at)
	case "backend-config":
		if isPair {
			r.arguments.backend[name] = evaluate.Setting{Value: cty.StringVal(text), At: at}
		} else {
			r.readBackendFile(value, at)
		}
	case "lock-timeout":
		r.rest.set(proposal.Field{Name: "lockTimeout", Value: digest.String(value)})
	case "parallelism":
		count, err := strconv.Atoi(value)
		r.rest.set(proposal.Field{Name: "parallelism", Value: digest.Int(count)})
		return err == nil
	case "lock", "refresh", "plugin-dir", "upgrade":
		r.unit.report(differs(at, "nyl does not pass -%s to the tool", option))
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
func (r *argumentReader) argumentFile(written string, at finding.Position) (name string, found bool) {
	if name = r.unit.tree.Real(r.unit.tree.Resolve(r.unit.dir, written)); !path.IsAbs(written) {
		if inModule := r.files.fileAt(path.Clean(written)); inModule != "" {
			name = inModule
		}
	}
	if found = r.unit.tree.Exists(name); !found {
		r.unit.report(evaluate.Faultf(at, "an argument names the file %s, which this worktree lacks", name))
	}
	return name, found
}

func (r *argumentReader) addVarFile(written string, at finding.Position) {
	name, found := r.argumentFile(written, at)
	if !found {
		return
	}
	if r.unit.tree.Ignored(name) {
		r.files.addExternal(name)
	}
	shown := r.unit.tree.Display(name)
	r.arguments.varFiles = append(slices.DeleteFunc(r.arguments.varFiles, func(earlier string) bool { return earlier == shown }), shown)
	for variable := range valuesIn(r.unit.tree, name) {
		delete(r.arguments.options, variable) // the later argument wins
	}
}

// valuesIn reads a variable file, which may be private. Validation reports one that does not parse.
func valuesIn(tree *evaluate.Tree, name string) map[string]digest.Value {
	content, _ := fs.ReadFile(tree.Disk, name)
	values, _ := module.ReadVarFile(name, content)
	return values
}

func (r *argumentReader) readBackendFile(written string, at finding.Position) {
	name, found := r.argumentFile(written, at)
	if !found {
		return
	}
	content, err := r.unit.tree.Read(name)
	values, syntax := module.ReadVarFile(name, content)
	if err != nil || syntax != nil {
		r.unit.report(evaluate.Faultf(at, "the backend file %s is private, or does not parse", name).WithHint("write its settings under backend"))
	}
	for setting, value := range values {
		r.arguments.backend[setting] = evaluate.Setting{Value: expression.ToCty(value), At: at}
	}
}

func existsOnDisk(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
