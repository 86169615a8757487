package scaffold

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"go.yaml.in/yaml/v3"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// unknownValue stands for a shell variable that only the Atlantis server has.
const unknownValue = "\x00"

// workflowReader carries the steps of an Atlantis workflow over to a setup.
type workflowReader struct {
	root  *root
	setup *setup
	// shell is the variables that a step's words can use.
	shell map[string]string
	at    finding.Position
}

func (r *root) followWorkflow(s *setup, p *atlantisProject) {
	s.variables, s.envValues = map[string]digest.Value{}, map[string]digest.Value{}
	fromHome, _ := filepath.Rel(p.home, p.dir) // both start at the worktree root
	w := workflowReader{root: r, setup: s, at: p.at, shell: map[string]string{
		"WORKSPACE": p.Workspace, "PROJECT_NAME": p.Name, "REPO_REL_DIR": fromHome, "DIR": ".", "PLANFILE": "plan", "SHOWFILE": "show",
	}}
	if p.workflow == nil && p.Workflow != "" {
		s.note(doubt("the Atlantis workflow %q is defined on the server, so its arguments are not carried over", p.Workflow).
			WithHint("write its -backend-config under backend, and its -var-file under varFiles").At(p.at))
	}
	if p.workflow != nil {
		for _, step := range p.workflow.Plan.Steps {
			w.step(step, true)
		}
		for _, step := range p.workflow.Apply.Steps {
			w.step(step, false)
		}
	}
	// Atlantis adds this file by itself.
	byWorkspace := path.Join("env", p.Workspace+".tfvars")
	if _, err := fs.Stat(r.repository.Disk, path.Join(r.dir, byWorkspace)); err == nil {
		w.varFile(byWorkspace)
	}
	if p.workflow == nil && p.Workflow != "" && s.varFiles == nil {
		r.chooseVarFiles(s, false)
	}
}

// step reads one step. An apply takes a saved plan, so its arguments say nothing of the unit.
func (w workflowReader) step(node yaml.Node, plans bool) {
	type arguments struct {
		ExtraArgs []string `yaml:"extra_args"`
	}
	var step struct {
		Init     arguments `yaml:"init"`
		Plan     arguments `yaml:"plan"`
		Run      yaml.Node `yaml:"run"`
		MultiEnv yaml.Node `yaml:"multienv"`
		Env      struct{ Name, Value, Command string }
	}
	w.at.Line = node.Line
	if node.Kind == yaml.ScalarNode || node.Alias != nil && node.Alias.Kind == yaml.ScalarNode {
		return
	}
	if err := node.Decode(&step); err != nil {
		w.refuse("a step of the Atlantis workflow can't be read")
		return
	}
	switch {
	case step.Env.Name != "":
		w.environment(step.Env.Name, step.Env.Value, step.Env.Command != "")
	case !step.MultiEnv.IsZero():
		w.setup.note(doubt("a multienv step of the Atlantis workflow is not carried over").WithHint("give its variables through env.credentials").At(w.at))
	case !step.Run.IsZero():
		var long struct{ Command string }
		if step.Run.Decode(&long.Command) != nil {
			_ = step.Run.Decode(&long) // with no command, it is reported as not carried over
		}
		w.script(long.Command, plans)
	case plans:
		// Atlantis joins the arguments, and gives them to a shell.
		w.arguments(w.split(strings.Join(slices.Concat(step.Init.ExtraArgs, step.Plan.ExtraArgs), " ")))
	}
}

func (w workflowReader) refuse(reason string) {
	w.setup.note(undecided("%s", reason).WithHint("write what it gives under backend, workspace, varFiles or variables").At(w.at))
}

func (w workflowReader) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if value, ok := w.shell[name]; ok {
			return value
		}
		return unknownValue
	})
}

func (w workflowReader) split(line string) []string {
	words, err := shellquote.Split(w.expand(strings.NewReplacer("$(", unknownValue, "`", unknownValue).Replace(line)))
	if err != nil {
		w.refuse("a step of the Atlantis workflow has a quote that is not closed")
	}
	return words
}

func (w workflowReader) environment(name, value string, isComputed bool) {
	variable := w.root.module.Variables[strings.TrimPrefix(name, "TF_VAR_")]
	isSecret := isCredential(name, digest.String(value)) || strings.HasPrefix(name, "TF_VAR_") && (variable.Sensitive || variable.Ephemeral)
	switch {
	case isComputed && (name == "TF_WORKSPACE" || strings.HasPrefix(name, "TF_CLI_ARGS")):
		w.refuse("the Atlantis workflow computes " + name)
	case name == "TF_WORKSPACE":
		w.setup.workspace = value
	case strings.HasPrefix(name, "TF_CLI_ARGS"):
		w.arguments(w.split(value))
	case secret.CheckVariable(name) != nil: // nyl sets it by itself
	case isComputed || isSecret:
		delete(w.shell, name)
		w.setup.passthrough = append(w.setup.passthrough, name)
		w.setup.note(doubt("the Atlantis workflow sets %s, which the unit takes from nyl's environment", name).
			WithHint("export it, or give it through env.secrets or env.credentials").At(w.at))
	default:
		w.shell[name], w.setup.envValues[name] = value, digest.String(value)
	}
}

// script takes the arguments of the tool's own commands. Any other command is for the user to move.
func (w workflowReader) script(text string, plans bool) {
	text = strings.NewReplacer("\\\n", " ", "&&", "\n", "||", "\n", ";", "\n").Replace(text)
	for line := range strings.Lines(text) {
		program, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		isTool := strings.HasPrefix(program, "terraform") || strings.HasPrefix(program, "tofu")
		switch {
		case isTool && plans:
			w.arguments(w.split(line))
		case isTool || program == "" || program[0] == '#' || program == "echo" || program == "rm" && strings.Contains(line, ".terraform"):
		case plans && (program == "cd" || strings.Contains(line, "backend") || strings.Contains(line, "workspace")):
			w.refuse("a run step of the Atlantis workflow may choose the state")
		default:
			w.setup.note(doubt("a run step of the Atlantis workflow is not carried over").WithHint("move it to the unit's hooks or checks").At(w.at))
		}
	}
}

func (w workflowReader) arguments(words []string) {
	if len(words) > 3 && words[1] == "workspace" && (words[2] == "select" || words[2] == "new") {
		if at := slices.IndexFunc(words[3:], func(word string) bool { return !strings.HasPrefix(word, "-") }); at >= 0 {
			words = []string{"-workspace", words[3+at]}
		}
	}
	for i := 0; i < len(words); i++ {
		flag, value, isJoined := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		apply := map[string]func(string){
			"backend-config": w.backendConfig, "var-file": w.varFile, "var": w.variable,
			"workspace": func(name string) { w.setup.workspace = name },
			"chdir":     func(string) { w.refuse("the Atlantis workflow runs the tool in another folder") },
		}[flag]
		if apply == nil || !strings.HasPrefix(words[i], "-") {
			continue
		}
		if !isJoined && i+1 < len(words) {
			i++
			value = words[i]
		}
		if !strings.Contains(value, unknownValue) {
			apply(value)
		} else if name, _, _ := strings.Cut(value, "="); flag == "var" {
			w.environment("TF_VAR_"+name, "", true)
		} else {
			w.refuse("the Atlantis workflow passes -" + flag + " a value that only its server knows")
		}
	}
}

func (w workflowReader) file(written string) (settingsFile, bool) {
	name := path.Join(w.root.dir, written)
	if path.IsAbs(written) || !fs.ValidPath(name) {
		w.refuse("the Atlantis workflow reads " + written + ", which lies outside the repository")
		return settingsFile{}, false
	}
	w.setup.filesName = cmp.Or(w.setup.filesName, w.root.environmentIn(written))
	return w.root.readSettingsFile(name), true
}

func (w workflowReader) backendConfig(value string) {
	if name, setting, isPair := strings.Cut(value, "="); isPair {
		w.setup.configure(map[string]digest.Value{name: digest.String(setting)})
	} else if file, ok := w.file(value); ok {
		w.setup.configure(file.values)
		w.setup.note(file.faults...)
	}
}

func (w workflowReader) varFile(written string) {
	if file, ok := w.file(written); ok {
		w.setup.varFiles = append(slices.DeleteFunc(w.setup.varFiles, func(other settingsFile) bool { return other.path == file.path }), file)
	}
}

func (w workflowReader) variable(assignment string) {
	name, text, _ := strings.Cut(assignment, "=")
	switch declared, ok := w.root.module.Variables[name]; {
	case !ok: // workflows are shared, and a module takes only what it declares
	case declared.Sensitive || declared.Ephemeral || isCredential(name, digest.String(text)):
		w.environment("TF_VAR_"+name, "", true)
	case !slices.Contains([]string{"", "string", "number", "bool"}, declared.Type): // the tools read the value as HCL
		values, err := module.ReadVarFile("value.tfvars", []byte("value = "+text))
		if isCredential(name, values["value"]) {
			w.environment("TF_VAR_"+name, "", true)
		} else if w.setup.variables[name] = values["value"]; err != nil {
			w.refuse("the value that the Atlantis workflow gives to variable " + name + " does not parse")
		}
	default:
		w.setup.variables[name] = digest.String(text)
	}
}

// isCredential goes by the name, and by a value such as a URL with a password.
func isCredential(name string, value digest.Value) bool {
	return secret.IsCredentialName(name) || config.IsCredential("", name, value)
}
