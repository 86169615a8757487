package lifecycle

import (
	"slices"
	"testing"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

func TestFailureKeepsTheGuardedStateUnlessItsOwnWentOn(t *testing.T) {
	later := &driver.NativeState{Lineage: "one", Serial: 5}
	for name, test := range map[string]struct{ seen, want *driver.NativeState }{
		"later":   {later, later},
		"gone":    {&driver.NativeState{}, firstState},
		"another": {&driver.NativeState{Lineage: "two", Serial: 9}, firstState},
		"unread":  {nil, firstState},
	} {
		r := Finish(again(desired(), driver.OperationApply), End{Outcome: driver.Outcome{State: test.seen}, Failure: &driver.Failure{}})
		if r.Native != test.want || r.Unconfirmed != (test.seen == nil) {
			t.Errorf("%s: native %+v, unconfirmed %t", name, r.Native, r.Unconfirmed)
		}
	}
}

func TestRecoverAcknowledgesOnlyTheRecordedFinding(t *testing.T) {
	for code, want := range map[finding.Code]finding.Code{
		approval.CodeStateMissing: approval.CodeStateMissing, approval.CodeStateReplaced: approval.CodeStateReplaced, finding.Internal: "",
	} {
		r := Recover(Fail(applied(desired()), receipt.Failure{Findings: finding.List{{Code: code}}, Scope: scope}), note)
		if r.Acknowledgement.Finding != want || r.Superseded != (want != "") {
			t.Errorf("%s: acknowledged %q, superseded %t", code, r.Acknowledgement.Finding, r.Superseded)
		}
	}
}

func TestAnEdgeStaysUntilTheUnitHasRunWithoutIt(t *testing.T) {
	r := Govern(applied(desired(readsNetwork)), desired().Unit)
	if r = failed(begun(desired(), r, driver.OperationApply, creating), false); !slices.Equal(r.Edges, []unit.Name{"network"}) {
		t.Errorf("after a failure: %v", r.Edges)
	}
	if r = Finish(begun(desired(), r, driver.OperationApply, creating), End{}); len(r.Edges) > 0 {
		t.Errorf("after a success: %v", r.Edges)
	}
}

func TestTeardownLeavesNothingButAHold(t *testing.T) {
	r := again(desired(), driver.OperationDestroy)
	if left := Finish(r, End{}); left != nil {
		t.Errorf("left %+v", left)
	}
	r.Attempt.HoldAfter = &note
	if left := Finish(r, End{}); left.Hold == nil || left.Sent != nil || left.Native != nil || left.Receipt != nil || left.UID == r.UID {
		t.Errorf("left %+v", left)
	}
}

func TestConflicts(t *testing.T) {
	claim := func(env unit.EnvironmentName, name unit.Name, declared bool) Claim {
		return Claim{unit.ID{Environment: env, Unit: name}, scope, declared}
	}
	own := []Claim{claim("prod", "db", true), claim("prod", "db", false), {Owner: unit.ID{Environment: "prod", Unit: "job"}}, {Owner: unit.ID{Environment: "dev", Unit: "job"}}}
	if got := Conflicts(own); len(got) > 0 {
		t.Errorf("a unit conflicts with itself, or over no scope: %v", got)
	}
	want := []Conflict{{claim("test", "old", false), claim("prod", "db", true)}}
	if got := Conflicts(append(own, claim("test", "old", false))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
