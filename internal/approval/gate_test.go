package approval

import (
	"slices"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

var (
	here, elsewhere = driver.Scope{Type: "s3", Address: "key=a"}, driver.Scope{Type: "s3", Address: "key=b"}
	recorded        = &driver.NativeState{Lineage: "one", Serial: 5, Resources: 2}
)

func planOf(actions ...driver.Action) driver.Plan {
	plan := driver.Plan{State: recorded, Inert: len(actions) == 0}
	for _, action := range actions {
		plan.Changes = append(plan.Changes, driver.Change{Address: "thing." + string(action) + "d", Action: action})
	}
	return plan
}

func caseOf(plan driver.Plan) Case {
	return Case{Target: Target{Unit: "db", Operation: driver.OperationApply}, Plan: plan, Record: &receipt.Record{Native: recorded}, Scope: here}
}

func TestApproval(t *testing.T) {
	const W, P = Wait, Proceed
	desired, byPlan := unit.Approval{Manual: true}, unit.Approval{Manual: true, BindPlan: true}
	strict := unit.Approval{Manual: true, BindPlan: true, RequireDigest: true}
	create, update, empty := planOf(driver.ActionCreate), planOf(driver.ActionUpdate), planOf()
	for _, test := range []struct {
		name   string
		rule   unit.Approval
		plan   driver.Plan
		record receipt.Record
		// want is the ruling with no grant, a bare one, the plan's digest, another digest, and a review that left the unit out.
		want [5]Ruling
	}{
		{"auto", unit.Approval{}, create, receipt.Record{}, [5]Ruling{P, P, P, W, W}},
		{"auto, empty", unit.Approval{}, empty, receipt.Record{}, [5]Ruling{P, P, P, W, P}},
		{"desired", desired, create, receipt.Record{}, [5]Ruling{W, P, P, W, W}},
		{"desired, empty", desired, empty, receipt.Record{}, [5]Ruling{W, P, P, W, W}},
		{"plan", byPlan, create, receipt.Record{}, [5]Ruling{W, P, P, W, W}},
		{"plan, empty", byPlan, empty, receipt.Record{}, [5]Ruling{P, P, P, W, P}},
		{"plan, empty over no state", byPlan, driver.Plan{State: &driver.NativeState{}}, receipt.Record{}, [5]Ruling{W, P, P, W, W}},
		{"digest required", strict, create, receipt.Record{}, [5]Ruling{W, W, P, W, W}},
		{"repaired, empty", byPlan, empty, receipt.Record{Repair: &receipt.Repair{}}, [5]Ruling{W, W, P, W, W}},
		{"marked for review", unit.Approval{}, empty, receipt.Record{Review: "a rename"}, [5]Ruling{W, W, P, W, W}},
		{"lost run, creating", unit.Approval{}, create, receipt.Record{Attempt: &receipt.Attempt{}}, [5]Ruling{W, W, P, W, W}},
		{"recovered lost run, replacing", unit.Approval{}, planOf(driver.ActionReplace), receipt.Record{Unconfirmed: true}, [5]Ruling{W, W, P, W, W}},
		{"lost run, updating", unit.Approval{}, update, receipt.Record{Attempt: &receipt.Attempt{}}, [5]Ruling{P, P, P, W, W}},
	} {
		c := caseOf(test.plan)
		c.Rule, c.Record = test.rule, &test.record
		right := Digest(c.Target, c.Plan)
		for i, grant := range []Grant{{}, {Given: true}, {Given: true, Digest: right}, {Given: true, Digest: digest.OfBytes(nil)}, {Unreviewed: true}} {
			c.Grant = grant
			got := Judge(c)
			if got.Ruling != test.want[i] || got.Reviewed != (grant.Digest == right) || got.Findings.Has(CodeDigestMismatch) != (i == 3) {
				t.Errorf("%s, grant %+v: got %+v, want ruling %d", test.name, grant, got, test.want[i])
			}
		}
	}
}

func TestAnEnvironmentsReview(t *testing.T) {
	all, creates := unit.DefaultReview(), unit.Review{AutoApprove: unit.PolicyCreateOnly}
	for name, test := range map[string]struct {
		rules     []unit.Review
		plan      driver.Plan
		operation driver.Operation
		waits     bool
	}{
		"a create":             {[]unit.Review{all}, planOf(driver.ActionCreate), driver.OperationApply, true},
		"no change":            {[]unit.Review{all}, planOf(), driver.OperationApply, false},
		"a command":            {[]unit.Review{all}, driver.Plan{Opaque: true}, driver.OperationApply, true},
		"an output":            {[]unit.Review{all}, driver.Plan{OutputChanges: map[string]digest.Digest{"id": "new"}}, driver.OperationApply, true},
		"within autoApprove":   {[]unit.Review{creates}, planOf(driver.ActionCreate), driver.OperationApply, false},
		"beyond autoApprove":   {[]unit.Review{creates}, planOf(driver.ActionCreate, driver.ActionUpdate), driver.OperationApply, true},
		"within only one rule": {[]unit.Review{creates, all}, planOf(driver.ActionCreate), driver.OperationApply, true},
		"an empty teardown":    {[]unit.Review{creates}, driver.Plan{}, driver.OperationDestroy, true},
	} {
		c := caseOf(test.plan)
		c.Reviews, c.Target.Operation = test.rules, test.operation
		for _, c.Grant = range []Grant{{}, {Given: true}, {Deferral: Deferral{Rule: DeferredApply}}} {
			if got := Judge(c); (got.Ruling == Wait) != test.waits || got.ByDigest != test.waits {
				t.Errorf("%s, grant %+v: got %+v", name, c.Grant, got)
			}
		}
		if c.Grant = (Grant{Given: true, Digest: Digest(c.Target, c.Plan)}); Judge(c).Ruling != Proceed {
			t.Errorf("%s: its digest does not approve it", name)
		}
	}
}

func TestEveryPolicyAgainstEveryAction(t *testing.T) {
	actions := []driver.Action{
		driver.ActionCreate, driver.ActionImport, driver.ActionMove, driver.ActionUpdate, driver.ActionReplace, driver.ActionDelete, driver.ActionForget,
		driver.ActionInvoke,
	}
	for policy, allowed := range map[unit.Policy]int{unit.PolicyObserve: 0, unit.PolicyCreateOnly: 3, unit.PolicyApply: 4, unit.PolicyFullControl: 8, "": 8} {
		judge := func(plan driver.Plan, operation driver.Operation) Verdict {
			c := caseOf(plan)
			c.Policy, c.Target.Operation = policy, operation
			c.Grant = Grant{Given: true, Digest: Digest(c.Target, plan)}
			return Judge(c)
		}
		for i, action := range actions {
			got := judge(planOf(action), driver.OperationApply)
			if denied := i >= allowed; (got.Ruling == Deny) != denied || denied && !strings.Contains(got.Findings.Error(), "thing."+string(action)+"d") {
				t.Errorf("%q, %s: %+v", policy, action, got)
			}
		}
		if got := judge(planOf(), driver.OperationDestroy); (got.Ruling == Proceed) != (allowed == len(actions)) {
			t.Errorf("%q, teardown: %+v", policy, got)
		}
		if got := judge(planOf(), driver.OperationApply); got.Ruling != Proceed {
			t.Errorf("%q, no changes: %+v", policy, got)
		}
		outputs := driver.Plan{State: recorded, OutputChanges: map[string]digest.Digest{"id": "new"}}
		if got := judge(outputs, driver.OperationApply); (got.Ruling == Proceed) != (allowed > 0) {
			t.Errorf("%q, outputs alone: %+v", policy, got)
		}
	}
}

func TestGuard(t *testing.T) {
	absent, fresh := &driver.NativeState{}, &driver.NativeState{Lineage: "two", Serial: 1}
	other, older := &driver.NativeState{Lineage: "two", Serial: 9, Resources: 1}, &driver.NativeState{Lineage: "one", Serial: 4, Resources: 2}
	acknowledged := func(code finding.Code, scope driver.Scope) receipt.Record {
		return receipt.Record{Acknowledgement: &receipt.Acknowledgement{Finding: code, Scope: scope}}
	}
	for _, test := range []struct {
		name   string
		record receipt.Record
		seen   *driver.NativeState
		fault  finding.Code
		review bool
	}{
		{"same", receipt.Record{}, recorded, "", false},
		{"later and emptied", receipt.Record{}, &driver.NativeState{Lineage: "one", Serial: 6}, "", false},
		{"absent", receipt.Record{}, absent, CodeStateMissing, false},
		{"made by init", receipt.Record{}, fresh, CodeStateMissing, false},
		{"absent, accepted", acknowledged(CodeStateMissing, here), absent, "", false},
		{"absent, accepted for another backend", acknowledged(CodeStateMissing, elsewhere), absent, CodeStateMissing, false},
		{"absent, another failure recovered", acknowledged("", here), absent, CodeStateMissing, false},
		{"absent, repaired", receipt.Record{Repair: &receipt.Repair{}}, absent, CodeStateMissing, false},
		{"another", receipt.Record{}, other, CodeStateReplaced, false},
		{"older", receipt.Record{}, older, CodeStateReplaced, false},
		{"another, absence accepted", acknowledged(CodeStateMissing, here), other, CodeStateReplaced, false},
		{"another, accepted", acknowledged(CodeStateReplaced, here), other, "", true},
		{"older, repaired", receipt.Record{Repair: &receipt.Repair{}}, older, "", true},
	} {
		test.record.Native = recorded
		review, fault := Guard(&test.record, here, test.seen)
		if (review != "") != test.review || (fault != nil) != (test.fault != "") || fault != nil && !fault.Has(test.fault) {
			t.Errorf("%s: review %q, fault %v", test.name, review, fault)
		}
	}
}

func TestDifferencesNameWhatDeparts(t *testing.T) {
	reviewed, planned := planOf(driver.ActionCreate, driver.ActionUpdate, driver.ActionMove), planOf(driver.ActionCreate, driver.ActionUpdate, driver.ActionDelete)
	planned.Changes[1].Values = "other"
	want := []string{"thing.deleted (not in the reviewed plan)", "thing.moved (no longer changes)", "thing.updated (other values)"}
	if got := Differences(Parts(reviewed), Parts(planned)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
