package terragrunt

import (
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// translation is a Terragrunt unit on its way to a manifest. Its texts are
// plain: only document spells them so that none is taken for a placeholder.
type translation struct {
	*importer
	dir       string
	evaluated *evaluate.Unit
	config    *evaluate.Block
	findings  finding.List

	tool   config.Tool
	origin origin
	extras []config.ExtraFile
	// external is the files that Git ignores and the unit needs.
	external []string
	// module is the root module with its extra files. For a remote source it has those alone.
	module    *module.Module
	arguments arguments
	state     state
	variables map[string]digest.Value
	env       environment
	reads     []evaluate.Output
	// excluded says that Terragrunt does not run the unit.
	excluded bool
	// rest is the fields that nothing else depends on.
	rest []proposal.Field
}

func newTranslation(im *importer, dir string) *translation {
	return &translation{
		importer: im, dir: dir, tool: im.usualTool, config: &evaluate.Block{}, findings: slices.Clone(im.places[dir].findings),
		variables: map[string]digest.Value{}, env: environment{values: map[string]string{}, secrets: map[string]secretSource{}},
	}
}

func (t *translation) translate() {
	t.chooseTool()
	if t.findings.HasErrors() {
		return
	}
	t.evaluated = evaluate.Evaluate(t.tree, t.host, t.dir, t.places[t.dir].file)
	if !t.check(t.evaluated.Fault) {
		return
	}
	t.config = t.evaluated.Config
	t.chooseTool()
	t.checkKnownParts()
	t.checkExcluded()
	t.locateSource()
	t.copyFiles()
	t.generateFiles()
	t.readArguments()
	t.translateHooks()
	t.loadModule()
	t.translateInputs()
	if t.module != nil {
		t.loadModule() // with the values, which may name files and backend settings
	}
	t.locateState()
	t.translateRetry()
	t.translateRole()
	t.translateSafeguards()
	t.findings = append(t.findings, t.evaluated.Notes...)
}

func (t *translation) terraform() *evaluate.Block { return t.config.First("terraform") }

// check keeps a fault, and reports whether there was none.
func (t *translation) check(fault *finding.Finding) bool {
	if fault != nil {
		t.report(*fault)
	}
	return fault == nil
}

func (t *translation) report(f finding.Finding) {
	if !slices.Contains(t.findings, f) {
		t.findings = append(t.findings, f)
	}
}

// differs makes the warning of something that the unit does otherwise than Terragrunt.
func differs(at finding.Position, format string, args ...any) finding.Finding {
	return finding.Warnf(evaluate.CodeDiffers, format, args...).At(at)
}

// text, texts and flag return a setting that must be known now. One that isn't disables the unit.
func (t *translation) text(s evaluate.Setting) string {
	text, fault := t.evaluated.Text(s)
	t.check(fault)
	return text
}

func (t *translation) texts(s evaluate.Setting) []string {
	texts, fault := t.evaluated.Texts(s)
	t.check(fault)
	return texts
}

func (t *translation) flag(s evaluate.Setting, fallback bool) bool {
	flag, fault := t.evaluated.Flag(s, fallback)
	t.check(fault)
	return flag
}

// noteMachinePath warns of a text that has this clone's path in it.
func (t *translation) noteMachinePath(what, text string, at finding.Position) {
	if strings.Contains(text, t.tree.Root) {
		t.report(differs(at, "%s holds an absolute path into this clone, which other machines may lack", what).
			WithHint("to share the project, use a path that all of them have"))
	}
}

// checkKnownParts refuses what a later Terragrunt may have added, since that could move the state.
func (t *translation) checkKnownParts() {
	t.checkParts(t.config,
		"terraform", "remote_state", "generate", "inputs", "dependency", "dependencies", "feature", "exclude", "errors", "engine",
		"skip", "prevent_destroy", "download_dir", "terraform_binary", "terraform_version_constraint", "terragrunt_version_constraint",
		"iam_role", "iam_assume_role_duration", "iam_assume_role_session_name", "iam_web_identity_token",
		"retryable_errors", "retry_max_attempts", "retry_sleep_interval_sec")
	t.checkParts(t.terraform(),
		"source", "include_in_copy", "exclude_from_copy", "copy_terraform_lock_file", "mutable", "extra_arguments", "before_hook", "after_hook", "error_hook")
}

func (t *translation) checkParts(b *evaluate.Block, known ...string) {
	for _, name := range sortedKeys(b.Settings) {
		if setting := b.Settings[name]; setting.IsSet() && !slices.Contains(known, name) {
			t.report(evaluate.Faultf(setting.At, "nyl does not know the setting %s", name))
		}
	}
	for _, nested := range b.Blocks {
		if !slices.Contains(known, nested.Type) {
			t.report(evaluate.Faultf(nested.At, "nyl does not know the block %s", nested.Type))
		}
	}
}

func (t *translation) checkExcluded() {
	const hint = "enable the unit when it is to run"
	if t.flag(t.evaluated.Skip, false) {
		t.excluded = true
		t.report(evaluate.Faultf(t.evaluated.Skip.At, "Terragrunt skips the unit").WithHint(hint))
	}
	exclude := t.config.First("exclude")
	if !t.flag(exclude.Settings["if"], false) {
		return
	}
	if t.excluded = t.excluded || hasAny(t.texts(exclude.Settings["actions"]), "all", "all_except_output", "plan", "apply"); t.excluded {
		t.report(evaluate.Faultf(exclude.At, "Terragrunt excludes the unit").WithHint(hint))
	} else {
		t.report(differs(exclude.At, "nyl does not exclude a unit from single commands").WithHint("to forbid a destroy, set policy: apply"))
	}
}

func hasAny(list []string, wanted ...string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return slices.Contains(wanted, item) })
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
