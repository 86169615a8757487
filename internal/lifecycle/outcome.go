package lifecycle

import (
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
)

// Ending says how an execution ended.
type Ending int

// The endings.
const (
	// EndSkipped: the run had stopped before the unit's turn.
	EndSkipped Ending = iota
	// EndStopped: the run stopped during its turn, before any effect.
	EndStopped
	// EndPlanned: a preview made a plan that needs no approval.
	EndPlanned
	// EndDeferred: a preview's plan failed while a producer was still pending.
	EndDeferred
	// EndRefused: the plan showed a flag to be wrong.
	EndRefused
	// EndDenied: a policy, a check or a consumer objects.
	EndDenied
	// EndWaiting: the plan needs an approval.
	EndWaiting
	// EndUnrepeatable: the plan needs an approval, and no digest will ever match it.
	EndUnrepeatable
	EndFailed
	// EndUnrecorded: the tool ran, and its result could not be written down.
	EndUnrecorded
	// EndRescued: the backend refused the state, and a copy was kept.
	EndRescued
	EndApplied
	// EndInSync and EndDrifted are what a check against reality found.
	EndInSync
	EndDrifted
)

// Outcome is what came of one execution of a unit.
type Outcome struct {
	Operation driver.Operation
	Ending    Ending
	Reasons   []string
	Findings  finding.List
	// Failure is set with EndFailed, and may be with EndUnrecorded and EndRescued.
	Failure *driver.Failure
	// Preview says that nothing was to be applied, and Repair that sync set out to mend drift.
	Preview, Repair bool
	// Changes says that the plan would change something.
	Changes bool
	// Repeatable says that a lost run of the unit may simply be made again.
	Repeatable bool
	// EndsDoubt says that a check found sound the native state that had failed the unit.
	EndsDoubt bool
}

const stoppedFirst = "the run stopped before it was applied"

// After says where a unit stands once an execution has ended. It is the only
// place where a run changes a unit's state.
func After(d Decision, o Outcome) Decision {
	d = setOut(d, o)
	d.Reasons = slices.Concat(d.Reasons, o.Reasons)
	if d.Findings = slices.Concat(d.Findings, o.Findings); o.Failure != nil {
		d.Findings = append(d.Findings, o.Failure.Findings...)
	}
	d.Findings = d.Findings.Distinct()
	switch o.Ending {
	case EndSkipped, EndStopped, EndPlanned:
		if o.Ending != EndPlanned && o.Operation != driver.OperationVerify {
			d.Reasons = append(d.Reasons, stoppedFirst)
		}
		if d.State.Settled() && o.Changes && !o.Repair {
			d.State, d.Remedy = StateDue, RemedyRepeat
		}
	case EndDeferred:
		d.State = StateDeferred
	case EndRefused:
		d.State = StateBlocked
	case EndDenied:
		// Drift that its policy won't let sync repair is still drift.
		if d.Remedy = RemedyEdit; !o.Repair {
			d.State = StateBlocked
		}
	case EndWaiting:
		if d.Remedy = RemedyApprove; !o.Preview || o.Operation != driver.OperationDestroy {
			d.State = StateAwaitingApproval
		}
	case EndUnrepeatable:
		d.State, d.Remedy = StateAwaitingApproval, RemedyEdit
	case EndFailed:
		d.State, d.Remedy = afterFailure(o)
	case EndUnrecorded:
		d.State, d.Remedy = StateUncertain, RemedyRepeat
		d.Reasons = append(d.Reasons, "its outcome could not be recorded; the next run in this clone takes it in")
	case EndRescued:
		d.State, d.Remedy = StateHeld, RemedyResume
	case EndApplied:
		if d.State, d.Action, d.Remedy = StateCurrent, ActionNone, RemedyNone; o.Operation == driver.OperationDestroy {
			d.State = StateRemoved
		}
	case EndDrifted:
		d.State = StateDrifted
	case EndInSync:
	}
	return d
}

// setOut drops from a decision what the execution has made obsolete.
func setOut(d Decision, o Outcome) Decision {
	switch {
	case o.Operation == driver.OperationDestroy:
		d.State, d.Remedy = StatePendingTeardown, RemedyRepeat
	case o.Operation == driver.OperationApply && d.Action == ActionApply && o.Ending != EndSkipped:
		d.State = StateDue
	case o.Ending == EndInSync && (d.State == StateDrifted || o.EndsDoubt):
		d = Decision{State: StateCurrent, Key: d.Key}
	case o.Ending == EndDrifted && d.State.Settled():
		d.Reasons, d.Remedy = nil, RemedyRefresh
	}
	return d
}

func afterFailure(o Outcome) (State, Remedy) {
	state := StateFailed
	if o.Failure.Uncertain {
		state = StateUncertain
	}
	switch {
	case o.Failure.Findings.Has(receipt.CodeSourceLost):
		// The same command would fail again, and only a person knows which other source will do.
		return state, RemedyEdit
	case o.Failure.NonRetryable, o.Failure.Uncertain && !o.Repeatable:
		return state, RemedyRecover
	default:
		return state, RemedyRepeat
	}
}

// Withheld is where a unit stands that may not run from this commit. One that failed or was lost stays so.
func Withheld(d Decision, why finding.Finding) Decision {
	if d.State != StateFailed && d.State != StateUncertain {
		d.State = StateBlocked
	}
	d.Action, d.Remedy, d.Findings = ActionNone, RemedyRepeat, append(slices.Clip(d.Findings), why)
	return d
}

// OfferAfter returns what a unit gives its consumers once it has had its turn.
// preview is the plan that it made, if nothing was to be applied.
func OfferAfter(before, after State, preview *driver.Plan, r *receipt.Record) Offer {
	switch {
	case after.Settled(), after == StateDeferred, after == StateHeld && before == StateHeld:
		return OfferOf(Decision{State: after}, r)
	case preview != nil && (after == StateDue || after == StateAwaitingApproval):
		return OfferOfPlan(*preview, r)
	default:
		return Stopped(after)
	}
}
