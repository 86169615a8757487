package lifecycle

import (
	"nyl/internal/driver"
	"nyl/internal/receipt"
)

// OfferToPreview returns what a unit of another environment gives a preview: its receipt as it stands.
// A branch's manifests say nothing of what is deployed there, so it need not be current by them. r may be nil.
func OfferToPreview(r *receipt.Record) Offer {
	switch {
	case r == nil || r.Receipt == nil:
		return Offer{Why: "has no receipt yet"}
	case r.Superseded:
		return Offer{Why: "has an attempt after its receipt that has not succeeded"}
	default:
		return OfferOf(Decision{State: StateCurrent}, r)
	}
}

// DecideDiscard says where a unit stands whose preview is taken down. An apply that
// was lost does not stop that, even if it is not safe to repeat: it is not repeated.
func DecideDiscard(s Situation) Decision {
	if r := s.Record; r != nil && r.Attempt != nil && r.Attempt.Operation == driver.OperationApply && !s.OtherWriter {
		closed := *r
		closed.Attempt = nil
		s.Record = &closed
	}
	return DecideOnRequest(s)
}
