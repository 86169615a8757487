package reconcile

import (
	"cmp"
	"slices"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// turn is where one unit stands in a run, and what the run has done with it.
type turn struct {
	name     unit.Name
	kind     driver.Kind
	needs    []unit.Name
	decision lifecycle.Decision
	// plan is the last one that was made, or nil.
	plan *report.Plan
	// adoption is what adopt made of the unit.
	adoption lifecycle.Adoption
	executed bool
	// approval is the value of the --approve that a waiting plan needs.
	approval string
	// next, if set, is the command that gets it going, where its decision can't tell.
	next report.Command
	// usedDigest is the one under which this run has torn down a unit of the same name.
	usedDigest digest.Digest
	// declarationKey is set if a plan leaves the unit deferred.
	declarationKey digest.Digest
	// exit is the least exit status that its last outcome calls for.
	exit    report.ExitCode
	elapsed time.Duration
}

func newTurn(env *engine.Environment, name unit.Name, d lifecycle.Decision) *turn {
	t := &turn{name: name, kind: env.Kind(name), needs: env.Needs(name), decision: d}
	t.decision.Reasons, t.decision.Findings = slices.Clip(d.Reasons), slices.Clip(d.Findings)
	return t
}

// faultyTurn is newTurn for a command that would have run the unit: a fault that blocks it is the command's own.
func faultyTurn(env *engine.Environment, name unit.Name, d lifecycle.Decision) *turn {
	t := newTurn(env, name, d)
	if d.State == lifecycle.StateBlocked && d.Findings.HasErrors() {
		t.exit = report.ExitError
	}
	return t
}

func (t *turn) state() lifecycle.State { return t.decision.State }

func (t *turn) addReason(reason string) { t.decision.Reasons = append(t.decision.Reasons, reason) }

// advance moves the unit on by what came of an execution.
func (t *turn) advance(o outcome) {
	t.decision, t.exit = lifecycle.After(t.decision, o.result), report.ExitOfOutcome(o.result)
	t.plan, t.executed, t.approval = cmp.Or(o.summary, t.plan), t.executed || o.executed, o.approval
}

func (t *turn) account(env *engine.Environment) report.Account {
	a := env.Account(t.name, t.decision)
	a.Kind, a.Needs, a.Plan, a.Executed, a.Elapsed = t.kind, t.needs, t.plan, t.executed, t.elapsed
	a.Adoption, a.DeclarationKey = t.adoption, t.declarationKey
	return a
}

// outcome is what came of one execution.
type outcome struct {
	result lifecycle.Outcome
	// plan is nil if none was made, and summary is what the report shows of it.
	plan    *driver.Plan
	summary *report.Plan
	// executed says that the unit got a new receipt, was torn down, or that this was tried.
	executed bool
	approval string
}

// newOutcome returns that of a job which the run has stopped before it began.
func newOutcome(j *job.Job) outcome {
	return outcome{result: lifecycle.Outcome{
		Operation: j.Operation, Ending: lifecycle.EndSkipped, Preview: j.Preview, Repeatable: j.Sent.Traits.Repeatable,
	}}
}

func (o *outcome) end(ending lifecycle.Ending, reasons ...string) {
	o.result.Ending, o.result.Reasons = ending, append(o.result.Reasons, reasons...)
}

func (o *outcome) addFindings(findings ...finding.Finding) {
	o.result.Findings = append(o.result.Findings, findings...)
}
