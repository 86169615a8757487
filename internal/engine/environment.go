package engine

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/ledger"
	"nyl/internal/lifecycle"
	"nyl/internal/parallel"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Environment is one environment's declared units beside its records.
type Environment struct {
	Name      unit.EnvironmentName
	Command   *Command
	Declared  *project.Environment
	Ledger    *ledger.Ledger
	Survey    *Survey
	Source    *SourceGuard
	Promotion *PromotionGuard
	// Authority says how far the manifests may be trusted over the records.
	Authority lifecycle.Authority

	runners parallel.Memo[unit.RunnerName, *unit.Runner]
	// Store holds its state.
	Store *receipt.Store
	// Preview is nil unless it is one.
	Preview *Preview
}

// Environment returns an environment with its records read.
func (c *Command) Environment(ctx context.Context, name unit.EnvironmentName) (*Environment, error) {
	return c.environments.Get(name, func() (*Environment, error) {
		var records *ledger.Ledger
		var readErr error
		var reader parallel.Group
		reader.Go(func() { records, readErr = ledger.Read(ctx, c.storeOf(name), name) })
		e, err := c.WithoutRecords(ctx, name)
		if reader.Wait(); err != nil {
			return nil, err
		}
		e.Ledger = records
		return e, readErr
	})
}

// ForgetAllBut makes the command read every other environment afresh, when it next asks for one.
func (c *Command) ForgetAllBut(name unit.EnvironmentName) { c.environments.KeepOnly(name) }

// WithoutRecords returns an environment as the manifests have it.
func (c *Command) WithoutRecords(ctx context.Context, name unit.EnvironmentName) (*Environment, error) {
	declared, warnings, err := c.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	c.Report.Of(name).Warn(warnings...)
	return c.join(declared, &ledger.Ledger{}), nil
}

// WithoutManifests returns an environment as its records have it.
func (c *Command) WithoutManifests(ctx context.Context, name unit.EnvironmentName) (*Environment, error) {
	records, err := ledger.Read(ctx, c.storeOf(name), name)
	if err != nil {
		return nil, err
	}
	return c.join(c.Project.EmptyEnvironment(ctx, name), records), nil
}

func (c *Command) join(declared *project.Environment, records *ledger.Ledger) *Environment {
	e := &Environment{Name: declared.Name, Command: c, Declared: declared, Ledger: records, Store: c.Store}
	e.Survey, e.Source, e.Promotion = &Survey{env: e}, &SourceGuard{env: e}, &PromotionGuard{env: e}
	e.Survey.Reset()
	if !c.Project.Declares(e.Name) {
		e.Authority = lifecycle.ManifestsAbsent
	}
	if preview := c.Previews.get(e.Name); preview != nil {
		e.become(preview)
	}
	return e
}

// DistrustManifests notes that they may be older than the records, if outdated says so.
func (e *Environment) DistrustManifests(outdated bool) {
	if outdated && e.Authority == lifecycle.ManifestsCurrent {
		e.Authority = lifecycle.ManifestsOutdated
	}
}

// ID returns the id of one of its units.
func (e *Environment) ID(name unit.Name) unit.ID { return unit.ID{Environment: e.Name, Unit: name} }

// Label names one of its units as the command's flags and messages do.
func (e *Environment) Label(name unit.Name) unit.Name { return e.Command.Label(e.ID(name)) }

// Report returns the environment's part of the command's report.
func (e *Environment) Report() *report.Report { return e.Command.Report.Of(e.Name) }

// Line starts a command that works on this project and environment.
func (e *Environment) Line(words ...string) report.Command {
	return e.Command.Commands().In(e.Name, words...)
}

// Names returns the declared units, producers first, and then those only recorded.
func (e *Environment) Names() []unit.Name {
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(e.Ledger.All())), func(name unit.Name) bool { return e.Declared.Enabled(name) != nil })
	return slices.Concat(e.Declared.Units.Order, left)
}

// Needs returns a unit's producers: the declared ones, or for a unit that has left, the recorded.
func (e *Environment) Needs(name unit.Name) []unit.Name {
	if u := e.Declared.Enabled(name); u != nil {
		return u.Needs()
	}
	if r := e.Ledger.Get(name); r != nil {
		return r.Edges
	}
	return nil
}

// Reads returns the producers that a unit names by their environment: the declared ones, or for a unit that has left, the recorded.
func (e *Environment) Reads(name unit.Name) []unit.ID {
	if u := e.Declared.Enabled(name); u != nil {
		return u.Spec.Reads()
	}
	if r := e.Ledger.Get(name); r != nil && r.Sent != nil {
		return r.Sent.Spec.Reads()
	}
	return nil
}

// Producers returns all of a unit's producers, in whichever environment.
func (e *Environment) Producers(name unit.Name) []unit.ID {
	producers := e.Reads(name)
	for _, producer := range e.Needs(name) {
		producers = append(producers, e.ID(producer))
	}
	return producers
}

// Upstream returns the other environments that should run before this one.
func (e *Environment) Upstream() (names []unit.EnvironmentName) {
	for _, name := range e.Declared.Units.Order {
		for _, producer := range e.Reads(name) {
			names = append(names, producer.Environment)
		}
	}
	for _, rule := range e.Promotion.Rules() {
		names = append(names, rule.From)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name unit.EnvironmentName) bool { return name == e.Name })
}

// Kind returns a unit's declared kind, or for one that has left, the recorded.
func (e *Environment) Kind(name unit.Name) driver.Kind {
	if u := e.Declared.Enabled(name); u != nil {
		return u.Kind
	}
	if r := e.Ledger.Get(name); r != nil {
		return r.Kind
	}
	return ""
}

// Labels returns a unit's declared labels, or for one that has left, the recorded.
func (e *Environment) Labels(name unit.Name) map[string]string {
	if u := e.Declared.Manifest(name); u != nil {
		return u.Labels
	}
	return e.Ledger.Get(name).Labels
}

// Rules returns what the environment imposes on its units.
func (e *Environment) Rules() unit.Rules {
	return lifecycle.RulesInForce(e.Ledger.Header().Rules, e.Declared.Units.Rules, e.Authority)
}

// Reviews returns the review rules that a plan must pass.
func (e *Environment) Reviews() []unit.Review {
	return lifecycle.ReviewsInForce(e.Ledger.Header().Rules.Review, e.Declared.Units.Rules.Review)
}

// LoosensReview reports whether the manifests ask for less of a review than the recorded rule does.
func (e *Environment) LoosensReview() bool {
	return lifecycle.LoosensReview(e.Ledger.Header().Rules.Review, e.Declared.Units.Rules.Review)
}

// Governing returns the fields that govern a unit's recorded incarnation.
func (e *Environment) Governing(name unit.Name) unit.Governing {
	return lifecycle.GoverningInForce(e.Ledger.Get(name), e.Declared.Manifest(name), e.Authority)
}

// Knows reports whether a unit is enabled or recorded.
func (e *Environment) Knows(name unit.Name) bool {
	return e.Declared.Enabled(name) != nil || e.Ledger.Get(name) != nil
}

// RequireKnown refuses a name that is neither declared nor recorded.
func (e *Environment) RequireKnown(names ...unit.Name) error {
	var faults finding.List
	for _, name := range names {
		switch {
		case e.Knows(name):
		case e.Declared.Manifest(name) != nil:
			faults = append(faults, finding.Usagef("unit %q is disabled, and nothing is recorded of it", name).WithHint("set enabled: true"))
		default:
			faults = append(faults, finding.Usagef("environment %s has no unit %q", e.Name, name).WithHint("%s", finding.Suggest(name, e.Names())))
		}
	}
	return faults.Err()
}

// Attempts returns what records the environment's executions.
func (e *Environment) Attempts() ledger.Attempts {
	c := e.Command
	return ledger.Attempts{
		Ledger: e.Ledger, Runner: c.Runner, Now: c.Engine.Stamp, Notice: c.Engine.Observer.Notice, Warn: e.Report().Warn,
		Rescues: ledger.Rescues{Folder: filepath.Join(c.Project.Folders.Durable("rescued"), string(e.Name)), Recipients: c.Project.Config.RescueRecipients},
	}
}

// Lock makes this command the environment's one writer, reads the records
// afresh, and takes in what lost runs left behind.
func (e *Environment) Lock(ctx context.Context) error {
	c, started := e.Command, time.Now()
	defer func() { c.waited += time.Since(started) }()
	return e.lock(ctx, c.Options.WaitLease-c.waited)
}

// TryLock is Lock with no wait, for a command that holds another lock or has other work.
func (e *Environment) TryLock(ctx context.Context) error { return e.lock(ctx, 0) }

// WouldWait reports whether anything is left of --wait-lease, which bounds all of a command's waits together.
func (c *Command) WouldWait() bool { return c.waited < c.Options.WaitLease }

func (e *Environment) lock(ctx context.Context, wait time.Duration) error {
	c := e.Command
	if err := e.requireUp(); err != nil {
		return err
	}
	e.WarnIfEphemeral()
	err := e.Ledger.Lock(ctx, receipt.LockOptions{
		Who: c.Operator(), Command: c.Name, Wait: wait,
		Waiting: func(holder receipt.Holder) {
			// What was read of other environments will be old when the wait ends.
			c.ForgetAllBut(e.Name)
			c.Engine.Observer.Notice(fmt.Sprintf("waiting for the %s that %s is running in %s", holder.Command, holder.Who, e.Name))
		},
	})
	if err != nil {
		return err
	}
	if err := e.requireUp(); err != nil { // it may have been taken down meanwhile
		return err
	}
	e.Survey.Reset()
	return e.Attempts().TakeInAll(ctx, e.runnersInUse(), e.uncollected)
}

// Unlock gives up the lock, if it was taken.
func (e *Environment) Unlock() {
	// All is recorded by now, and a lease that stays behind lapses by itself.
	e.Report().Warn(finding.From(e.Ledger.Unlock(), finding.Internal)...)
}

// Hold freezes a unit, even one that never ran.
func (e *Environment) Hold(ctx context.Context, name unit.Name, note receipt.Note) error {
	if err := e.RequireKnown(name); err != nil {
		return err
	}
	r := e.Ledger.Get(name)
	if r == nil {
		r = lifecycle.Fresh(e.Declared.Enabled(name), receipt.NewUID())
	}
	return e.Ledger.Put(ctx, name, lifecycle.Hold(r, note), "held", ledger.ReasonLine(note.Reason))
}
