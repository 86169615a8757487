package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"nyl/internal/approval"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/reconcile"
	"nyl/internal/unit"
)

// located adds the root command's flags to a command's own.
func (a *app) located(o engine.Options) engine.Options {
	o.Dir, o.Environment, o.Choice = a.dir, unit.EnvironmentName(a.environment.given), a.choice
	return o
}

// addChoiceFlags lets a command work on several environments.
func (a *app) addChoiceFlags(flags *pflag.FlagSet) {
	flags.Var((*patterns)(&a.choice.Patterns), "environments", "work on the environments in `LIST`: names or globs, with commas between them; repeatable")
	flags.BoolVar(&a.choice.All, "all-environments", false, "work on every declared environment")
}

// checkChoice refuses flags that disagree on the environments. NYL_ENVIRONMENT is only a default, and gives way.
func (a *app) checkChoice() error {
	if a.choice.All && len(a.choice.Patterns) > 0 || a.choice.Several() && a.environment.times > 0 {
		return usageError("-e, --environments and --all-environments exclude each other", "give one of them")
	}
	return nil
}

func addRevisionFlag(flags *pflag.FlagSet, o *engine.Options) {
	flags.Var((*given)(&o.Source), "source", "read the commit `REV` in place of the working tree")
}

func addSourceFlags(flags *pflag.FlagSet, o *engine.Options) {
	addRevisionFlag(flags, o)
	flags.BoolVar(&o.Worktree, "worktree", false, "use uncommitted changes as they are")
}

func addUnitFlag(flags *pflag.FlagSet, o *engine.Options) {
	flags.VarP((*unitNames)(&o.Selection.Units), "unit", "u", "work on this `UNIT`; repeatable")
}

func addSelectionFlags(flags *pflag.FlagSet, o *engine.Options) {
	addUnitFlag(flags, o)
	flags.VarP((*given)(&o.Selection.Selector), "selector", "l", "work on the units with these `LABELS`, such as tier=app,team!=data")
	flags.BoolVar(&o.Selection.WithDependencies, "with-dependencies", false, "add the units that the selected ones depend on")
	flags.BoolVar(&o.Selection.WithDependents, "with-dependents", false, "add the units that depend on the selected ones")
}

func addLeaseFlag(flags *pflag.FlagSet, o *engine.Options) {
	flags.DurationVar(&o.WaitLease, "wait-lease", 0, "wait this `DURATION` for another run to end, such as 10m")
}

// transcriptFlags says how units' output is shown.
type transcriptFlags struct {
	quiet  bool
	logDir string
}

// addRunFlags adds the flags of a command that runs units.
func addRunFlags(flags *pflag.FlagSet, o *engine.Options, shown *transcriptFlags) {
	addSelectionFlags(flags, o)
	addSourceFlags(flags, o)
	addExecutionFlags(flags, o, shown)
}

// addExecutionFlags adds those that leave alone which units run, and from which tree.
func addExecutionFlags(flags *pflag.FlagSet, o *engine.Options, shown *transcriptFlags) {
	addLeaseFlag(flags, o)
	addTranscriptFlags(flags, o, shown)
}

// addTranscriptFlags adds those that suit a command which takes no lease.
func addTranscriptFlags(flags *pflag.FlagSet, o *engine.Options, shown *transcriptFlags) {
	flags.Var((*positive)(&o.Concurrency), "concurrency", "run at most `N` units at a time (default project.concurrency, or 4)")
	flags.Var((*given)(&o.Runner), "runner", "run the units on the Runner `NAME`, or on this machine with local")
	flags.BoolVar(&shown.quiet, "quiet-unit-output", false, "show a unit's own output only if it fails")
	flags.StringVar(&shown.logDir, "unit-log-dir", "", "write each unit's transcript to `DIR`/ENVIRONMENT/UNIT.log")
}

func addRefreshFlags(flags *pflag.FlagSet, o *reconcile.Options) {
	flags.BoolVar(&o.Refresh, "refresh", false, "plan current units too; this is how drift is repaired")
	flags.StringArrayVar(&o.Replace, "replace", nil, "rebuild the resource `UNIT:ADDRESS`; repeatable")
	flags.BoolVar(&o.RewriteState, "rewrite-state", false, "apply empty plans too, which re-encrypts a state under a new key")
}

func addApprovalFlags(flags *pflag.FlagSet, approvals *reconcile.Approvals) {
	flags.StringArrayVar(&approvals.Approve, "approve", nil, "approve `UNIT[=DIGEST]`; with a digest, only that plan; repeatable")
	flags.Var((*given)(&approvals.PlanFile), "approve-plan", "approve the whole run in `FILE`, from nyl plan -o json")
	flags.StringVar(&approvals.By, "approved-by", "", "record `WHO` approved (default the CI actor, else the Git user)")
}

func addReasonFlag(flags *pflag.FlagSet, reason *string) {
	flags.StringVar(reason, "reason", "", "say why, as `TEXT` for the audit trail")
}

// unitNames is a repeatable flag that also takes a list with commas.
type unitNames []unit.Name

func (n *unitNames) Type() string   { return "names" }
func (n *unitNames) String() string { return "" }

func (n *unitNames) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		*n = append(*n, unit.Name(name))
	}
	return nil
}

// patterns is a repeatable flag that also takes a list with commas. None of them may be empty.
type patterns []string

func (p *patterns) Type() string   { return "names" }
func (p *patterns) String() string { return "" }

func (p *patterns) Set(text string) error {
	for pattern := range strings.SplitSeq(text, ",") {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			return errors.New("a name is empty")
		}
		*p = append(*p, pattern)
	}
	return nil
}

// given is text that may be left out, but not empty: an unset shell variable
// must not turn into "every unit" or "no review".
type given string

func (g *given) Type() string   { return "string" }
func (g *given) String() string { return string(*g) }

func (g *given) Set(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty")
	}
	*g = given(text)
	return nil
}

// positive is a number above zero; its zero value means that it was not given.
type positive int

func (p *positive) Type() string   { return "int" }
func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("it takes a whole number from 1")
	}
	*p = positive(n)
	return nil
}

// environmentFlag is -e. Of several, the last one counts.
type environmentFlag struct {
	given
	times int
}

func (e *environmentFlag) Set(text string) error {
	e.times++
	return e.given.Set(text)
}

// warnings tells a user who expects a repeated -e to name several environments that it does not.
func (e *environmentFlag) warnings() finding.List {
	if e.times < 2 {
		return nil
	}
	return finding.List{finding.Warnf(finding.Usage, "-e is given %d times, and only the last counts: %s", e.times, e.given).
		WithHint("plan, reconcile, adopt, status, verify, sync and graph take several with --environments A,B")}
}

// deferredFlag is --deferred.
type deferredFlag approval.DeferredRule

func (d *deferredFlag) Type() string   { return "string" }
func (d *deferredFlag) String() string { return string(*d) }

func (d *deferredFlag) Set(text string) error {
	if !slices.Contains([]approval.DeferredRule{approval.DeferredSafe, approval.DeferredWait, approval.DeferredApply}, approval.DeferredRule(text)) {
		return errors.New("it takes safe, wait or apply")
	}
	*d = deferredFlag(text)
	return nil
}
