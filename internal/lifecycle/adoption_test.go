package lifecycle_test

import (
	"testing"

	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
)

func TestAdoptionOf(t *testing.T) {
	module, full := driver.Info{Plans: true}, &driver.NativeState{Lineage: "l", Resources: 1}
	creates := []driver.Change{{Address: "a.b", Action: driver.ActionCreate}}
	for name, c := range map[string]struct {
		kind   driver.Info
		record *receipt.Record
		state  lifecycle.State
		plan   *driver.Plan
		want   lifecycle.Adoption
	}{
		"edited since its receipt": {module, &receipt.Record{Receipt: &receipt.Receipt{}}, lifecycle.StateDue, nil, lifecycle.Adopted},
		"a kind without a state":   {driver.Info{}, nil, lifecycle.StateDue, nil, lifecycle.AdoptionNoState},
		"no state object":          {module, nil, lifecycle.StateDue, &driver.Plan{State: &driver.NativeState{}}, lifecycle.AdoptionNoState},
		"a state that holds none":  {module, nil, lifecycle.StateDue, &driver.Plan{State: &driver.NativeState{Lineage: "l"}, Changes: creates}, lifecycle.AdoptionNoState},
		"a plan with changes":      {module, nil, lifecycle.StateDue, &driver.Plan{State: full, Changes: creates}, lifecycle.AdoptionWouldChange},
		"a check objects":          {module, nil, lifecycle.StateBlocked, &driver.Plan{State: full, Inert: true}, lifecycle.AdoptionWaiting},
		"held":                     {module, &receipt.Record{}, lifecycle.StateHeld, nil, lifecycle.AdoptionWaiting},
		"its plan failed":          {module, nil, lifecycle.StateFailed, nil, lifecycle.AdoptionFailed},
	} {
		if got := lifecycle.AdoptionOf(c.kind, c.record, c.state, c.plan); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
