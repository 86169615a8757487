package lifecycle

import (
	"testing"

	"nyl/internal/driver"
	"nyl/internal/receipt"
)

func TestOfferToPreview(t *testing.T) {
	t.Parallel()
	applied := func(change func(*receipt.Record)) *receipt.Record {
		r := &receipt.Record{Sent: &receipt.Sent{}, Receipt: &receipt.Receipt{}}
		change(r)
		return r
	}
	for name, c := range map[string]struct {
		record *receipt.Record
		want   Supply
	}{
		"no record":          {nil, SupplyStopped},
		"no receipt":         {&receipt.Record{}, SupplyStopped},
		"applied":            {applied(func(*receipt.Record) {}), SupplyReady},
		"held":               {applied(func(r *receipt.Record) { r.Hold = &receipt.Note{} }), SupplyReady},
		"half-way through":   {applied(func(r *receipt.Record) { r.Superseded = true }), SupplyStopped},
		"failed before that": {applied(func(r *receipt.Record) { r.Failure = &receipt.Failure{} }), SupplyReady},
	} {
		if got := OfferToPreview(c.record).Supply; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestDecideDiscard(t *testing.T) {
	t.Parallel()
	lost := func(operation driver.Operation) *receipt.Record {
		return &receipt.Record{Sent: &receipt.Sent{}, Attempt: &receipt.Attempt{Operation: operation}}
	}
	for name, c := range map[string]struct {
		situation Situation
		want      State
	}{
		"it never ran":           {Situation{Record: &receipt.Record{}}, StateRemoved},
		"its apply was lost":     {Situation{Record: lost(driver.OperationApply)}, StatePendingTeardown},
		"its apply is under way": {Situation{Record: lost(driver.OperationApply), OtherWriter: true}, StateRunning},
		"its teardown was lost":  {Situation{Record: lost(driver.OperationDestroy)}, StateUncertain},
		"held":                   {Situation{Record: &receipt.Record{Sent: &receipt.Sent{}, Hold: &receipt.Note{}}}, StateHeld},
		"retained":               {Situation{Record: lost(driver.OperationApply), Retain: true}, StateRetained},
	} {
		if got := DecideDiscard(c.situation).State; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
