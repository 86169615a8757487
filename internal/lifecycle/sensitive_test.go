package lifecycle

import (
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/receipt"
)

func TestAnOutputsMarkMovesOnlyWhenItMayHaveChanged(t *testing.T) {
	recorded, moved := &driver.NativeState{Lineage: "l", Serial: 1}, &driver.NativeState{Lineage: "l", Serial: 2}
	changing := func(output string) map[string]digest.Digest { return map[string]digest.Digest{output: "d"} }
	for name, c := range map[string]struct {
		plan     driver.Plan
		followed []string
		// planned says that the plan knows the mark, and moves that its apply gives another.
		planned, moves bool
	}{
		"no change":                 {driver.Plan{State: recorded}, []string{"password"}, true, false},
		"another output":            {driver.Plan{State: recorded, OutputChanges: changing("size")}, []string{"password"}, true, false},
		"this output":               {driver.Plan{State: recorded, OutputChanges: changing("password")}, []string{"password"}, false, true},
		"a state written elsewhere": {driver.Plan{State: moved}, []string{"password"}, false, true},
		"this output, not followed": {driver.Plan{State: recorded, OutputChanges: changing("password")}, nil, false, true},
	} {
		before := &receipt.Record{UID: "u", Revision: 4, Native: recorded, Sent: &receipt.Sent{}}
		was, planned := outputMarksOf(before).Of("password"), OfferOfPlan(c.plan, before).Sensitive.Of("password")
		begun := Begin(FollowOutputs(before, c.followed), receipt.Attempt{}, receipt.Sent{}, c.plan)
		// An apply that fails may have changed the output, and the next plan then shows nothing of that.
		failed := Finish(begun, End{Failure: &driver.Failure{}})
		for _, after := range []*receipt.Record{Finish(begun, End{}), failed} {
			if is := outputMarksOf(after).Of("password"); (is != was) != c.moves || (planned == is) != c.planned {
				t.Errorf("%s: the mark was %q, is planned as %q, and is %q", name, was, planned, is)
			}
		}
	}
}
