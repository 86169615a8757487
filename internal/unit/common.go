package unit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/unit/exact"
)

func (r *report) governing(spec exact.Node, info driver.Info) Governing {
	g := Governing{
		Approval: r.approval(spec.Field("approval"), info),
		Policy:   policyOf(spec.Field("policy")),
		Checks:   r.checks(spec.Field("checks")),
		Sync:     r.sync(spec.Field("sync")),
		Retain:   spec.Field("deletionPolicy").Text == "Retain",
		Timeout:  r.span(spec.Field("timeout")),
		Retry:    r.retry(spec.Field("retry")),
		Publish:  r.publish(spec),
	}
	if len(g.Checks) > 0 && !info.Plans {
		r.invalid(spec.Field("checks"), "remove them", "checks judge a plan, and kind %s has none", info.Kind)
	}
	r.refusePublicSecrets(spec.Field("outputs"))
	for _, entry := range spec.Field("dependsOn").Items() {
		g.DependsOn = append(g.DependsOn, Dependency{Unit: Name(nameIn(entry, "unit").Text), Track: entry.Field("track").IsTrue()})
	}
	return g
}

func (r *report) approval(n exact.Node, info driver.Info) Approval {
	bind, requireDigest := n.Field("bind"), n.Field("requireDigest")
	approval := Approval{Manual: nameIn(n, "mode").Text == "manual", BindPlan: bind.Text == "plan", RequireDigest: requireDigest.IsTrue()}
	if approval.BindPlan && !info.Plans {
		r.invalid(bind, "write approval: manual", "bind: plan needs a plan, and kind %s has none", info.Kind)
	}
	if approval.RequireDigest && !info.Plans {
		r.invalid(requireDigest, "write approval: manual", "requireDigest needs a plan, and kind %s has none", info.Kind)
	}
	if !approval.Manual {
		return Approval{}
	}
	return approval
}

func policyOf(n exact.Node) Policy {
	switch n.Text {
	case "observe-only":
		return PolicyObserve
	case "create-update-only":
		return PolicyApply
	default:
		return Policy(n.Text)
	}
}

func (r *report) checks(list exact.Node) []Check {
	var checks []Check
	seen := map[string]finding.Position{}
	for _, entry := range list.Items() {
		name := entry.Field("name")
		if first, taken := seen[name.Text]; taken && name.Exists() {
			r.add(duplicate("check", name.Text, first, name.Position))
		}
		seen[name.Text] = name.Position
		checks = append(checks, Check{
			Name: name.Text, Command: entry.Field("command").Texts(),
			Advisory: entry.Field("severity").Text == "warning", AlwaysReported: entry.Field("report").Text == "always",
		})
	}
	return checks
}

// isKnownText reports whether a node is text whose placeholders were all filled.
// Whatever else it is has been reported by the schema.
func isKnownText(n exact.Node) bool { return n.Type == digest.TypeString && n.Fault == nil }

func (r *report) span(n exact.Node) Duration {
	span, ok := parseSpan(n.Text)
	if !ok && isKnownText(n) {
		r.invalid(n, "write a positive number with a unit, such as 90s, 30m, 12h or 1d", "%s %q is not a span of time", n.Name, n.Text)
	}
	return span
}

func (r *report) sync(n exact.Node) *Sync {
	period, schedule, timezone := n.Field("period"), n.Field("schedule"), n.Field("timezone")
	s := Sync{
		Period: r.span(period), Schedule: schedule.Text, Timezone: timezone.Text,
		Policy: cmp.Or(policyOf(n.Field("policy")), PolicyObserve),
	}
	if _, err := loadZone(s.Timezone); err != nil && isKnownText(timezone) {
		r.invalid(timezone, "name a zone such as Europe/Berlin or UTC", "%v", err)
	}
	if isKnownText(schedule) {
		// Any start will do that has a leap day within the years that are searched.
		if _, err := (Sync{Schedule: cmp.Or(s.Schedule, " ")}).Next(time.Unix(0, 0)); err != nil {
			r.invalid(schedule, "write minute, hour, day, month and weekday (0 to 6), such as '30 2 * * *'", "invalid sync.schedule: %v", err)
		}
	}
	if !n.IsMap() || n.Field("enabled").IsFalse() {
		return nil
	}
	if period.Exists() == schedule.Exists() {
		r.invalid(n, "give one of the two; null takes away one that is inherited", "sync needs either period or schedule")
	}
	return &s
}

func (r *report) refusePublicSecrets(outputs exact.Node) {
	for _, output := range outputs.Fields() {
		if public := output.Field("public"); public.IsTrue() && output.Field("sensitive").IsTrue() {
			r.invalid(public, "remove one of the two: a public output is recorded, and a sensitive one never is",
				"output %q is both public and sensitive", output.Name)
		}
	}
}

func outputsOf(n exact.Node) driver.Outputs {
	if len(n.Fields()) == 0 {
		return nil
	}
	outputs := make(driver.Outputs, len(n.Children))
	for _, output := range n.Children {
		outputs[output.Name] = driver.Output{
			Type: driver.OutputType(output.Field("type").Text), Description: output.Field("description").Text,
			Sensitive: output.Field("sensitive").IsTrue(), Nullable: output.Field("nullable").IsTrue(),
			Public: output.Field("public").IsTrue(),
		}
	}
	return outputs
}

func hooksOf(n exact.Node) driver.Hooks {
	programs := func(stage string) (lists [][]string) {
		for _, args := range n.Field(stage).Items() {
			lists = append(lists, args.Texts())
		}
		return lists
	}
	return driver.Hooks{
		BeforePlan: programs("beforePlan"), BeforeApply: programs("beforeApply"), AfterApply: programs("afterApply"), OnFailure: programs("onFailure"),
	}
}

func credentialsOf(env exact.Node, config string) []Credentials {
	if command := env.Field("credentials", "command").Texts(); len(command) > 0 {
		return []Credentials{{Command: command, Config: config}}
	}
	return nil
}

func (r *report) externalFiles(list exact.Node, files driver.Files) []string {
	var paths []string
	for _, written := range list.Items() {
		path, err := files.Resolve(written.Text)
		switch {
		case !isKnownText(written) || !r.check(written, err) || slices.Contains(paths, path):
		case path == "." || path == files.Project || strings.Contains(strings.ToLower("/"+path+"/"), "/.git/"):
			r.invalid(written, "name a file or a folder that Git ignores", "%q can't be an external file", written.Text)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

func (r *report) env(u *Unit, env exact.Node, config Config) {
	for _, pattern := range env.Field("passthrough").Items() {
		if isKnownText(pattern) && r.check(pattern, secret.CheckPassthrough(pattern.Text)) {
			u.Governing.Passthrough = append(u.Governing.Passthrough, pattern.Text)
		}
	}
	u.Governing.Passthrough = sortedSet(u.Governing.Passthrough)
	values, secrets := env.Field("values"), env.Field("secrets")
	u.Spec.EnvValues, u.Spec.EnvSecrets = textsByName(values), textsByName(secrets)
	for _, value := range values.Fields() {
		r.check(value, secret.CheckVariable(value.Name))
		if strings.Contains(value.Text, "\x00") {
			r.invalid(value, "encode it, for instance as base64", "the variable %s can't hold a NUL character", value.Name)
		}
		if strings.Contains(value.Text, stateDirMark) {
			u.Spec.EnvValues[value.Name] = r.stateDirText(value)
			u.Spec.StateDirEnv = append(u.Spec.StateDirEnv, value.Name)
		}
	}
	for _, key := range secrets.Fields() {
		r.check(key, secret.CheckVariable(key.Name))
		if _, both := values.Lookup(key.Name); both {
			r.invalid(key, "remove one of the two", "the variable %s is in both env.values and env.secrets", key.Name)
		}
	}
	if len(secrets.Fields()) > 0 && config.Secrets.Provider == "" {
		r.check(secrets, finding.Errorf(secret.CodeProvider, "env.secrets needs a secrets provider, and the project has none").
			WithHint("set provider under [secrets] in %s", ConfigFile))
	}
}
