// Package lifecycle is the pure heart of nyl: a unit's execution key, the
// decision of what to do with it, and how each event changes its record. Nothing
// here reads a file, a clock or a process, so every rule can be tested as a table.
package lifecycle

import (
	"fmt"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Situation is all that the decision looks at.
type Situation struct {
	// Desired is nil for a unit that has left.
	Desired *Desired
	// Upstream is what Desired's producers give it.
	Upstream Upstream
	// Record is nil for a unit that was never recorded.
	Record *receipt.Record
	// Retain is the deletion policy in force for the recorded incarnation.
	Retain bool
	// OtherWriter says that another run is at work in the environment.
	OtherWriter bool
	// Refresh asks for a current unit to be planned all the same.
	Refresh bool
}

// Decision is where a unit stands, why, and what a run would do about it.
type Decision struct {
	State   State
	Action  Action
	Reasons []string
	// Key is empty while a referenced value is not to be had.
	Key digest.Key
	// Remedy is what a person must do before Action can be anything.
	Remedy   Remedy
	Findings finding.List
}

// WaitsForProducer reports whether nothing but a stopped producer keeps the unit from running.
func (d Decision) WaitsForProducer() bool {
	return d.State == StateBlocked && d.Action == ActionNone && d.Remedy == RemedyNone && !d.Findings.HasErrors()
}

// NeedsPerson reports whether the unit stays where it is until someone acts on it.
func (d Decision) NeedsPerson() bool { return d.Remedy != RemedyNone && !d.State.Settled() }

// AtRest returns the decision as it reads when no run is under way. A unit whose
// key is known is due whatever its producers do; it only has to go after them.
func (d Decision) AtRest() Decision {
	if d.State == StateDeferred && d.Key != "" {
		d.State = StateDue
	}
	return d
}

// AllCurrent reports whether an environment is just as its manifests declare it: each unit is current, or has left for good.
func AllCurrent(decisions []Decision) bool {
	return !slices.ContainsFunc(decisions, func(d Decision) bool { return d.State != StateCurrent && !d.State.Gone() })
}

// Decide says where a unit stands.
func Decide(s Situation) Decision {
	if s.Record == nil {
		s.Record = &receipt.Record{}
	}
	if d, stopped := standstill(s); stopped {
		return d
	}
	switch {
	case s.Desired == nil:
		return decideLeaving(s, "it is no longer declared, selected or enabled")
	case ChangesKind(s.Desired.Unit, s.Record) && !s.Retain:
		return decideLeaving(s, fmt.Sprintf("its kind changed from %s to %s, which destroys what it has; to keep that, set deletionPolicy: Retain",
			s.Record.Kind, s.Desired.Unit.Kind))
	default:
		return decideDeclared(s)
	}
}

// DecideOnRequest says where a unit stands that the user asked to tear down, declared or not.
func DecideOnRequest(s Situation) Decision {
	if s.Record == nil || s.Record.Sent == nil {
		return Decision{State: StateRemoved, Reasons: []string{"it has nothing to tear down"}}
	}
	if d, stopped := standstill(s); stopped {
		return d
	}
	return decideLeaving(s, "its teardown was asked for")
}

// standstill finds the units that nothing may run, whatever their manifests say.
func standstill(s Situation) (Decision, bool) {
	switch r := s.Record; {
	case r.Attempt != nil && s.OtherWriter:
		return Decision{State: StateRunning, Reasons: []string{describeAttempt(r.Attempt) + " is under way"}}, true
	case r.Attempt != nil && !r.Sent.Traits.Repeatable:
		return Decision{State: StateUncertain, Remedy: RemedyRecover, Reasons: []string{lost(r.Attempt), "it is not safe to repeat"}}, true
	case r.Hold != nil:
		return Decision{State: StateHeld, Remedy: RemedyResume, Reasons: []string{fmt.Sprintf("held by %s: %s", r.Hold.By, r.Hold.Reason)}}, true
	default:
		return Decision{}, false
	}
}

// ChangesKind reports whether a record is of an incarnation that a unit of another kind would end.
func ChangesKind(u *unit.Unit, r *receipt.Record) bool {
	return r != nil && r.Sent != nil && r.Kind != u.Kind
}

func decideLeaving(s Situation, why string) Decision {
	r := s.Record
	switch {
	case r.Sent == nil:
		return Decision{State: StateRemoved, Action: ActionDrop, Reasons: []string{why, "it never ran"}}
	case s.Retain:
		return Decision{State: StateRetained, Reasons: []string{why, "its deletionPolicy is Retain"}}
	}
	d := Decision{State: StatePendingTeardown, Action: ActionTeardown, Reasons: []string{why}}
	switch {
	case r.Attempt != nil:
		d.State, d.Reasons = StateUncertain, append(d.Reasons, lost(r.Attempt))
	case r.Failure != nil && r.Failure.Destroying():
		d.Reasons, d.Findings = append(d.Reasons, "its last teardown failed"), r.Failure.Findings
		if r.Failure.NonRetryable {
			d.State, d.Action, d.Remedy = StateFailed, ActionNone, RemedyRecover
		}
	}
	if remains := r.Sent.Traits.Remains; remains != "" {
		d.Reasons = append(d.Reasons, "it has no teardown: "+remains)
	}
	return d
}

func decideDeclared(s Situation) Decision {
	r, up := s.Record, s.Upstream
	if up.Missing.Any() {
		return wait(s, up.Missing, Decision{Reasons: s.Desired.ownChanges(r), Findings: up.Findings})
	}
	d := Decision{State: StateDue, Action: ActionApply, Key: s.Desired.Key(up.Bound)}
	d.Reasons = reasonsToRun(s, d.Key)
	switch {
	case r.Attempt != nil:
		d.State = StateUncertain
	case StateInDoubt(r), r.Failure != nil && r.Failure.Key == d.Key && !r.Failure.Destroying():
		d.State, d.Findings = StateFailed, r.Failure.Findings
		d.Reasons = append([]string{"its last run failed"}, d.Reasons...)
		if r.Failure.NonRetryable {
			d.Action, d.Remedy = ActionNone, RemedyRecover
			return d
		}
	case len(d.Reasons) == 0:
		d = upToDate(r, d.Key)
		if !s.Refresh {
			return d
		}
		d.Action = ActionRefresh
	}
	if up.Unfinished.Any() {
		d.Action = ActionNone
		if d.State.Settled() {
			return d
		}
		return wait(s, up.Unfinished, d)
	}
	return d
}

func upToDate(r *receipt.Record, key digest.Key) Decision {
	if r.Verification != nil && r.Verification.Drift != nil {
		d := Drifted(r.Verification.Drift)
		d.Key = key
		return d
	}
	return Decision{State: StateCurrent, Key: key}
}

// wait turns a decision into one that waits for producers.
func wait(s Situation, waits Waits, d Decision) Decision {
	d.State, d.Reasons = StateDeferred, append(waits.Reasons, d.Reasons...)
	if waits.Stopped {
		d.State = StateBlocked
	}
	if s.Record.Attempt != nil {
		d.State = StateUncertain
	}
	return d
}

// reasonsToRun is empty exactly when the receipt is current.
func reasonsToRun(s Situation, key digest.Key) []string {
	r := s.Record
	var reasons []string
	switch {
	case r.Attempt != nil:
		reasons = append(reasons, lost(r.Attempt))
	case r.Repair != nil:
		reasons = append(reasons, fmt.Sprintf("%s ran its tool by hand: %s", r.Repair.By, r.Repair.Reason))
	case r.Receipt != nil && r.Superseded:
		reasons = append(reasons, "an attempt came after its receipt, and did not succeed")
	}
	if r.Receipt == nil {
		return append(reasons, neverApplied)
	}
	if r.Receipt.Key != key {
		reasons = append(reasons, s.Desired.explain(r, s.Upstream.Bound)...)
	}
	for _, dependency := range s.Desired.Unit.Governing.DependsOn {
		// A mark that the receipt lacks is one of a newly tracked producer.
		if seen, ok := r.Receipt.Tracked[dependency.Unit]; ok && dependency.Track && seen != s.Upstream.Tracked[dependency.Unit] {
			reasons = append(reasons, fmt.Sprintf("%s, which it tracks, changed something", dependency.Unit))
		}
	}
	return reasons
}

const neverApplied = "it has no receipt yet"

func describeAttempt(a *receipt.Attempt) string {
	return fmt.Sprintf("the %s that %s started at %s", a.Operation, a.By, a.Started.UTC().Format("2006-01-02 15:04:05 MST"))
}

func lost(a *receipt.Attempt) string { return describeAttempt(a) + " never reported back" }
