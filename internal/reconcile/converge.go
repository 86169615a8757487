package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// ConvergeOptions is what plan and reconcile take.
type ConvergeOptions struct {
	Options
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

// convergence is a run of plan or reconcile.
type convergence struct {
	*run
	ConvergeOptions
	replace   map[unit.Name][]string
	rollsBack bool
	// applies and teardowns are the units that may have work of each sort.
	applies, teardowns []unit.Name
}

// Plan plans what is due, teardowns too. It writes nothing to nyl's state.
func (e *Engine) Plan(ctx context.Context, o ConvergeOptions) *Report {
	return e.inEnvironment(ctx, "plan", o.Options, func(env *environment) error {
		c := &convergence{run: env.newRun(true), ConvergeOptions: o}
		if err := c.prepare(ctx); err != nil {
			return err
		}
		env.warnIfDirty()
		err := c.execute(ctx, c.tasks(ctx))
		c.conclude(exitOfReading(o.DetailedExitCode))
		if env.report.hasPlans() && env.report.Next == "" {
			env.report.Next = c.again.String()
		}
		if len(c.applies)+len(c.teardowns) > 0 {
			env.warnOfRollback(ctx)
		}
		return cmp.Or(err, c.keyDeferred(ctx))
	})
}

// keyDeferred notes what the deferred units are declared as, which is all that a review sees of them.
func (c *convergence) keyDeferred(ctx context.Context) (err error) {
	for name, entry := range c.report.Units {
		if entry.State == lifecycle.StateDeferred && err == nil {
			entry.DeclarationKey, err = c.subject(ctx, name).DeclarationKey()
		}
	}
	return err
}

// Reconcile brings the selected units to their declared state.
func (e *Engine) Reconcile(ctx context.Context, o ConvergeOptions) *Report {
	return e.inEnvironment(ctx, "reconcile", o.Options, func(env *environment) error {
		c := &convergence{run: env.newRun(false), ConvergeOptions: o}
		c.approvals = o.Approvals
		if err := c.prepare(ctx); err != nil {
			return err
		}
		// A run with nothing to do takes no lock, and so writes nothing.
		if work, err := c.hasWork(ctx); err != nil {
			return err
		} else if work {
			if err := c.takeLock(ctx); err != nil {
				return err
			}
		}
		err := c.execute(ctx, c.tasks(ctx))
		if err == nil && env.ledger.writer != nil {
			env.forget()
			err = c.keepRecords(ctx)
		}
		c.warnOfUnusedReview()
		c.conclude(exitOfState)
		return err
	})
}

// takeLock becomes the writer, and decides again on the records as they are now.
func (c *convergence) takeLock(ctx context.Context) error {
	if err := c.lock(ctx); err != nil {
		return err
	}
	if err := c.prepare(ctx); err != nil {
		return err
	}
	for _, name := range c.selected {
		if d := c.standings[name].Decision; d.Action == lifecycle.ActionDrop {
			c.report.Units[name] = c.reportOn(name, d)
		}
	}
	return c.keepRecords(ctx)
}

// prepare decides every unit, and refuses bad input before anything runs.
func (c *convergence) prepare(ctx context.Context) (err error) {
	if c.selected, err = c.survey(ctx); err != nil {
		return err
	}
	if !c.preview {
		if err := c.guardSource(ctx); err != nil {
			return err
		}
	}
	if c.grants, err = c.readGrants(c.Approvals, c.selected); err != nil {
		return err
	}
	if err := c.parseReplace(ctx); err != nil {
		return err
	}
	c.findWork(ctx)
	c.again = c.reconcileCommand()
	if err := c.requireExternalFiles(ctx, c.selected); err != nil {
		return err
	}
	return c.preflight(ctx, c.applies, c.teardowns)
}

func (c *convergence) guardSource(ctx context.Context) error {
	c.warnIfEphemeral()
	if err := c.guardProtected(ctx); err != nil {
		return err
	}
	if err := cmp.Or(c.refuseReviewAsInput(c.Approvals.PlanFile), c.refuseDirty(c.dirty())); err != nil {
		return err
	}
	var err error
	if c.rollsBack, err = c.isRollback(ctx); c.rollsBack && !c.AllowRollback && !c.namesOldSource() {
		return c.rollbackFinding()
	}
	return err
}

func (c *convergence) parseReplace(ctx context.Context) error {
	c.replace = map[unit.Name][]string{}
	for _, text := range c.Replace {
		before, address, _ := strings.Cut(text, ":")
		name := unit.Name(before)
		if address == "" {
			return usagef("--replace %q names no resource", text).WithHint("write it as UNIT:ADDRESS, such as database:random_id.suffix")
		}
		if err := c.requireSelected("--replace", name, c.selected); err != nil {
			return err
		}
		if s := c.subject(ctx, name); s == nil || !s.Info.Plans {
			return usagef("--replace names %s, which has no resources to replace", name).WithHint("to run it again, use: %s", c.command("reconcile").unit(name).with("--refresh"))
		}
		c.replace[name] = append(c.replace[name], address)
	}
	return nil
}

// findWork sorts the selected units by what they may need.
func (c *convergence) findWork(ctx context.Context) {
	c.applies, c.teardowns = nil, nil
	moving := map[unit.Name]bool{}
	for _, name := range c.selected {
		d, s := c.standings[name].Decision, c.subject(ctx, name)
		tearsDown := d.Action == lifecycle.ActionTeardown && (c.preview || c.AllowTeardown)
		if tearsDown {
			c.teardowns = append(c.teardowns, name)
		}
		if s == nil || s.findings.HasErrors() {
			continue
		}
		// A consumer may be let go, or made due, by what its producers do in this run.
		follows := slices.ContainsFunc(s.Unit.Needs(), func(producer unit.Name) bool { return moving[producer] }) &&
			d.State != lifecycle.StateHeld && !lifecycle.ChangesKind(s.Unit, c.ledger.get(name))
		affected := follows && (!d.State.Settled() || c.Refresh || c.RewriteState || len(c.replace) > 0)
		if d.Action == lifecycle.ActionApply || d.State.Settled() && c.refreshes(s) || affected || tearsDown && !c.preview {
			c.applies, moving[name] = append(c.applies, name), true
		}
	}
}

// refreshes reports whether a unit is to be looked at though it is current.
func (c *convergence) refreshes(s *subject) bool {
	name := s.Unit.Name
	if s.Info.Plans {
		return c.Refresh || c.RewriteState || len(c.replace[name]) > 0
	}
	// Running again is all that such a kind can do, and a migration must not be repeated in passing.
	return c.Refresh && (s.description.Verifies || s.description.Repeatable || c.isNamed(name))
}

func (c *convergence) isNamed(name unit.Name) bool { return slices.Contains(c.Selection.Units, name) }

func (c *convergence) hasWork(ctx context.Context) (bool, error) {
	left, err := c.leftAttempts()
	if err != nil || len(left)+len(c.applies)+len(c.teardowns) > 0 {
		return true, err
	}
	if slices.ContainsFunc(c.selected, func(name unit.Name) bool { return c.standings[name].State == lifecycle.StateRunning }) {
		return true, nil
	}
	change, err := c.upkeep(ctx)
	return change != nil, err
}

// reconcileCommand returns the command that makes this run, less its approvals.
func (c *convergence) reconcileCommand() commandLine {
	line := c.commandOnSource("reconcile", len(c.dirty()) > 0 && len(c.rules().ProtectedRefs) == 0).selecting(c.Selection).
		flag("--refresh", c.Refresh).flag("--rewrite-state", c.RewriteState)
	for _, replacement := range c.Replace {
		line = line.with("--replace", replacement)
	}
	return line.flag("--allow-teardown", len(c.teardowns) > 0).flag("--allow-rollback", c.AllowRollback).
		option("--approve-plan", c.Approvals.PlanFile).option("--deferred", string(c.Approvals.Deferred)).option("--approved-by", c.Approvals.By)
}

// tasks reports on every selected unit as it stands, and returns the tasks of those with work.
func (c *convergence) tasks(ctx context.Context) []*task {
	for _, name := range c.selected {
		if c.report.Units[name] == nil {
			c.report.Units[name] = c.reportWaiting(ctx, name)
		}
	}
	applies := map[unit.Name]*task{}
	var all []*task
	for _, name := range c.applies {
		applies[name] = c.newTask(ctx, name, func(ctx context.Context) *UnitReport { return c.converge(ctx, name) })
		all = append(all, applies[name])
	}
	joints := c.linkProducers(applies)
	for _, t := range c.teardownTasks(ctx, teardown{units: c.teardowns, applies: applies}) {
		if successor := applies[t.name]; successor != nil {
			successor.after = append(successor.after, t)
		}
		all = append(all, t)
	}
	return append(all, joints...)
}

// reportWaiting reports on a unit as it would stand if nothing ran.
func (c *convergence) reportWaiting(ctx context.Context, name unit.Name) *UnitReport {
	d := c.standings[name].Decision
	if d.State == lifecycle.StateDeferred {
		d = c.decideNow(ctx, name, false).Decision
	}
	entry := c.reportOn(name, d)
	if d.State == lifecycle.StateBlocked && d.Findings.HasErrors() {
		entry.exit = ExitError
	}
	return entry
}
