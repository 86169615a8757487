package terragrunt

import (
	"slices"

	"nyl/internal/terragrunt/evaluate"
)

// checkKnownParts refuses what a later Terragrunt may have added, since that could move the state.
func checkKnownParts(u *unitReader) {
	checkParts(u, u.config,
		"terraform", "remote_state", "generate", "inputs", "dependency", "dependencies", "feature", "exclude", "errors", "engine",
		"skip", "prevent_destroy", "download_dir", "terraform_binary", "terraform_version_constraint", "terragrunt_version_constraint",
		"iam_role", "iam_assume_role_duration", "iam_assume_role_session_name", "iam_web_identity_token",
		"retryable_errors", "retry_max_attempts", "retry_sleep_interval_sec")
	checkParts(u, u.terraform(),
		"source", "include_in_copy", "exclude_from_copy", "copy_terraform_lock_file", "mutable", "extra_arguments", "before_hook", "after_hook", "error_hook")
}

func checkParts(u *unitReader, b *evaluate.Block, known ...string) {
	for _, name := range sortedKeys(b.Settings) {
		if setting := b.Settings[name]; setting.IsSet() && !slices.Contains(known, name) {
			u.report(evaluate.Faultf(setting.At, "nyl does not know the setting %s", name))
		}
	}
	for _, nested := range b.Blocks {
		if !slices.Contains(known, nested.Type) {
			u.report(evaluate.Faultf(nested.At, "nyl does not know the block %s", nested.Type))
		}
	}
}

// checkExcluded reports whether Terragrunt does not run the unit.
func checkExcluded(u *unitReader) (excluded bool) {
	const hint = "enable the unit when it is to run"
	if u.flag(u.evaluated.Skip, false) {
		excluded = true
		u.report(evaluate.Faultf(u.evaluated.Skip.At, "Terragrunt skips the unit").WithHint(hint))
	}
	exclude := u.config.First("exclude")
	if !u.flag(exclude.Settings["if"], false) {
		return excluded
	}
	if excluded = excluded || hasAny(u.texts(exclude.Settings["actions"]), "all", "all_except_output", "plan", "apply"); excluded {
		u.report(evaluate.Faultf(exclude.At, "Terragrunt excludes the unit").WithHint(hint))
	} else {
		u.report(differs(exclude.At, "nyl does not exclude a unit from single commands").WithHint("to forbid a destroy, set policy: apply"))
	}
	return excluded
}
