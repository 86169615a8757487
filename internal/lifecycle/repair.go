package lifecycle

import (
	"maps"
	"slices"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Hold freezes a unit.
func Hold(r *receipt.Record, note receipt.Note) *receipt.Record {
	next := *r
	next.Hold = &note
	return &next
}

// Resume lifts a hold.
func Resume(r *receipt.Record) *receipt.Record {
	next := *r
	next.Hold = nil
	return &next
}

// Recoverable reports whether a record holds anything for Recover to acknowledge.
func Recoverable(r *receipt.Record) bool {
	return r != nil && (r.Attempt != nil || r.Failure != nil || r.Repair != nil || len(r.Publication.Failure) > 0)
}

// StateInDoubt reports whether the guard's last word was against the unit's own
// native state. That holds whatever the key, until a run finds the state sound.
func StateInDoubt(r *receipt.Record) bool {
	return r.Failure != nil && r.Sent != nil && r.Failure.Scope == r.Sent.Scope && approval.GuardCode(r.Failure.Findings) != ""
}

// Recover lets a failed or uncertain unit run again. It acknowledges a finding
// of the state guard only if that very finding is the recorded one.
func Recover(r *receipt.Record, note receipt.Note) *receipt.Record {
	next := *r
	acknowledgement := receipt.Acknowledgement{Note: note}
	if earlier := r.Acknowledgement; earlier != nil {
		acknowledgement.Finding, acknowledgement.Scope = earlier.Finding, earlier.Scope
	}
	if r.Failure != nil && approval.GuardCode(r.Failure.Findings) != "" {
		acknowledgement.Finding, acknowledgement.Scope = approval.GuardCode(r.Failure.Findings), r.Failure.Scope
		// The receipt speaks of a state that is no longer there.
		next.Superseded = true
	}
	// A Secret that is out of reach is given up.
	if len(r.Publication.Failure) > 0 {
		next.Publication = receipt.Publication{}
	}
	next.Unconfirmed, next.Review = r.LostApply(), reviewAfterFailure(r)
	next.Attempt, next.Failure, next.Acknowledgement = nil, nil, &acknowledgement
	return &next
}

// reviewAfterFailure keeps the addresses of unconfirmed creates when the failure that names them is dropped.
func reviewAfterFailure(r *receipt.Record) string {
	if unconfirmed := r.UnconfirmedCreates(); r.Review == "" && len(unconfirmed) > 0 {
		return unconfirmed[0].Message
	}
	return r.Review
}

// Repair records that the unit's tool is run by hand. A call that succeeded ends
// the recorded failure: if that still holds, the next plan finds it again.
func Repair(r *receipt.Record, repair receipt.Repair) *receipt.Record {
	next := *r
	next.Repair, next.Superseded = &repair, true
	if repair.Status != nil && *repair.Status == 0 {
		next.Failure, next.Review = nil, reviewAfterFailure(r)
	}
	return &next
}

// BeginByHand records what a tool that never ran for the unit is given by hand. From
// then on the unit may own resources.
func BeginByHand(r *receipt.Record, kind driver.Kind, sent receipt.Sent) *receipt.Record {
	next := *r
	if r.Sent == nil {
		next.Kind, next.Sent = kind, &sent
	}
	return &next
}

// Rescue holds a unit whose native state could not be saved.
func Rescue(r *receipt.Record, rescue receipt.Rescue) *receipt.Record {
	next := Hold(r, receipt.Note{By: "nyl", Reason: "its backend refused the state, and a copy was rescued", At: rescue.At})
	next.Rescue, next.Superseded = &rescue, true
	next.Review = reviewUnpushed
	return next
}

// A record's Review also says how far its rescued state has come, so these texts are part of the state format.
const (
	reviewUnpushed = "its backend refused a state, so resources may exist that the plan does not know"
	reviewPushed   = "its backend refused a state, which was then pushed by hand"
	reviewWaived   = "its backend refused a state, which was given up, so resources may exist that the plan does not know"
)

// AwaitsPush reports whether a unit has a rescued state that was neither pushed nor given up.
func AwaitsPush(r *receipt.Record) bool {
	return r != nil && r.Rescue != nil && r.Review != reviewPushed && r.Review != reviewWaived
}

// PushRescue records that a rescued state is back in its backend.
func PushRescue(r *receipt.Record) *receipt.Record { return settleRescue(r, reviewPushed) }

// WaiveRescue records that a person goes on without a rescued state.
func WaiveRescue(r *receipt.Record) *receipt.Record { return settleRescue(r, reviewWaived) }

func settleRescue(r *receipt.Record, review string) *receipt.Record {
	if !AwaitsPush(r) {
		return r
	}
	return RequireReview(r, review)
}

// Rename gives a record another name. It is the same incarnation.
func Rename(r *receipt.Record, name unit.Name) *receipt.Record {
	next := *r
	next.Name, next.Publication = name, outdated(r.Publication)
	return &next
}

// FollowRename points a consumer's record at its producer's new name.
func FollowRename(r *receipt.Record, from, to unit.Name) *receipt.Record {
	next := *r
	next.Edges = union(slices.DeleteFunc(slices.Clone(r.Edges), func(name unit.Name) bool { return name == from }), []unit.Name{to})
	if r.Receipt != nil && r.Receipt.Tracked[from] != "" {
		kept := *r.Receipt
		kept.Tracked = maps.Clone(kept.Tracked)
		kept.Tracked[to] = kept.Tracked[from]
		delete(kept.Tracked, from)
		next.Receipt = &kept
	}
	if r.Sent != nil {
		// The value of any other reference is on record.
		sent := *r.Sent
		sent.Spec.References = slices.Clone(sent.Spec.References)
		for i, reference := range sent.Spec.References {
			if reference.Sensitive && reference.Environment == "" && reference.Unit == from {
				sent.Spec.References[i].Unit = to
			}
		}
		next.Sent = &sent
	}
	return &next
}
