package lifecycle

import (
	"slices"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
)

func TestAfter(t *testing.T) {
	const apply, destroy, verify = driver.OperationApply, driver.OperationDestroy, driver.OperationVerify
	var (
		due        = Decision{State: StateDue, Action: ActionApply}
		lastFail   = Decision{State: StateFailed, Action: ActionApply}
		current    = Decision{State: StateCurrent, Action: ActionRefresh}
		drifted    = Decision{State: StateDrifted, Remedy: RemedyRefresh}
		leaving    = Decision{State: StatePendingTeardown, Action: ActionTeardown}
		plain      = &driver.Failure{}
		killed     = &driver.Failure{Uncertain: true}
		sourceGone = &driver.Failure{Findings: finding.List{finding.Errorf(receipt.CodeSourceLost, "lost")}}
	)
	for name, test := range map[string]struct {
		before  Decision
		outcome Outcome
		state   State
		remedy  Remedy
	}{
		"applied":                      {due, Outcome{Operation: apply, Ending: EndApplied}, StateCurrent, RemedyNone},
		"drift repaired":               {drifted, Outcome{Operation: apply, Ending: EndApplied, Repair: true}, StateCurrent, RemedyNone},
		"torn down":                    {leaving, Outcome{Operation: destroy, Ending: EndApplied}, StateRemoved, RemedyNone},
		"never started":                {lastFail, Outcome{Operation: apply, Ending: EndSkipped}, StateFailed, RemedyNone},
		"stopped in its turn":          {lastFail, Outcome{Operation: apply, Ending: EndStopped}, StateDue, RemedyNone},
		"a teardown never started":     {leaving, Outcome{Operation: destroy, Ending: EndSkipped}, StatePendingTeardown, RemedyRepeat},
		"planned":                      {lastFail, Outcome{Operation: apply, Ending: EndPlanned, Changes: true}, StateDue, RemedyNone},
		"refreshed, with no changes":   {current, Outcome{Operation: apply, Ending: EndPlanned}, StateCurrent, RemedyNone},
		"refreshed, with changes":      {current, Outcome{Operation: apply, Ending: EndPlanned, Changes: true}, StateDue, RemedyRepeat},
		"a repair stopped":             {drifted, Outcome{Operation: apply, Ending: EndStopped, Changes: true, Repair: true}, StateDrifted, RemedyRefresh},
		"deferred":                     {due, Outcome{Operation: apply, Ending: EndDeferred}, StateDeferred, RemedyNone},
		"a flag is wrong":              {due, Outcome{Operation: apply, Ending: EndRefused}, StateBlocked, RemedyNone},
		"denied":                       {due, Outcome{Operation: apply, Ending: EndDenied}, StateBlocked, RemedyEdit},
		"a repair denied":              {drifted, Outcome{Operation: apply, Ending: EndDenied, Repair: true}, StateDrifted, RemedyEdit},
		"waiting":                      {due, Outcome{Operation: apply, Ending: EndWaiting, Preview: true}, StateAwaitingApproval, RemedyApprove},
		"a teardown waiting":           {leaving, Outcome{Operation: destroy, Ending: EndWaiting}, StateAwaitingApproval, RemedyApprove},
		"a previewed teardown waiting": {leaving, Outcome{Operation: destroy, Ending: EndWaiting, Preview: true}, StatePendingTeardown, RemedyApprove},
		"unrepeatable":                 {due, Outcome{Operation: apply, Ending: EndUnrepeatable}, StateAwaitingApproval, RemedyEdit},
		"failed":                       {due, Outcome{Operation: apply, Ending: EndFailed, Failure: plain}, StateFailed, RemedyRepeat},
		"failed for good":              {due, Outcome{Operation: apply, Ending: EndFailed, Failure: &driver.Failure{NonRetryable: true}}, StateFailed, RemedyRecover},
		"killed, and repeatable":       {due, Outcome{Operation: apply, Ending: EndFailed, Failure: killed, Repeatable: true}, StateUncertain, RemedyRepeat},
		"killed":                       {due, Outcome{Operation: apply, Ending: EndFailed, Failure: killed}, StateUncertain, RemedyRecover},
		"its source is lost":           {leaving, Outcome{Operation: destroy, Ending: EndFailed, Failure: sourceGone}, StateFailed, RemedyEdit},
		"unrecorded":                   {due, Outcome{Operation: apply, Ending: EndUnrecorded, Failure: plain}, StateUncertain, RemedyRepeat},
		"rescued":                      {due, Outcome{Operation: apply, Ending: EndRescued, Failure: plain}, StateHeld, RemedyResume},
		"drift found":                  {Decision{State: StateCurrent}, Outcome{Operation: verify, Ending: EndDrifted}, StateDrifted, RemedyRefresh},
		"drift found in a due unit":    {due, Outcome{Operation: verify, Ending: EndDrifted}, StateDrifted, RemedyNone},
		"drift gone":                   {drifted, Outcome{Operation: verify, Ending: EndInSync}, StateCurrent, RemedyNone},
		"a due unit is in sync":        {due, Outcome{Operation: verify, Ending: EndInSync}, StateDue, RemedyNone},
		"a doubted state is sound":     {lastFail, Outcome{Operation: verify, Ending: EndInSync, EndsDoubt: true}, StateCurrent, RemedyNone},
		"a check failed":               {drifted, Outcome{Operation: verify, Ending: EndFailed, Failure: plain}, StateFailed, RemedyRepeat},
	} {
		if got := After(test.before, test.outcome); got.State != test.state || got.Remedy != test.remedy {
			t.Errorf("%s: got %s with remedy %d, want %s with %d", name, got.State, got.Remedy, test.state, test.remedy)
		}
	}
}

func TestAfterKeepsWhatStillHolds(t *testing.T) {
	warning, fault := finding.Warnf("A", "a warning"), finding.Errorf("B", "a fault")
	got := After(Decision{State: StateDue, Action: ActionApply, Reasons: []string{"it changed"}, Findings: finding.List{warning}},
		Outcome{Operation: driver.OperationApply, Ending: EndFailed, Findings: finding.List{warning}, Failure: &driver.Failure{Findings: finding.List{fault}}})
	if !slices.Equal(got.Reasons, []string{"it changed"}) || !slices.Equal(got.Findings, finding.List{warning, fault}) {
		t.Errorf("got %+v", got)
	}
	got = After(Drifted(&receipt.Drift{Summary: "old"}), Outcome{Operation: driver.OperationVerify, Ending: EndDrifted, Reasons: []string{"new"}})
	if !slices.Equal(got.Reasons, []string{"new"}) {
		t.Errorf("the old drift is still given: %q", got.Reasons)
	}
}
