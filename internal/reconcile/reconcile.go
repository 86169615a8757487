package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"nyl/internal/digest"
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
	// DetailedExitCode makes a plan exit 2 when anything is not current.
	DetailedExitCode bool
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
	// applies and teardowns are the units that may have work of each sort.
	applies, teardowns []unit.Name
}

// Plan plans what is due, teardowns too. It writes nothing to nyl's state.
func Plan(ctx context.Context, e *engine.Engine, o Options) *report.Report {
	return e.InEnvironment(ctx, "plan", o.Common, func(env *engine.Environment) error {
		c := &convergence{run: newRun(env, true), env: env, options: o}
		if err := c.prepare(ctx); err != nil {
			return err
		}
		env.Source.WarnIfDirty()
		c.addTasks(ctx)
		halted := c.run.execute(ctx)
		keys, err := c.declarationKeys(ctx)
		refused := len(c.applies)+len(c.teardowns) > 0 && env.Source.WarnOfRollback(ctx)
		c.run.conclude(conclusion{exitOf: report.ExitOfReading(o.DetailedExitCode), refused: refused, declarationKeys: keys})
		return cmp.Or(halted, err)
	})
}

// declarationKeys says what the deferred units are declared as, which is all that a review sees of them.
func (c *convergence) declarationKeys(ctx context.Context) (keys map[unit.Name]digest.Digest, err error) {
	keys = map[unit.Name]digest.Digest{}
	for name, t := range c.run.turns {
		if t.state() == lifecycle.StateDeferred && err == nil {
			keys[name], err = c.env.Declared.Unit(ctx, name).Desired.DeclarationKey()
		}
	}
	return keys, err
}

// Reconcile brings the selected units to their declared state.
func Reconcile(ctx context.Context, e *engine.Engine, o Options) *report.Report {
	return e.InEnvironment(ctx, "reconcile", o.Common, func(env *engine.Environment) error {
		c := &convergence{run: newRun(env, false), env: env, options: o}
		if err := c.begin(ctx); err != nil {
			return err
		}
		err := c.converge(ctx)
		c.run.warnOfUnusedReview()
		c.run.conclude(conclusion{exitOf: report.ExitOfState})
		return err
	})
}

// begin prepares a run that writes. One with nothing to do takes no lock, and so writes nothing.
func (c *convergence) begin(ctx context.Context) error {
	if err := c.prepare(ctx); err != nil {
		return err
	}
	if work, err := c.hasWork(ctx); err != nil || !work {
		return err
	}
	return c.takeLock(ctx)
}

// converge runs the units that have work, and then brings all records in step with their manifests.
func (c *convergence) converge(ctx context.Context) error {
	c.addTasks(ctx)
	if err := c.run.execute(ctx); err != nil || !c.env.Ledger.Locked() {
		return err
	}
	c.env.Survey.Repeat(ctx)
	return c.upkeep().record(ctx)
}

// takeLock becomes the writer, and decides again on the records as they are now.
func (c *convergence) takeLock(ctx context.Context) error {
	if err := c.env.Lock(ctx); err != nil {
		return err
	}
	if err := c.prepare(ctx); err != nil {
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

func (c *convergence) upkeep() upkeep {
	return upkeep{env: c.env, selected: unit.SetOf(c.run.selected), renames: c.run.gate.neighbours.Renames, rollsBack: c.rollsBack}
}

// prepare decides every unit, and refuses bad input before anything runs.
func (c *convergence) prepare(ctx context.Context) (err error) {
	r := c.run
	if r.selected, err = c.env.Survey.All(ctx); err != nil {
		return err
	}
	if !r.preview {
		if err := c.guardSource(ctx); err != nil {
			return err
		}
	}
	if err := r.readApprovals(c.options.Approvals); err != nil {
		return err
	}
	if err := c.readRerun(ctx); err != nil {
		return err
	}
	c.findWork(ctx)
	r.again = c.reconcileCommand()
	if err := c.requireExternalFiles(ctx); err != nil {
		return err
	}
	r.gate.neighbours, err = job.Preflight(ctx, c.env, c.applies, c.teardowns)
	return err
}

func (c *convergence) guardSource(ctx context.Context) (err error) {
	guard := c.env.Source
	c.env.Command.WarnIfEphemeral()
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

func (c *convergence) readRerun(ctx context.Context) error {
	o := c.options
	c.rerun = lifecycle.Rerun{Refresh: o.Refresh, RewriteState: o.RewriteState, Replace: map[unit.Name][]string{}, Named: unit.SetOf(o.Common.Selection.Units)}
	for _, text := range o.Replace {
		before, address, _ := strings.Cut(text, ":")
		name := unit.Name(before)
		if address == "" {
			return finding.Usagef("--replace %q names no resource", text).WithHint("write it as UNIT:ADDRESS, such as database:random_id.suffix")
		}
		if err := c.run.requireSelected("--replace", name); err != nil {
			return err
		}
		if u := c.env.Declared.Unit(ctx, name); u == nil || !u.Desired.Info.Plans {
			return finding.Usagef("--replace names %s, which has no resources to replace", name).WithHint("to run it again, use: %s", c.env.Line("reconcile").Unit(name).With("--refresh"))
		}
		c.rerun.Replace[name] = append(c.rerun.Replace[name], address)
	}
	return nil
}

// requireExternalFiles refuses to go on without the private files of the selected units.
func (c *convergence) requireExternalFiles(ctx context.Context) error {
	var faults finding.List
	for _, name := range c.run.selected {
		if u := c.env.Declared.Unit(ctx, name); u != nil {
			faults = append(faults, u.ExternalFindings...)
		}
	}
	return c.env.Command.Report.Note(faults)
}

// findWork sorts the selected units by what they may need.
func (c *convergence) findWork(ctx context.Context) {
	c.applies, c.teardowns = nil, nil
	mayRun := unit.Set{}
	for _, name := range c.run.selected {
		d, u := c.env.Survey.Of(ctx, name).Decision, c.env.Declared.Unit(ctx, name)
		tearsDown := d.Action == lifecycle.ActionTeardown && (c.run.preview || c.options.AllowTeardown)
		if tearsDown {
			c.teardowns = append(c.teardowns, name)
		}
		if u != nil && !u.Findings.HasErrors() && (!c.adopts || c.adoptable(ctx, name)) && c.rerun.MayRun(lifecycle.Prospect{
			Desired: &u.Desired, Traits: u.Traits(), Decision: d, Record: c.env.Ledger.Get(name), Succeeds: tearsDown && !c.run.preview,
			Follows: slices.ContainsFunc(c.env.Needs(name), func(producer unit.Name) bool { return mayRun[producer] }),
		}) {
			c.applies, mayRun[name] = append(c.applies, name), true
		}
	}
}

func (c *convergence) hasWork(ctx context.Context) (bool, error) {
	left, err := c.env.Attempts().AnyLeft(ctx)
	running := func(name unit.Name) bool { return c.env.Survey.Of(ctx, name).Decision.State == lifecycle.StateRunning }
	if err != nil || left || len(c.applies)+len(c.teardowns) > 0 || slices.ContainsFunc(c.run.selected, running) {
		return true, err
	}
	change, err := c.upkeep().change(ctx)
	return change != nil, err
}

// reconcileCommand returns the command that makes this run, less its approvals of single units.
func (c *convergence) reconcileCommand() report.Command {
	o := c.options
	if c.adopts {
		return c.env.Line("adopt").With(c.env.Source.Flags(true)...).With(o.Common.Selection.Flags()...)
	}
	line := c.env.Line("reconcile").With(c.env.Source.Flags(true)...).
		With(o.Common.Selection.Flags()...).Flag("--refresh", o.Refresh).Flag("--rewrite-state", o.RewriteState)
	for _, replacement := range o.Replace {
		line = line.With("--replace", replacement)
	}
	return line.Flag("--allow-teardown", len(c.teardowns) > 0).Flag("--allow-rollback", o.AllowRollback).
		Option("--approve-plan", o.Approvals.PlanFile).Option("--deferred", string(o.Approvals.Deferred)).Option("--approved-by", o.Approvals.By)
}

// addTasks notes every selected unit as it would stand if nothing ran, and gives a task to those with work.
func (c *convergence) addTasks(ctx context.Context) {
	r := c.run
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
	applies := map[unit.Name]*task{}
	for _, name := range c.applies {
		applies[name] = r.newTask(name, func() *turn { return bringUp{run: r, rerun: c.rerun, adopts: c.adopts}.take(ctx, name) })
	}
	r.linkProducers(applies, func(unit.Name) {})
	for name, first := range (teardowns{run: r, applies: applies}).addTasks(ctx, c.teardowns) {
		if successor := applies[name]; successor != nil {
			successor.After = append(successor.After, first)
		}
	}
}
