package lifecycle

import (
	"time"

	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Drifted is where a unit stands that reality differs from.
func Drifted(drift *receipt.Drift) Decision {
	return Decision{State: StateDrifted, Remedy: RemedyRefresh, Reasons: []string{"reality differs: " + drift.Summary}}
}

// Unverifiable says why a unit can't be checked against reality, or nothing if it can.
func Unverifiable(d Decision, r *receipt.Record) string {
	switch {
	case r == nil || r.Receipt == nil:
		return "it has no receipt"
	case r.Superseded:
		return "its receipt no longer says what should exist"
	case d.State == StateHeld, d.State == StateRetained:
		return "it is " + string(d.State)
	case !r.Sent.Traits.Verifies:
		return "it has no way to check"
	default:
		return ""
	}
}

// NextCheck returns when a unit's next scheduled check is due. One that was never
// checked is due at once, and however many periods were missed, it is due once.
func NextCheck(sync unit.Sync, r *receipt.Record) (time.Time, error) {
	if r.Verification == nil {
		return time.Time{}, nil
	}
	return sync.Next(r.Verification.At)
}
