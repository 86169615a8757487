package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Options is what plan and reconcile take.
type Options struct {
	Common engine.Options
	// Refresh plans current units too, and RewriteState applies their empty plans.
	Refresh      bool
	RewriteState bool
	// Replace holds UNIT:ADDRESS.
	Replace []string

	Approvals     Approvals
	AllowTeardown bool
	AllowRollback bool
	// SkipPromotion lets a commit through without its proof, for a Reason.
	SkipPromotion bool
	Reason        string
	// DetailedExitCode makes a plan exit 2 when anything is not current.
	DetailedExitCode bool

	// admit is set by Admitted.
	admit func(context.Context, *engine.Environment) error
	// promotes says that promote has chosen the source.
	promotes bool
}

// command returns the name of the command that applies.
func (o Options) command() string {
	if o.promotes {
		return promoteCommand
	}
	return "reconcile"
}

// convergence is a run of plan, reconcile or adopt.
type convergence struct {
	run     *run
	env     *engine.Environment
	options Options
	rerun   lifecycle.Rerun
	// adopts says that the run is adopt's.
	adopts bool
	// rollsBack says that this commit lacks the last reconciled one.
	rollsBack bool
	promotion promotionGate
	// elsewhere, if set, picks the units that have their turn in another stage.
	elsewhere func(unit.Name) bool
	// applies and teardowns are the units that may have work of each sort, and publishes those with only a Secret to see to.
	applies, teardowns, publishes []unit.Name
}

// Plan plans what is due, teardowns too. It writes nothing to nyl's state.
func Plan(ctx context.Context, e *engine.Engine, o Options) *report.Report {
	return e.InEnvironments(ctx, "plan", o.Common, func(all engine.Environments) error {
		return converge(ctx, all, o, true, report.ExitOfReading(o.DetailedExitCode))
	})
}

// Reconcile brings the selected units to their declared state.
func Reconcile(ctx context.Context, e *engine.Engine, o Options) *report.Report {
	return e.InEnvironments(ctx, o.command(), o.Common, func(all engine.Environments) error {
		return converge(ctx, all, o, false, report.ExitOfState)
	})
}

func converge(ctx context.Context, all engine.Environments, o Options, preview bool, exitOf func(lifecycle.State) report.ExitCode) error {
	given, err := readApprovals(all, o.Approvals)
	if err := cmp.Or(o.checkHotfix(), err); err != nil {
		return err
	}
	replace, err := readReplacements(ctx, all, o.Replace)
	if err == nil && given.reviews != nil {
		err = given.reviews.Open(ctx, all)
	}
	if err != nil {
		return err
	}
	newConvergence := func(g *graph, env *engine.Environment) *convergence {
		c := &convergence{run: newRun(g, env, preview), env: env, options: o}
		c.run.gate.consent = given
		c.rerun = lifecycle.Rerun{
			Refresh: o.Refresh, RewriteState: o.RewriteState, Named: o.Common.Selection.Named(env.Name),
			Replace: replace[env.Name], ReplacesElsewhere: len(replace) > 0,
		}
		return c
	}
	stages := []stage{{Environments: all}}
	if !preview {
		stages = promotionStages(all)
	}
	ran := inStages(ctx, stages, newConvergence)
	for _, c := range ran {
		c.run.warnOfUnusedReview()
	}
	conclusion{again: reconcileCommand(all, o, ran), named: given.grants.Named, exitOf: exitOf}.write(runsOf(ran)...)
	return nil
}

func (c *convergence) base() *run { return c.run }

func (c *convergence) survey(ctx context.Context) (err error) {
	r := c.run
	c.applies, c.teardowns, c.publishes, r.mayRun = nil, nil, nil, unit.Set{}
	if r.selected, err = c.env.Survey.All(ctx); err != nil || r.preview {
		return err
	}
	if c.elsewhere != nil {
		r.selected = slices.DeleteFunc(r.selected, c.elsewhere)
	}
	if err := c.guardSource(ctx); err != nil {
		return err
	}
	c.promotion, err = judgePromotion(ctx, c.env, c.options, c.rollsBack)
	return err
}

// withheld reports whether the commit is not proven. Adopt changes nothing, so it goes ahead, and records only its receipts.
func (c *convergence) withheld() bool { return c.promotion.closed() && !c.adopts }

// consider sorts a unit by what it may need.
func (c *convergence) consider(ctx context.Context, name unit.Name) {
	if c.withheld() {
		return
	}
	d, u := c.env.Survey.Of(ctx, name).Decision, c.env.Declared.Unit(ctx, name)
	tearsDown := d.Action == lifecycle.ActionTeardown && (c.run.preview || c.options.AllowTeardown)
	if tearsDown {
		c.teardowns = append(c.teardowns, name)
	}
	if u != nil && !u.Findings.HasErrors() && (!c.adopts || c.adoptable(ctx, name)) && c.rerun.MayRun(lifecycle.Prospect{
		Desired: &u.Desired, Traits: u.Traits(), Decision: d, Record: c.env.Ledger.Get(name), Succeeds: tearsDown && !c.run.preview,
		Follows: slices.ContainsFunc(c.env.Producers(name), c.run.graph.mayRun),
	}) {
		c.applies, c.run.mayRun[name] = append(c.applies, name), true
	} else if !c.run.preview && !c.adopts && publishes(c.env, name, d.State, c.rerun.Refresh) {
		c.publishes = append(c.publishes, name)
	}
}

func (c *convergence) preflight(ctx context.Context) (writes bool, err error) {
	if err := c.requireExternalFiles(ctx); err != nil {
		return false, err
	}
	if c.run.gate.neighbours, err = job.Preflight(ctx, c.env, c.applies, c.teardowns); err != nil || c.run.preview || c.env.Ledger.Locked() {
		return false, err
	}
	return c.hasWork(ctx)
}

// finish brings all records in step with their manifests.
func (c *convergence) finish(ctx context.Context) error {
	switch {
	case c.run.preview:
		return c.finishPlan(ctx)
	case !c.run.decidesAgain:
		return nil
	}
	c.env.Survey.Repeat(ctx)
	if err := c.upkeep().record(ctx); err != nil {
		return err
	}
	return c.promotion.recordPass(ctx)
}

// finishPlan notes what the deferred units are declared as, which is all that a review sees of them.
func (c *convergence) finishPlan(ctx context.Context) (err error) {
	c.run.refused = len(c.applies)+len(c.teardowns) > 0 && c.env.Source.WarnOfRollback(ctx)
	unproven := c.env.Promotion.Warn(ctx)
	c.env.Report().Warn(unproven...)
	// A reconcile of several environments may bring the proof about, and a hotfix needs none.
	c.run.refused = c.run.refused || len(unproven) > 0 && !c.options.Common.Choice.Several() && !c.options.SkipPromotion
	for name, t := range c.run.turns {
		if t.state() == lifecycle.StateDeferred && err == nil {
			t.declarationKey, err = c.env.Declared.Unit(ctx, name).Desired.DeclarationKey()
		}
	}
	return err
}

func (c *convergence) upkeep() upkeep {
	return upkeep{env: c.env, selected: unit.SetOf(c.run.selected), renames: c.run.gate.neighbours.Renames, rollsBack: c.rollsBack, frozen: c.promotion.closed()}
}

func (c *convergence) guardSource(ctx context.Context) (err error) {
	guard := c.env.Source
	c.env.WarnIfEphemeral()
	if err := guard.RequireProtected(ctx); err != nil {
		return err
	}
	if err := cmp.Or(guard.RefuseReviewAsInput(c.options.Approvals.PlanFile), guard.RequireCommitted()); err != nil {
		return err
	}
	if c.rollsBack, err = guard.IsRollback(ctx); err != nil || c.options.AllowRollback {
		return err
	}
	return guard.RefuseRollback(ctx)
}

// readReplacements returns the addresses of --replace, by environment and unit.
func readReplacements(ctx context.Context, all engine.Environments, texts []string) (map[unit.EnvironmentName]map[unit.Name][]string, error) {
	replace := map[unit.EnvironmentName]map[unit.Name][]string{}
	for _, text := range texts {
		name, address, _ := strings.Cut(text, ":")
		if address == "" {
			return nil, finding.Usagef("--replace %q names no resource", text).WithHint("write it as UNIT:ADDRESS, such as database:random_id.suffix")
		}
		id, err := all.SelectedUnit("--replace", unit.Name(name))
		if err != nil {
			return nil, err
		}
		if env := all.Get(id.Environment); env != nil {
			if u := env.Declared.Unit(ctx, id.Unit); u == nil || !u.Findings.HasErrors() && !u.Desired.Info.Plans {
				return nil, finding.Usagef("--replace names %s, which has no resources to replace", name).
					WithHint("to run it again, use: %s", env.Line("reconcile").Unit(id.Unit).With("--refresh"))
			}
		}
		if replace[id.Environment] == nil {
			replace[id.Environment] = map[unit.Name][]string{}
		}
		replace[id.Environment][id.Unit] = append(replace[id.Environment][id.Unit], address)
	}
	return replace, nil
}

// requireExternalFiles refuses to go on without the private files of the selected units.
func (c *convergence) requireExternalFiles(ctx context.Context) error {
	var faults finding.List
	for _, name := range c.run.selected {
		if u := c.env.Declared.Unit(ctx, name); u != nil {
			faults = append(faults, u.ExternalFindings...)
		}
	}
	return c.env.Report().Note(faults)
}

func (c *convergence) hasWork(ctx context.Context) (bool, error) {
	left, err := c.env.Attempts().AnyLeft(ctx)
	running := func(name unit.Name) bool { return c.env.Survey.Of(ctx, name).Decision.State == lifecycle.StateRunning }
	if err != nil || left || c.options.admit != nil || len(c.applies)+len(c.teardowns)+len(c.publishes) > 0 || slices.ContainsFunc(c.run.selected, running) {
		return true, err
	}
	change, err := c.upkeep().change(ctx)
	return change != nil || c.promotion.hasWork(ctx), err
}

// reconcileCommand returns the command that makes these runs, less its approvals of single units.
func reconcileCommand(all engine.Environments, o Options, ran []*convergence) report.Command {
	source := sourceFlags(ran)
	tearsDown := slices.ContainsFunc(ran, func(c *convergence) bool { return len(c.teardowns) > 0 })
	return withRerunFlags(all.Line(o.command()).With(source...), o).Flag("--allow-teardown", tearsDown).Flag("--allow-rollback", o.AllowRollback).
		Flag("--skip-promotion", o.SkipPromotion).Option("--reason", o.Reason).Flag("--approve-reviews", o.Approvals.Reviews != nil).
		Option("--approve-plan", o.Approvals.PlanFile).Option("--deferred", string(o.Approvals.Deferred)).Option("--approved-by", o.Approvals.By)
}

// sourceFlags returns the flags that give each of the runs the same tree again.
func sourceFlags(ran []*convergence) (source []string) {
	for _, c := range ran {
		if flags := c.env.Source.Flags(true); len(flags) > len(source) {
			source = flags
		}
	}
	return source
}

// withRerunFlags adds the flags that say which units a run looks at, and how.
func withRerunFlags(line report.Command, o Options) report.Command {
	line = line.With(o.Common.Selection.Flags()...).Flag("--refresh", o.Refresh).Flag("--rewrite-state", o.RewriteState)
	for _, replacement := range o.Replace {
		line = line.With("--replace", replacement)
	}
	return line
}

// addTasks notes every selected unit as it would stand if nothing ran, and gives a task to those with work.
func (c *convergence) addTasks(ctx context.Context) error {
	r := c.run
	if r.preview {
		c.env.Source.WarnIfDirty()
	} else if err := c.recordDeclarations(ctx); err != nil {
		return err
	}
	for _, name := range r.selected {
		if r.turns[name] != nil {
			continue
		}
		d := c.env.Survey.Of(ctx, name).Decision
		if d.State == lifecycle.StateDeferred {
			d = r.decideNow(ctx, name, false).Decision
		}
		r.turns[name] = faultyTurn(c.env, name, d)
	}
	if c.withheld() {
		c.blockUnproven(ctx)
	}
	for _, name := range c.applies {
		r.tasks[name] = r.newTask(name, func() *turn { return bringUp{run: r, rerun: c.rerun, adopts: c.adopts}.take(ctx, name) })
	}
	for _, name := range c.publishes {
		r.tasks[name] = r.newTask(name, func() *turn {
			t := *r.turnOf(name)
			r.executor.publish(ctx, &t, c.rerun.Refresh)
			return &t
		})
	}
	r.passed = func(unit.Name) {}
	teardowns{run: r}.addTasks(ctx, c.teardowns)
	for name, first := range r.teardowns {
		if successor := r.tasks[name]; successor != nil {
			successor.After = append(successor.After, first)
		}
	}
	return nil
}

// recordDeclarations is a writer's first commit.
func (c *convergence) recordDeclarations(ctx context.Context) error {
	if !c.env.Ledger.Locked() {
		return nil
	}
	if admit := c.options.admit; admit != nil {
		if err := admit(ctx, c.env); err != nil {
			return err
		}
	}
	c.run.decidesAgain = true
	if err := c.promotion.admit(ctx); err != nil {
		return err
	}
	// Their records are about to go.
	for _, name := range c.run.selected {
		if d := c.env.Survey.Of(ctx, name).Decision; d.Action == lifecycle.ActionDrop {
			c.run.turns[name] = newTurn(c.env, name, d)
		}
	}
	return c.upkeep().record(ctx)
}
