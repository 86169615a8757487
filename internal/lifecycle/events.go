package lifecycle

import (
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Each event takes a record and returns the next one. The old one is left as it was.

// Fresh returns the record of a new incarnation, which owns nothing yet.
func Fresh(u *unit.Unit, uid receipt.UID) *receipt.Record {
	return &receipt.Record{Name: u.Name, UID: uid, Kind: u.Kind, Labels: u.Labels, About: u.About, Governing: u.Governing, Edges: u.Needs()}
}

// Govern records a declaration's metadata, governing fields and edges. Old edges
// stay: until the unit has run, its resources may still lean on them.
func Govern(r *receipt.Record, u *unit.Unit) *receipt.Record {
	next := *r
	if ChangesKind(u, r) {
		next.Governing.Retain = r.Governing.Retain || u.Governing.Retain
		return &next
	}
	next.Kind, next.Labels, next.About, next.Governing = u.Kind, u.Labels, u.About, u.Governing
	next.Edges = union(r.Edges, u.Needs())
	return &next
}

// Confirm brings the record of a unit that is current in step with its
// declaration, in all that is not in the key.
func Confirm(r *receipt.Record, u *unit.Unit, up Upstream) *receipt.Record {
	next := Govern(r, u)
	next.Edges, next.Retained, next.Review = u.Needs(), false, ""
	if r.Failure != nil && !r.Failure.Destroying() {
		next.Failure = nil
	}
	sent := *r.Sent
	sent.Spec, sent.Bound = u.Spec, up.Bound
	next.Sent = &sent
	if !maps.Equal(r.Receipt.Tracked, up.Tracked) {
		kept := *r.Receipt
		kept.Tracked = up.Tracked
		next.Receipt = &kept
	}
	return next
}

// StartTracking notes where each newly tracked producer stands before it runs
// again, so that a change made in the same commit is not missed.
func StartTracking(r *receipt.Record, u *unit.Unit, recordOf func(unit.Name) *receipt.Record) *receipt.Record {
	for _, dependency := range u.Governing.DependsOn {
		if !dependency.Track || r.Receipt == nil || r.Receipt.Tracked[dependency.Unit] != "" {
			continue
		}
		next, kept := *r, *r.Receipt
		kept.Tracked = map[unit.Name]string{dependency.Unit: markOf(recordOf(dependency.Unit))}
		maps.Copy(kept.Tracked, r.Receipt.Tracked)
		next.Receipt = &kept
		r = &next
	}
	return r
}

// TakeOver ends a retained incarnation in favour of a unit of another kind. The
// native state stays under guard, and the first plan must be reviewed.
func TakeOver(r *receipt.Record, u *unit.Unit, uid receipt.UID) *receipt.Record {
	next := Fresh(u, uid)
	next.Native, next.Acknowledgement, next.Repair, next.Rescue = r.Native, r.Acknowledgement, r.Repair, r.Rescue
	next.Unconfirmed, next.Publication = r.LostApply(), outdated(r.Publication)
	next.Review = "it takes over from a retained " + string(r.Kind) + " unit"
	return next
}

// Begin records the intent to apply a plan. From here on the old receipt is not
// current, whatever the source says.
func Begin(r *receipt.Record, attempt receipt.Attempt, sent receipt.Sent, plan driver.Plan) *receipt.Record {
	next := *r
	// If the code that was lost has nothing left to create, all that it created is in the state.
	next.Unconfirmed = r.Unconfirmed || r.LostApply() && (r.Attempt.Inputs.Key != attempt.Inputs.Key || plan.State == nil || plan.Creates())
	next.Attempt, next.Sent, next.Superseded = &attempt, &sent, true
	next.Failure, next.Acknowledgement, next.Retained = nil, nil, false
	if changesSomething(plan, r) {
		next.Revision++
		next.OutputRevisions = revisedOutputs(r, plan, next.Revision)
	}
	// The gate accepted this state, so it is the one to guard from now on.
	next.Native = nil
	if plan.State != nil && plan.State.Exists() {
		next.Native = plan.State
	}
	return &next
}

func changesSomething(plan driver.Plan, r *receipt.Record) bool {
	return !plan.Empty() || stateMoved(plan, r)
}

// stateMoved reports whether the native state was changed behind nyl's back.
func stateMoved(plan driver.Plan, r *receipt.Record) bool {
	return plan.State != nil && r.Native != nil && (plan.State.Lineage != r.Native.Lineage || plan.State.Serial != r.Native.Serial)
}

// End is how an attempt ended.
type End struct {
	Outcome driver.Outcome
	Failure *driver.Failure
	// NotStarted says that the tool never got the word to go ahead.
	NotStarted bool
	// Adopted says that the state was found as it is.
	Adopted bool
	At      time.Time
}

// Finish closes the open attempt. It returns nil for a unit that is gone.
func Finish(r *receipt.Record, end End) *receipt.Record {
	next, attempt := *r, r.Attempt
	if seen := end.Outcome.State; seen != nil && continues(r.Native, *seen) {
		next.Native = seen
	}
	switch {
	case end.NotStarted:
		next.Attempt = nil
		return &next
	case end.Failure != nil && end.Failure.Uncertain && !end.Failure.Findings.Has(driver.CodeCreateUnconfirmed):
		return &next
	case end.Failure != nil:
		if !end.Failure.Uncertain {
			next.Attempt = nil
		}
		next.Unconfirmed = r.Unconfirmed || end.Failure.Findings.Has(driver.CodeCreateUnconfirmed) ||
			r.LostApply() && end.Outcome.State == nil && !r.Sent.Scope.IsZero()
		return Fail(&next, Failed(attempt.Operation, attempt.Inputs.Key, r.Sent.Scope, end.Failure, end.At))
	case attempt.Operation == driver.OperationDestroy && attempt.HoldAfter == nil:
		return nil
	case attempt.Operation == driver.OperationDestroy:
		// The attempt's id is as unique as a new uid, and keeps this function pure.
		return &receipt.Record{Name: r.Name, UID: receipt.UID(attempt.ID), Kind: r.Kind, Labels: r.Labels, About: r.About, Governing: r.Governing, Hold: attempt.HoldAfter}
	default:
		return succeed(&next, end)
	}
}

// continues reports whether a state seen after an attempt descends from the
// recorded one. Any other must not displace it: the guard is to find that.
func continues(recorded *driver.NativeState, seen driver.NativeState) bool {
	return seen.Exists() && (recorded == nil || recorded.Empty() || seen.Lineage == recorded.Lineage && seen.Serial >= recorded.Serial)
}

func succeed(r *receipt.Record, end End) *receipt.Record {
	needs := r.Sent.Spec.Needs()
	for _, dependency := range r.Governing.DependsOn {
		needs = append(needs, dependency.Unit)
	}
	next := &receipt.Record{
		Name: r.Name, UID: r.UID, Kind: r.Kind, Labels: r.Labels, About: r.About, Governing: r.Governing, Edges: union(needs, nil),
		Sent: r.Sent, Native: r.Native, Revision: r.Revision, OutputRevisions: r.OutputRevisions, Hold: r.Hold, Publication: outdated(r.Publication),
		// What was lost may have been taken out of the code, and may come back.
		Unconfirmed: r.Unconfirmed && !r.Attempt.Approval.Reviewed && !r.Sent.Scope.IsZero(),
		Receipt: &receipt.Receipt{
			Inputs: r.Attempt.Inputs, Published: end.Outcome.Published, ToolVersion: end.Outcome.ToolVersion,
			Approval: r.Attempt.Approval, Started: r.Attempt.Started, Finished: end.At,
		},
	}
	if r.Verification != nil {
		next.Verification = &receipt.Verification{At: r.Verification.At}
	}
	return next
}

// mostMessageBytes bounds a tool's message in a record, which every command reads.
const mostMessageBytes = 8 << 10

// Failed returns the recorded form of a failure.
func Failed(operation driver.Operation, key digest.Key, scope driver.Scope, f *driver.Failure, at time.Time) receipt.Failure {
	findings := slices.Clone(f.Findings)
	for i, found := range findings {
		if len(found.Message) > mostMessageBytes {
			findings[i].Message = strings.ToValidUTF8(found.Message[:mostMessageBytes], "") + "…"
		}
	}
	return receipt.Failure{Operation: operation, Key: key, Findings: findings, NonRetryable: f.NonRetryable, Scope: scope, At: at}
}

// Fail records a failure. On its own it changed nothing, so the receipt stands.
func Fail(r *receipt.Record, failure receipt.Failure) *receipt.Record {
	next := *r
	// The addresses of unconfirmed creates outlast the failure that named them.
	failure.Findings = slices.Concat(failure.Findings, r.UnconfirmedCreates()).Distinct()
	next.Failure = &failure
	// Another failure must not wipe out the guard's doubt about the state.
	if StateInDoubt(r) && !StateInDoubt(&next) {
		next.Superseded = true
	}
	return &next
}

// Verified records a check against reality.
func Verified(r *receipt.Record, verification receipt.Verification) *receipt.Record {
	next := *r
	if verification.Failed && r.Verification != nil {
		verification.Drift = r.Verification.Drift
	}
	if !verification.Failed && StateInDoubt(r) {
		next.Failure = nil
	}
	next.Verification = &verification
	return &next
}

// Retain records that a unit has left, and that its resources stay.
func Retain(r *receipt.Record) *receipt.Record {
	next := *r
	next.Retained = true
	return &next
}

// RequireReview makes the unit's next plan need a reviewed digest.
func RequireReview(r *receipt.Record, why string) *receipt.Record {
	next := *r
	next.Review = why
	return &next
}

func union(a, b []unit.Name) []unit.Name {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
