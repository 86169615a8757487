package terragrunt

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
)

// hookTranslator turns a unit's hooks into nyl's. It adds the scripts that a remote module lacks to the files.
type hookTranslator struct {
	unit  *unitReader
	files *moduleFiles
}

func (h hookTranslator) translate() proposal.Field {
	stages := map[string]digest.Value{}
	for _, b := range h.unit.terraform().Blocks {
		if !strings.HasSuffix(b.Type, "_hook") || !h.unit.flag(b.Settings["if"], true) {
			continue
		}
		commands := h.unit.texts(b.Settings["commands"])
		if commands == nil {
			continue
		}
		wanted := stagesOf(b.Type, commands, h.unit.flag(b.Settings["run_on_error"], false))
		if wanted == nil {
			h.unit.report(differs(b.At, "the hook %q runs at no step that nyl has, so it is left out", b.Name).WithHint("to judge a plan, add the program under checks"))
			continue
		}
		program := h.hookProgram(b)
		if program == nil {
			continue
		}
		if patterns := h.unit.texts(b.Settings["on_errors"]); len(patterns) > 0 && !slices.Contains(patterns, ".*") {
			h.unit.report(differs(b.At, "the hook %q runs after every failure, since nyl has no on_errors", b.Name))
		}
		for _, stage := range wanted {
			stages[string(stage)] = digest.Array(append(stages[string(stage)].Items(), digest.Strings(forOperations(stage, commands, program)))...)
		}
	}
	return proposal.Field{Name: "hooks", Value: proposal.Literal(digest.Object(stages))}
}

// setUpCommands are those that Terragrunt runs before any plan.
func setUpCommands() []string { return []string{"terragrunt-read-config", "init-from-module", "init"} }

func stagesOf(hookType string, commands []string, alsoOnError bool) (stages []driver.Stage) {
	applies := hasAny(commands, "apply", "destroy")
	switch hookType {
	case "before_hook":
		if hasAny(commands, append(setUpCommands(), "plan")...) {
			return []driver.Stage{driver.BeforePlan}
		} else if applies {
			return []driver.Stage{driver.BeforeApply}
		}
	case "after_hook":
		if hasAny(commands, setUpCommands()...) {
			stages = append(stages, driver.BeforePlan)
		}
		if applies {
			stages = append(stages, driver.AfterApply)
		}
		if applies && alsoOnError {
			stages = append(stages, driver.OnFailure)
		}
	case "error_hook":
		if applies || hasAny(commands, "init", "plan") {
			return []driver.Stage{driver.OnFailure}
		}
	}
	return stages
}

// forOperations keeps a hook for apply alone out of a teardown, and one for destroy alone out of an apply.
func forOperations(stage driver.Stage, commands, program []string) []string {
	onApply, onDestroy := slices.Contains(commands, "apply"), slices.Contains(commands, "destroy")
	if stage == driver.BeforePlan || onApply == onDestroy {
		return program
	}
	operation := "apply"
	if onDestroy {
		operation = "destroy"
	}
	return append([]string{"sh", "-c", `[ "$NYL_OPERATION" != ` + operation + ` ] || exec "$@"`, "sh"}, program...)
}

// hookProgram returns a hook's arguments for a run in the module's folder of a checkout, or nil.
func (h hookTranslator) hookProgram(b *evaluate.Block) []string {
	program := h.unit.texts(b.Settings["execute"])
	script := strings.Join(program, " ")
	switch {
	case program == nil:
		return nil
	case argumentsHoldSecret(program):
		h.unit.report(evaluate.Faultf(b.At, "the hook %q holds a secret, so it is left out", b.Name).
			WithHint("add it under hooks, and give it the secret through env.secrets"))
		return nil
	case strings.Contains(script, "workspace select") || strings.Contains(script, "workspace new"):
		h.unit.report(evaluate.Faultf(b.At, "the hook %q chooses the workspace, and so the state", b.Name).WithHint("set workspace to that name"))
		return nil
	}
	if strings.Contains(script, inputPrefix) {
		h.unit.report(differs(b.At, "the hook %q reads an input, and nyl does not put variables into the environment", b.Name).
			WithHint("repeat the value under env.values"))
	}
	folder := h.unit.text(b.Settings["working_dir"])
	if folder == "" && hasAny(h.unit.texts(b.Settings["commands"]), "terragrunt-read-config", "init-from-module") {
		folder = path.Join(h.unit.tree.Root, h.unit.dir)
	}
	if folder = h.inCheckout(folder); folder != "" && folder != "." {
		// Paths in its arguments would start elsewhere, so they stay absolute.
		program = append([]string{"sh", "-c", `cd "$0" && exec "$@"`, folder}, program...)
	} else {
		for i := range program {
			program[i] = h.inCheckout(program[i])
		}
	}
	h.unit.noteMachinePath("the hook "+digest.String(b.Name).String(), strings.Join(program, " "), b.At)
	return program
}

// inCheckout spells the absolute path of a committed file from the module's folder. Any other word stays as it is.
func (h hookTranslator) inCheckout(word string) string {
	if !path.IsAbs(word) {
		return word
	}
	name := h.unit.tree.Real(h.unit.tree.Resolve(".", word))
	info, absent := fs.Stat(h.files.tracked.FS, name)
	switch {
	case absent != nil:
		return word
	case h.files.origin.dir != "":
		if word = relativePath(h.files.origin.dir, name); strings.HasPrefix(word, "../") || word == "." || word == ".." {
			return word
		}
		return "./" + word
	case info.IsDir():
		return word
	}
	// A checkout of a remote module has none of the project's files.
	if i := slices.IndexFunc(h.files.extras, func(extra config.ExtraFile) bool { return extra.Source == h.unit.tree.Display(name) }); i >= 0 {
		return "./" + h.files.extras[i].Destination
	}
	destination := path.Join("nyl_hooks", name)
	h.files.putExtra(config.ExtraFile{Source: h.unit.tree.Display(name), Destination: destination})
	return "./" + destination
}

// relativePath takes two paths from the worktree root.
func relativePath(from, to string) string {
	result, _ := filepath.Rel("/"+from, "/"+to) // both are absolute
	return result
}
