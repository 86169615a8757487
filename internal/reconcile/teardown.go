package reconcile

import (
	"cmp"
	"context"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/ownership"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// TeardownOptions is what teardown takes.
type TeardownOptions struct {
	Common engine.Options
	All    bool
	// Hold keeps the units down.
	Hold   bool
	Reason string
	// Yes stands for the confirmation that a terminal would ask for.
	Yes              bool
	Approvals        Approvals
	DetailedExitCode bool
}

// teardownRun is a run of teardown, or of its preview.
type teardownRun struct {
	run     *run
	env     *engine.Environment
	options TeardownOptions
	// units is those that have something to tear down.
	units []unit.Name
	// again is this command, less its approvals of single units.
	again report.Command
}

// PlanTeardown previews Teardown.
func PlanTeardown(ctx context.Context, e *engine.Engine, o TeardownOptions) *report.Report {
	return e.InEnvironment(ctx, "plan", o.Common, func(env *engine.Environment) error {
		d := &teardownRun{run: newRun(newGraph(env.Command), env, true), env: env, options: o}
		if err := d.prepare(ctx); err != nil {
			return err
		}
		return d.execute(ctx, report.ExitOfReading(o.DetailedExitCode))
	})
}

// Teardown destroys units on request, consumers first.
func Teardown(ctx context.Context, e *engine.Engine, o TeardownOptions) *report.Report {
	switch {
	case o.All == o.Common.Selection.Narrows():
		return report.New("teardown").Fail(finding.Usagef("teardown needs either some units or --all").WithHint("name them with -u or -l, or pass --all alone"))
	case !o.Yes && e.Prompter == nil:
		return report.New("teardown").Fail(finding.Usagef("off a terminal, teardown needs --yes").WithHint("preview it with nyl plan --destroy, then pass --yes"))
	}
	return e.InEnvironment(ctx, "teardown", o.Common, func(env *engine.Environment) error {
		d := &teardownRun{run: newRun(newGraph(env.Command), env, false), env: env, options: o}
		for _, step := range []func(context.Context) error{d.prepare, env.Lock, d.prepare, d.holdIdle} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return d.execute(ctx, report.ExitOfState)
	})
}

func (d *teardownRun) execute(ctx context.Context, exitOf func(lifecycle.State) report.ExitCode) error {
	teardowns{run: d.run, adjust: d.adjust}.addTasks(ctx, d.units)
	d.run.graph.run()
	conclusion{again: d.again, named: d.run.gate.grants.Named, exitOf: exitOf}.write(d.run)
	return d.run.halted(ctx)
}

func (d *teardownRun) prepare(ctx context.Context) (err error) {
	r, o := d.run, d.options
	if r.selected, err = d.env.Select(); err != nil {
		return err
	}
	if err := d.guardSource(ctx); err != nil {
		return err
	}
	if r.gate.consent, err = readApprovals(engine.Environments{d.env}, o.Approvals); err != nil {
		return err
	}
	d.again = d.env.Line("teardown").With(d.env.Source.Flags(false)...).With(o.Common.Selection.Flags()...).Flag("--all", !o.Common.Selection.Narrows()).
		Flag("--hold", o.Hold).Flag("--yes", o.Yes || d.env.Command.Commands().Unattended).Option("--approve-plan", o.Approvals.PlanFile)
	d.units = nil
	clear(r.turns)
	for _, name := range r.selected {
		decision := d.decide(name)
		if r.turns[name] = newTurn(d.env, name, decision); decision.Action == lifecycle.ActionTeardown {
			d.units = append(d.units, name)
		}
	}
	if err := d.checkSources(ctx); err != nil {
		return err
	}
	r.gate.neighbours, err = job.Preflight(ctx, d.env, nil, d.units)
	return err
}

func (d *teardownRun) guardSource(ctx context.Context) (err error) {
	guard, outdated := d.env.Source, d.fromTree()
	if !outdated {
		outdated, err = guard.IsRollback(ctx)
	}
	if d.env.DistrustManifests(outdated); err != nil || d.run.preview {
		return err
	}
	return cmp.Or(guard.RequireProtected(ctx), guard.RequireCommittedConfiguration())
}

func (d *teardownRun) decide(name unit.Name) lifecycle.Decision {
	// Only its name, given on purpose, takes down a unit that asks to be retained.
	retain := d.env.Governing(name).Retain && !slices.Contains(d.options.Common.Selection.Units, name)
	return lifecycle.DecideOnRequest(lifecycle.Situation{Record: d.env.Ledger.Get(name), Retain: retain, OtherWriter: d.env.Ledger.OtherWriter()})
}

// fromTree reports whether the user asked for another source than the recorded one.
func (d *teardownRun) fromTree() bool {
	return d.options.Common.Source != "" || d.options.Common.Worktree
}

// checkSources makes sure that another source still means the recorded native state.
func (d *teardownRun) checkSources(ctx context.Context) error {
	if !d.fromTree() {
		return nil
	}
	var faults finding.List
	for _, name := range d.units {
		s, record := d.env.Declared.Unit(ctx, name), d.env.Ledger.Get(name)
		if s == nil || s.Desired.Unit.Kind != record.Kind {
			continue
		}
		if s.Findings.HasErrors() {
			faults = append(faults, s.Findings...)
			continue
		}
		scope, findings := s.Inspect()
		if faults = append(faults, findings...); !findings.HasErrors() && scope != record.Sent.Scope {
			faults = append(faults, finding.Errorf(ownership.CodeScopeConflict, "in this source %s has the native state %s, not the recorded %s", name, scope, record.Sent.Scope).
				At(s.Desired.Unit.Position).WithHint("tear down from a source with the recorded backend"))
		}
		d.env.Survey.Of(ctx, name) // now, since turns may only read the survey
	}
	return faults.Err()
}

func (d *teardownRun) adjust(ctx context.Context, j *job.Job) (err error) {
	j.Confirm = !d.options.Yes
	if d.options.Hold {
		j.HoldAfter = new(d.holdNote())
	}
	if d.fromTree() {
		j.Sent, err = job.FromTree(ctx, d.env, j.Record)
	}
	return err
}

func (d *teardownRun) holdNote() receipt.Note {
	return d.env.Command.Note(cmp.Or(d.options.Reason, "torn down with --hold"))
}

// holdIdle keeps down, under --hold, the selected units that have nothing to destroy.
func (d *teardownRun) holdIdle(ctx context.Context) error {
	for _, name := range d.run.selected {
		if d.options.Hold && d.run.turns[name].state() == lifecycle.StateRemoved && d.env.Declared.Enabled(name) != nil {
			if err := d.env.Hold(ctx, name, d.holdNote()); err != nil {
				return err
			}
		}
	}
	return nil
}
