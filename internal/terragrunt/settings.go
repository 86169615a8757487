package terragrunt

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/lazy"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
)

// mostAttempts is the most that retry.attempts may be.
const mostAttempts = 20

// translateRetry joins all rules into nyl's one, with the most attempts and the longest pause of any.
func translateRetry(u *unitReader, rest *fields) {
	var patterns []string
	var attempts, seconds int
	take := func(b *evaluate.Block, attemptsName, secondsName string) {
		number := func(name string) int {
			n, _ := strconv.Atoi(u.text(b.Settings[name])) // 0 stands for nyl's default
			return n
		}
		for _, pattern := range u.texts(b.Settings["retryable_errors"]) {
			if strings.HasPrefix(pattern, "!") {
				u.report(differs(b.At, "nyl has no pattern that forbids a retry, so %q is left out", pattern))
			} else if !slices.Contains(patterns, pattern) {
				patterns = append(patterns, pattern)
			}
		}
		attempts, seconds = max(attempts, number(attemptsName)), max(seconds, number(secondsName))
	}
	take(u.config, "retry_max_attempts", "retry_sleep_interval_sec")
	errors := u.config.First("errors")
	for _, rule := range errors.All("retry") {
		take(rule, "max_attempts", "sleep_interval_sec")
	}
	for _, rule := range errors.All("ignore") {
		u.report(differs(rule.At, "nyl ignores no error, so the rule %q is left out", rule.Name))
	}
	if patterns == nil {
		return
	}
	retry := digest.Object(nil).With("errors", proposal.Literal(digest.Strings(patterns)))
	if attempts > 0 {
		retry = retry.With("attempts", digest.Int(min(attempts, mostAttempts)))
	}
	if seconds > 0 {
		retry = retry.With("delay", digest.String(strconv.Itoa(seconds)+"s"))
	}
	rest.set(proposal.Field{Name: "retry", Value: retry})
}

// translateRole assumes iam_role for each run, with the AWS CLI.
func translateRole(u *unitReader, host evaluate.Host, env *environment) {
	settings := u.config.Settings
	role := u.text(settings["iam_role"])
	for _, variable := range []string{"TERRAGRUNT_IAM_ROLE", "TG_IAM_ASSUME_ROLE"} {
		if set, _ := host.LookupEnv(variable); set != "" {
			role = set
			u.report(differs(u.config.At, "the role is fixed at the value that %s had during the import", variable))
		}
	}
	if role == "" {
		return
	}
	at := cmp.Or(settings["iam_role"].At, u.config.At)
	if token := settings["iam_web_identity_token"]; token.IsSet() {
		u.report(evaluate.Faultf(token.At, "nyl does not assume a role with a web identity token").WithHint("write a command for it under env.credentials"))
		return
	}
	if u.evaluated.AsksAccount && host.Run != nil {
		u.report(evaluate.Faultf(at, "Terragrunt asks for the AWS account after it has assumed iam_role, and the import asked without that role").
			WithHint("check each account id in the unit, above all in backend"))
	}
	command := []string{
		"aws", "sts", "assume-role", "--role-arn", role, "--role-session-name", cmp.Or(u.text(settings["iam_assume_role_session_name"]), "nyl"),
		"--output", "json", "--query", "Credentials.{AWS_ACCESS_KEY_ID: AccessKeyId, AWS_SECRET_ACCESS_KEY: SecretAccessKey, AWS_SESSION_TOKEN: SessionToken}",
	}
	if seconds := u.text(settings["iam_assume_role_duration"]); seconds != "" {
		command = append(command, "--duration-seconds", seconds)
	}
	env.credentials = command
}

var exactVersion = lazy.Regexp(`^\s*=?\s*v?(\d+\.\d+\.\d+)\s*$`)

// translateSafeguards carries over what keeps a unit from the wrong tool or a destroy.
func translateSafeguards(u *unitReader, source origin, rest *fields) {
	if version := exactVersion().FindStringSubmatch(u.text(u.config.Settings["terraform_version_constraint"])); version != nil {
		rest.set(proposal.Field{Name: "version", Value: digest.String(version[1])})
	}
	if u.flag(u.config.Settings["prevent_destroy"], false) {
		rest.set(proposal.Field{Name: "deletionPolicy", Value: digest.String("Retain"), Comment: "Terragrunt has prevent_destroy."})
	}
	if source.refUnknown {
		rest.set(proposal.Field{Name: "policy", Value: digest.String("observe"), Comment: "Remove this when source.module has the deployed ref."})
	}
	if engine := u.config.First("engine"); engine.Type != "" {
		u.report(differs(engine.At, "nyl runs the tool itself, and uses no engine"))
	}
}
