package reconcile

import (
	"cmp"
	"context"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// TeardownOptions is what teardown takes.
type TeardownOptions struct {
	Options
	All bool
	// Hold keeps the units down.
	Hold   bool
	Reason string
	// Yes stands for the confirmation that a terminal would ask for.
	Yes              bool
	Approvals        Approvals
	DetailedExitCode bool
}

// destruction is a run of teardown, or of its preview.
type destruction struct {
	*run
	TeardownOptions
	doomed []unit.Name
}

// PlanTeardown previews Teardown.
func (e *Engine) PlanTeardown(ctx context.Context, o TeardownOptions) *Report {
	return e.inEnvironment(ctx, "plan", o.Options, func(env *environment) error {
		d := &destruction{run: env.newRun(true), TeardownOptions: o}
		if err := d.prepare(ctx); err != nil {
			return err
		}
		err := d.execute(ctx, d.teardownTasks(ctx, teardown{units: d.doomed, adjust: d.adjust}))
		d.conclude(exitOfReading(o.DetailedExitCode))
		if env.report.hasPlans() {
			env.report.Next = cmp.Or(env.report.Next, d.again.String())
		}
		return err
	})
}

// Teardown destroys units on request, consumers first.
func (e *Engine) Teardown(ctx context.Context, o TeardownOptions) *Report {
	switch {
	case o.All == o.Selection.narrows():
		return NewReport("teardown").Fail(usagef("teardown needs either some units or --all").WithHint("name them with -u or -l, or pass --all alone"))
	case !o.Yes && e.Prompter == nil:
		return NewReport("teardown").Fail(usagef("off a terminal, teardown needs --yes").WithHint("preview it with nyl plan --destroy, then pass --yes"))
	}
	return e.inEnvironment(ctx, "teardown", o.Options, func(env *environment) error {
		d := &destruction{run: env.newRun(false), TeardownOptions: o}
		d.approvals = o.Approvals
		for _, step := range []func(context.Context) error{d.prepare, env.lock, d.prepare, d.holdIdle} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		err := d.execute(ctx, d.teardownTasks(ctx, teardown{units: d.doomed, adjust: d.adjust}))
		d.conclude(exitOfState)
		return err
	})
}

func (d *destruction) prepare(ctx context.Context) (err error) {
	if d.selected, err = d.selectUnits(); err != nil {
		return err
	}
	if d.outdated = d.fromTree(); !d.outdated {
		if d.outdated, err = d.isRollback(ctx); err != nil {
			return err
		}
	}
	if !d.preview {
		if err := cmp.Or(d.guardProtected(ctx), d.refuseDirty(d.dirtyConfiguration())); err != nil {
			return err
		}
	}
	if d.grants, err = d.readGrants(d.Approvals, d.selected); err != nil {
		return err
	}
	d.again = d.commandOnSource("teardown", false).selecting(d.Selection).flag("--all", !d.Selection.narrows()).
		flag("--hold", d.Hold).flag("--yes", d.Yes).option("--approve-plan", d.Approvals.PlanFile)
	d.doomed = nil
	clear(d.report.Units)
	for _, name := range d.selected {
		decision := d.decideTeardown(name)
		d.report.Units[name] = d.reportOn(name, decision)
		if decision.Action == lifecycle.ActionTeardown {
			d.doomed = append(d.doomed, name)
		}
	}
	if err = d.checkSources(ctx); err == nil {
		err = d.preflight(ctx, nil, d.doomed)
	}
	if err != nil {
		clear(d.report.Units)
	}
	return err
}

func (d *destruction) decideTeardown(name unit.Name) lifecycle.Decision {
	// Only its name, given on purpose, takes down a unit that asks to be retained.
	retain := d.governing(name).Retain && !slices.Contains(d.Selection.Units, name)
	return lifecycle.DecideOnRequest(lifecycle.Situation{Record: d.ledger.get(name), Retain: retain, OtherWriter: d.ledger.otherWriter})
}

// fromTree reports whether the user asked for another source than the recorded one.
func (d *destruction) fromTree() bool { return d.Source != "" || d.Worktree }

// checkSources makes sure that another source still means the recorded native state.
func (d *destruction) checkSources(ctx context.Context) error {
	if !d.fromTree() {
		return nil
	}
	var faults finding.List
	for _, name := range d.doomed {
		s, record := d.subject(ctx, name), d.ledger.get(name)
		if s == nil || s.Unit.Kind != record.Kind {
			continue
		}
		if s.findings.HasErrors() {
			faults = append(faults, s.findings...)
			continue
		}
		scope, findings := s.inspect()
		if faults = append(faults, findings...); !findings.HasErrors() && scope != record.Sent.Scope {
			faults = append(faults, finding.Errorf(CodeScopeConflict, "in this source %s has the native state %s, not the recorded %s", name, scope, record.Sent.Scope).
				At(s.Unit.Position).WithHint("tear down from a source with the recorded backend"))
		}
		d.stand(ctx, name)
	}
	return faults.Err()
}

func (d *destruction) adjust(ctx context.Context, j *job) (err error) {
	j.confirm = !d.Yes
	if d.Hold {
		j.holdAfter = d.holdNote()
	}
	if !d.fromTree() {
		return nil
	}
	j.sent, err = d.resent(ctx, j.record)
	return err
}

func (d *destruction) holdNote() *receipt.Note {
	return &receipt.Note{By: d.operator(), Reason: cmp.Or(d.Reason, "torn down with --hold"), At: d.now()}
}

// holdIdle keeps down, under --hold, the selected units that have nothing to destroy.
func (d *destruction) holdIdle(ctx context.Context) error {
	for _, name := range d.selected {
		if d.Hold && d.report.Units[name].State == lifecycle.StateRemoved && d.declared.Units[name] != nil {
			if err := d.hold(ctx, name, *d.holdNote()); err != nil {
				return err
			}
		}
	}
	return nil
}

// resent returns what to send a recorded unit's tool from this command's tree:
// its manifest there if it has one, else its recorded spec. Where a producer has
// no value to give, the recorded one serves. The unit must have been decided.
func (e *environment) resent(ctx context.Context, r *receipt.Record) (receipt.Sent, error) {
	s := e.subject(ctx, r.Name)
	if s == nil || lifecycle.ChangesKind(s.Unit, r) {
		sent := *r.Sent
		from, err := e.sourceOf(ctx, nil)
		from.Remote = sent.Source.Remote
		sent.Source = from
		return sent, err
	}
	bound := unit.Bindings{}
	for _, reference := range s.Unit.Spec.References {
		value, ok := e.standings[r.Name].upstream.Bound[reference.At]
		if !ok && r.Sent != nil {
			value, ok = r.Sent.Bound[reference.At]
		}
		if !ok {
			return receipt.Sent{}, finding.Errorf(CodeValueMissing, "%s needs %s, which has no value", r.Name, reference).
				WithHint("reconcile %s first", reference.Unit)
		}
		bound[reference.At] = value
	}
	return e.sentOf(ctx, s, bound)
}
