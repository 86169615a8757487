// Package job says what one execution of a unit is to do, checks that it can
// start, and hands it to a runner. It judges no plan and records nothing.
package job

import (
	"context"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Job is one execution of one unit: for reconcile, plan, teardown, verify, sync and exec alike.
type Job struct {
	Operation driver.Operation
	// Record is the one to build on. It is never nil, but may not be stored yet.
	Record    *receipt.Record
	Sent      receipt.Sent
	Inputs    receipt.Inputs
	Governing unit.Governing
	// External is nil when the unit's private files are yet to be read.
	External project.ExternalFiles
	// Ceiling is a further bound on the unit's policy.
	Ceiling unit.Policy
	// Preview says that the plan will not be applied.
	Preview bool
	// Current says that the receipt already carries the key.
	Current bool
	// Provisional says that a producer is yet to be applied.
	Provisional bool
	// Adopt says that only a plan which writes nothing may go ahead, and that no failure is recorded.
	Adopt bool
	// Confirm asks a person even for a plan that needs no approval.
	Confirm bool
	// ByHand says that a person runs the tool, and no plan comes to the gate.
	ByHand       bool
	HoldAfter    *receipt.Note
	Replace      []string
	RewriteState bool
	// Aside says that no run of the unit may have to wait for the job.
	Aside bool
	// Failures counts the attempts that have failed in this run.
	Failures int

	// readers is the units whose outputs are being read for the job, one on behalf of another. Old records may form a cycle.
	readers []unit.ID
}

// Name returns the unit's name.
func (j *Job) Name() unit.Name { return j.Record.Name }

// Policy returns the strictest of the policies that bound a job.
func (j *Job) Policy(rules unit.Rules) unit.Policy {
	return j.Governing.Policy.Stricter(rules.Policy).Stricter(j.Ceiling)
}

// Checks returns those that judge a job's plan: its environment's, and then its own.
func (j *Job) Checks(rules unit.Rules) []unit.Check {
	return slices.Concat(rules.Checks, j.Governing.Checks)
}

// Recorded runs a unit from what its tool was last sent.
func Recorded(env *engine.Environment, operation driver.Operation, record *receipt.Record) *Job {
	j := &Job{Operation: operation, Record: record, Sent: *record.Sent, Governing: env.Governing(record.Name)}
	if record.Receipt != nil {
		j.Inputs = record.Receipt.Inputs
	}
	return j
}

// Declared runs a unit from its manifest.
func Declared(ctx context.Context, env *engine.Environment, u *project.Unit, now engine.Standing) (*Job, error) {
	manifest, upstream := u.Desired.Unit, now.Upstream
	record := env.Ledger.Get(manifest.Name)
	switch {
	case record == nil:
		record = lifecycle.Fresh(manifest, receipt.NewUID())
	case lifecycle.ChangesKind(manifest, record):
		record = lifecycle.TakeOver(record, manifest, receipt.NewUID())
	default:
		record = lifecycle.Govern(record, manifest)
	}
	sent, err := env.Declared.Sent(ctx, u, upstream.Bound)
	return &Job{
		Operation: driver.OperationApply, Record: record, Sent: sent, Governing: manifest.Governing, External: u.External,
		Inputs:  receipt.Inputs{Key: now.Decision.Key, Parts: u.Desired.Parts(upstream.Bound), Tracked: upstream.Tracked},
		Current: now.Decision.State.Settled(), Provisional: upstream.Provisional,
	}, err
}

// FromTree returns what to send a recorded unit's tool from this command's tree:
// its manifest there if it has one, else its recorded spec. Where a producer has
// no value to give, the recorded one serves. The unit must have been decided.
func FromTree(ctx context.Context, e *engine.Environment, r *receipt.Record) (receipt.Sent, error) {
	s := e.Declared.Unit(ctx, r.Name)
	if s == nil || lifecycle.ChangesKind(s.Desired.Unit, r) {
		sent := *r.Sent
		from, err := e.Declared.Source(ctx, nil)
		from.Remote = sent.Source.Remote
		sent.Source = from
		return sent, err
	}
	bound, missing := Bind(ctx, e, s.Desired.Unit, r)
	if err := missing.Err(); err != nil {
		return receipt.Sent{}, err
	}
	return e.Declared.Sent(ctx, s, bound)
}

// Bind returns the values of a declared unit's references and expressions, and a finding for
// each that has none. Where a producer has no value to give, the recorded one serves. r may be nil.
func Bind(ctx context.Context, e *engine.Environment, u *unit.Unit, r *receipt.Record) (bound unit.Bindings, missing finding.List) {
	bound = unit.Bindings{}
	for _, reference := range u.Spec.References {
		value, ok := e.Survey.Of(ctx, u.Name).Upstream.Bound[reference.At]
		// A mark must not pass for a value, as it would if the output had ceased to be sensitive.
		if !ok && r != nil && r.Sent != nil && (reference.Sensitive || !slices.ContainsFunc(r.Sent.Spec.SensitiveReferences(), func(was unit.Reference) bool { return was.At == reference.At })) {
			value, ok = r.Sent.Bound[reference.At]
		}
		if ok {
			bound[reference.At] = value
			continue
		}
		missing = append(missing, finding.Errorf(engine.CodeValueMissing, "%s needs %s, which has no value", u.Name, reference).
			WithHint("reconcile %s first", reference.Unit))
	}
	for _, at := range u.Spec.Expressions {
		value, ok, err := u.Spec.Evaluate(at, bound)
		if missing = append(missing, u.Locate(finding.From(err, finding.Internal))...); ok {
			bound[at] = value
		}
	}
	return bound, missing
}
