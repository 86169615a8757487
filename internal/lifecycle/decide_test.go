package lifecycle

import (
	"strings"
	"testing"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
)

func TestDecide(t *testing.T) {
	const apply, destroy = driver.OperationApply, driver.OperationDestroy
	plain, missing := desired(), finding.List{{Code: approval.CodeStateMissing}}
	current := applied(plain)
	unrepeatable := again(desired(edited), apply)
	unrepeatable.Sent.Traits.Repeatable = false
	otherKind := desired(func(d *Desired) { d.Unit.Kind = "Terraform" })
	consumer, ordered, tracking := desired(readsNetwork), desired(dependsOnNetwork(false)), desired(dependsOnNetwork(true))

	for _, test := range []struct {
		name string
		Situation
		offers Offers
		state  State
		action Action
		reason string
	}{
		{"new", Situation{Desired: plain}, nil, StateDue, ActionApply, "no receipt"},
		{"same key", Situation{Desired: plain, Record: current}, nil, StateCurrent, ActionNone, ""},
		{"same key, refreshed", Situation{Desired: plain, Record: current, Refresh: true}, nil, StateCurrent, ActionRefresh, ""},
		{"edited", Situation{Desired: desired(edited), Record: current}, nil, StateDue, ActionApply, "db/main.tf changed"},
		{"drifted", Situation{Desired: plain, Record: Verified(current, receipt.Verification{Drift: &receipt.Drift{Summary: "1 to create"}})},
			nil, StateDrifted, ActionNone, "1 to create"},

		{"failed", Situation{Desired: desired(edited), Record: failed(again(desired(edited), apply), false)}, nil, StateFailed, ActionApply, "last run failed"},
		{"failed, then reverted", Situation{Desired: plain, Record: failed(again(desired(edited), apply), false)}, nil, StateDue, ActionApply, "did not succeed"},
		{"failed in planning, then reverted", Situation{Desired: plain, Record: Fail(current, receipt.Failure{Key: "other"})}, nil, StateCurrent, ActionNone, ""},
		{"state lost, found by a teardown", Situation{Desired: plain, Record: Fail(current, receipt.Failure{Operation: destroy, Scope: scope, Findings: missing})},
			nil, StateFailed, ActionApply, "last run failed"},
		{"state not in another backend, then reverted", Situation{Desired: plain, Record: Fail(current, receipt.Failure{Key: "other", Findings: missing})},
			nil, StateCurrent, ActionNone, ""},
		{"non-retryable", Situation{Desired: plain, Record: failed(again(plain, apply), true)}, nil, StateFailed, ActionNone, "last run failed"},
		{"non-retryable, new key", Situation{Desired: desired(edited), Record: failed(again(plain, apply), true)}, nil, StateDue, ActionApply, "changed"},
		{"non-retryable, recovered", Situation{Desired: plain, Record: Recover(failed(again(plain, apply), true), note)}, nil, StateDue, ActionApply, "did not succeed"},

		{"running", Situation{Desired: plain, Record: again(plain, apply), OtherWriter: true}, nil, StateRunning, ActionNone, "under way"},
		{"lost", Situation{Desired: plain, Record: again(plain, apply)}, nil, StateUncertain, ActionApply, "never reported"},
		{"lost, not repeatable, new key", Situation{Desired: plain, Record: unrepeatable}, nil, StateUncertain, ActionNone, "not safe to repeat"},
		{"lost, not repeatable, left", Situation{Record: unrepeatable}, nil, StateUncertain, ActionNone, "not safe to repeat"},

		{"held", Situation{Desired: desired(edited), Record: Hold(current, note), Refresh: true}, nil, StateHeld, ActionNone, "testing"},
		{"held, left", Situation{Record: Hold(current, note)}, nil, StateHeld, ActionNone, "testing"},
		{"resumed", Situation{Desired: plain, Record: Resume(Hold(current, note))}, nil, StateCurrent, ActionNone, ""},
		{"repaired", Situation{Desired: plain, Record: Repair(current, receipt.Repair{Note: note})}, nil, StateDue, ActionApply, "by hand"},
		{"rescued", Situation{Desired: plain, Record: Rescue(current, receipt.Rescue{})}, nil, StateHeld, ActionNone, "rescued"},

		{"left", Situation{Record: current}, nil, StatePendingTeardown, ActionTeardown, "no longer declared"},
		{"left after half a first apply", Situation{Record: failed(begun(plain, nil, apply, creating), true)}, nil, StatePendingTeardown, ActionTeardown, "no longer"},
		{"left before it ran", Situation{Record: Fresh(plain.Unit, "uid")}, nil, StateRemoved, ActionDrop, "never ran"},
		{"left, retained", Situation{Record: current, Retain: true}, nil, StateRetained, ActionNone, "Retain"},
		{"retained, back", Situation{Desired: plain, Record: Retain(current), Retain: true}, nil, StateCurrent, ActionNone, ""},
		{"teardown failed", Situation{Record: failed(again(plain, destroy), false)}, nil, StatePendingTeardown, ActionTeardown, "teardown failed"},
		{"teardown failed for good", Situation{Record: failed(again(plain, destroy), true)}, nil, StateFailed, ActionNone, "teardown failed"},
		{"teardown failed, back", Situation{Desired: plain, Record: failed(again(plain, destroy), false)}, nil, StateDue, ActionApply, "did not succeed"},
		{"kind changed", Situation{Desired: otherKind, Record: current}, nil, StatePendingTeardown, ActionTeardown, "from OpenTofu to Terraform"},
		{"kind changed, retained", Situation{Desired: otherKind, Record: current, Retain: true}, nil, StateDue, ActionApply, "kind changed"},

		{"same upstream value", Situation{Desired: consumer, Record: applied(consumer)}, offering(SupplyReady, "net/2", "7.0"), StateCurrent, ActionNone, ""},
		{"new upstream value", Situation{Desired: consumer, Record: applied(consumer)}, offering(SupplyReady, "net/2", "8"), StateDue, ActionApply, "upstream value network/id changed"},
		{"producer pending", Situation{Desired: consumer, Record: applied(consumer)}, offering(SupplyPending, "", ""), StateDeferred, ActionNone, "waits for network"},
		{"producer stopped", Situation{Desired: consumer, Record: applied(consumer)}, offering(SupplyStopped, "", ""), StateBlocked, ActionNone, "waits for network"},
		{"planned value known", Situation{Desired: consumer}, offering(SupplyPlanned, "", "8"), StateDue, ActionApply, "no receipt"},
		{"planned value unknown", Situation{Desired: consumer, Record: applied(consumer)}, offering(SupplyPlanned, "", ""), StateDeferred, ActionNone, "not known until"},
		{"value gone", Situation{Desired: consumer, Record: applied(consumer)}, offering(SupplyReady, "net/1", ""), StateBlocked, ActionNone, "has no value"},

		{"ordered and current", Situation{Desired: ordered, Record: current}, offering(SupplyStopped, "", ""), StateCurrent, ActionNone, ""},
		{"ordered and due", Situation{Desired: ordered}, offering(SupplyStopped, "", ""), StateBlocked, ActionNone, "waits for network"},
		{"tracked, unchanged", Situation{Desired: tracking, Record: applied(tracking)}, offering(SupplyReady, "net/1", ""), StateCurrent, ActionNone, ""},
		{"tracked, changed", Situation{Desired: tracking, Record: applied(tracking)}, offering(SupplyReady, "net/2", ""), StateDue, ActionApply, "which it tracks"},
		{"tracked, changes pending", Situation{Desired: tracking, Record: applied(tracking)}, offering(SupplyPlanned, "", ""), StateDeferred, ActionNone, "waits for network"},
		{"newly tracked", Situation{Desired: tracking, Record: current}, offering(SupplyReady, "net/2", ""), StateCurrent, ActionNone, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.Desired != nil {
				test.Upstream = Resolve(test.Desired.Unit, test.offers)
			}
			d := Decide(test.Situation)
			reasons := strings.Join(d.Reasons, "; ")
			if d.State != test.state || d.Action != test.action || !strings.Contains(reasons, test.reason) || test.reason == "" && reasons != "" {
				t.Errorf("got %s, action %d, %q; want %s, action %d, %q", d.State, d.Action, reasons, test.state, test.action, test.reason)
			}
		})
	}
}

func TestHeldProducerServesItsReceiptUntilSomethingFollowsIt(t *testing.T) {
	held := Hold(applied(desired()), note)
	if got := OfferOf(Decision{State: StateHeld}, held).Supply; got != SupplyReady {
		t.Errorf("held: supply %d", got)
	}
	if got := OfferOf(Decision{State: StateHeld}, Repair(held, receipt.Repair{})).Supply; got != SupplyStopped {
		t.Errorf("held and repaired: supply %d", got)
	}
}
