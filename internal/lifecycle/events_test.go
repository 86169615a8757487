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
		return Claim{unit.ID{Environment: env, Unit: name}, scope, declared, false}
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

func TestAnIncompleteScopeConflictsOnlyWithAComplete(t *testing.T) {
	claim := func(name unit.Name, incomplete bool) Claim {
		return Claim{Owner: unit.ID{Environment: "prod", Unit: name}, Scope: scope, Declared: true, Incomplete: incomplete}
	}
	for _, incomplete := range [][2]bool{{true, true}, {true, false}, {false, true}} {
		got := Conflicts([]Claim{claim("a", incomplete[0]), claim("b", incomplete[1])})
		if conflict := incomplete[0] != incomplete[1]; (len(got) == 1) != conflict {
			t.Errorf("%v: got %v", incomplete, got)
		}
	}
}

func TestADoubtOutlastsASuccessThatDidNotSettleIt(t *testing.T) {
	lost, empty := again(desired(edited), driver.OperationApply), driver.Plan{State: firstState}
	succeed := func(d *Desired, reviewed bool) *receipt.Record {
		r := begun(d, lost, driver.OperationApply, empty)
		r.Attempt.Approval.Reviewed = reviewed
		return Finish(r, End{Outcome: driver.Outcome{State: firstState}})
	}
	if succeed(desired(edited), false).Unconfirmed {
		t.Error("the same code has nothing left to create, and is still in doubt")
	}
	if !succeed(desired(), false).Unconfirmed {
		t.Error("backing the change out ended the doubt")
	}
	if succeed(desired(), true).Unconfirmed {
		t.Error("a reviewed plan did not end the doubt")
	}
}

func TestUnconfirmedAddressesOutlastARepair(t *testing.T) {
	named := finding.Errorf(driver.CodeCreateUnconfirmed, "a.b may exist")
	r := Finish(again(desired(edited), driver.OperationApply), End{Failure: &driver.Failure{Findings: finding.List{named}}})
	for _, next := range []*receipt.Record{Recover(r, note), Repair(r, receipt.Repair{Status: new(0)})} {
		if !next.Unconfirmed || next.Review != named.Message {
			t.Errorf("got %+v", next)
		}
	}
}
