package approval

import (
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// changeTo returns a change whose values afterwards are JSON, with ? for an unknown one.
func changeTo(t *testing.T, action driver.Action, address, after string) driver.Change {
	t.Helper()
	value, err := digest.Parse([]byte(strings.ReplaceAll(after, "?", driver.Unknown.String())))
	if err != nil {
		t.Fatal(err)
	}
	return driver.Change{Address: address, Action: action, Values: digest.Of(value), Detail: driver.Detail{Before: "before", After: value}}
}

func TestRemainder(t *testing.T) {
	const planned = `{"id": ?, "size": 2, "tags": {"owner": ?, "tier": "db"}}`
	first := driver.Plan{State: recorded, Variables: "v", Changes: []driver.Change{
		changeTo(t, driver.ActionCreate, "thing.a", `{"id": ?}`), changeTo(t, driver.ActionCreate, "thing.b", planned),
	}}
	filled := changeTo(t, driver.ActionCreate, "thing.b", `{"id": ?, "size": 2, "tags": {"owner": "a-1", "tier": "db"}}`)
	only := func(change driver.Change) func(*Case) {
		return func(c *Case) { c.Plan.Changes = []driver.Change{change} }
	}
	for name, test := range map[string]struct {
		edit    func(*Case)
		covered bool
	}{
		"an unknown value is known now":   {func(*Case) {}, true},
		"nothing is left":                 {func(c *Case) { c.Plan.Changes = nil }, true},
		"an older file, the same change":  {func(c *Case) { c.Grant.Reviewed.Known, c.Plan.Changes = nil, first.Changes[1:] }, true},
		"an older file, more known":       {func(c *Case) { c.Grant.Reviewed.Known = nil }, false},
		"another known value":             {only(changeTo(t, driver.ActionCreate, "thing.b", strings.Replace(planned, "2", "3", 1))), false},
		"another value beside an unknown": {only(changeTo(t, driver.ActionCreate, "thing.b", strings.Replace(planned, "db", "web", 1))), false},
		"a known value is unknown now":    {only(changeTo(t, driver.ActionCreate, "thing.b", strings.Replace(planned, "2", "?", 1))), false},
		"another action":                  {only(changeTo(t, driver.ActionReplace, "thing.b", planned)), false},
		"another address":                 {only(changeTo(t, driver.ActionCreate, "thing.c", planned)), false},
		"another start":                   {func(c *Case) { c.Plan.Changes[0].Detail.Before = "drifted" }, false},
		"another output":                  {func(c *Case) { c.Plan.OutputChanges = map[string]digest.Digest{"id": "x"} }, false},
		"other variables":                 {func(c *Case) { c.Plan.Variables = "w" }, false},
		"another key":                     {func(c *Case) { c.Target.Key = "edited" }, false},
		"a teardown":                      {func(c *Case) { c.Target.Operation = driver.OperationDestroy }, false},
		"nothing was applied":             {func(c *Case) { c.Record.Superseded = false }, false},
		"a create is unconfirmed":         {func(c *Case) { c.Record.Unconfirmed = true }, false},
	} {
		c := caseOf(driver.Plan{State: recorded, Variables: "v", Changes: []driver.Change{filled}})
		c.Target.Key, c.Record.Superseded = "key", true
		c.Grant = Grant{Given: true, Digest: Digest(c.Target, first), Reviewed: &Reviewed{Operation: c.Target.Operation, Key: c.Target.Key, Parts: Parts(first), Known: Known(first)}}
		test.edit(&c)
		if got := Judge(c); (got.Ruling == Proceed) != test.covered || got.Findings.Has(CodeDigestMismatch) == test.covered {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestDeferredUnits(t *testing.T) {
	const W, P = Wait, Proceed
	deferrals := []Deferral{{Rule: DeferredSafe}, {Rule: DeferredSafe, Edited: true}, {Rule: DeferredWait}, {Rule: DeferredApply, Edited: true}}
	for action, want := range map[driver.Action][4]Ruling{
		"": {P, P, P, P}, driver.ActionCreate: {P, W, W, P}, driver.ActionUpdate: {P, W, W, P}, driver.ActionMove: {P, W, W, P},
		driver.ActionDelete: {W, W, W, P}, driver.ActionReplace: {W, W, W, P}, driver.ActionForget: {W, W, W, P}, driver.ActionInvoke: {W, W, W, P},
	} {
		c := caseOf(planOf(action))
		if action == "" {
			c.Plan = planOf()
		}
		for i, deferral := range deferrals {
			c.Grant, c.Rule = Grant{Deferral: deferral}, unit.Approval{}
			if got := Judge(c); got.Ruling != want[i] || got.ByDigest != (want[i] == W) {
				t.Errorf("%q, %+v: %+v", action, deferral, got)
			}
			if c.Rule.Manual = true; Judge(c).Ruling != W {
				t.Errorf("%q, %+v: a manual unit goes on", action, deferral)
			}
		}
	}
}

func TestAnEarlierReviewDoesNotCoverAnUnconfirmedCreate(t *testing.T) {
	c := caseOf(planOf(driver.ActionCreate))
	c.Grant = Grant{Given: true, Digest: Digest(c.Target, c.Plan)}
	c.Target.UnconfirmedAt, c.Record.Unconfirmed = 1, true
	c.Record.Failure = &receipt.Failure{Findings: finding.List{finding.Errorf(driver.CodeCreateUnconfirmed, "thing.created may exist")}}
	got := Judge(c)
	if got.Ruling != Wait || !strings.Contains(got.Reason, "thing.created") || !got.Findings.Has(driver.CodeCreateUnconfirmed) {
		t.Fatalf("%+v", got)
	}
	if c.Grant.Digest = got.Digest; Judge(c).Ruling != Proceed {
		t.Error("the new digest does not approve it")
	}
}

func TestUnrepeatableNamesTheAttributes(t *testing.T) {
	plan := func(after string) driver.Plan {
		return driver.Plan{Changes: []driver.Change{changeTo(t, driver.ActionCreate, "thing.a", after)}}
	}
	first := plan(`{"name": "a", "triggers": {"at": "1"}, "list": [1, 2]}`)
	if got := Unrepeatable(first, first); got != "" {
		t.Errorf("a plan differs from itself in %s", got)
	}
	if got := Unrepeatable(first, plan(`{"name": "a", "triggers": {"at": "2"}, "list": [1, 3]}`)); got != "thing.a.list[1], thing.a.triggers.at" {
		t.Errorf("got %s", got)
	}
}
