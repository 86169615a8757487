package firestartr

import (
	"cmp"
	"time"

	"nyl/internal/digest"
	"nyl/internal/proposal"
	"nyl/internal/unit"
	"nyl/internal/unit/exact"
)

// What Firestartr's operator takes where a claim's sync is silent.
const (
	defaultPeriod   = "1m"
	defaultTimezone = "Europe/Madrid"
)

// policy is always written, since nyl's default allows everything and Firestartr's nothing.
func (w *workspace) policy() proposal.Field {
	written := w.settings.Field("policy")
	field := proposal.Field{Name: "policy", Value: digest.String(string(w.policyOf(written)))}
	if !written.Exists() {
		field.Comment = "Firestartr's default. It only plans."
	}
	return field
}

func (w *workspace) policyOf(written exact.Node) unit.Policy {
	switch policy := unit.Policy(written.Text); policy {
	case unit.PolicyCreateOnly, unit.PolicyApply, unit.PolicyFullControl:
		return policy
	case "create-update-only":
		return unit.PolicyApply
	case "", unit.PolicyObserve, "observe-only":
	default:
		w.note(obstacle(written.Position, "the policy %q is unknown, so observe stands in its place", written.Text).
			WithHint("choose observe, create-only, apply or full-control"))
	}
	return unit.PolicyObserve
}

// sync returns the zero Value for a workspace that is not checked for drift.
func (w *workspace) sync() digest.Value {
	written := w.settings.Field("sync")
	if !written.Field("enabled").IsTrue() {
		return digest.Value{}
	}
	sync := object("period", cmp.Or(written.Field("period").Text, defaultPeriod))
	if schedule := written.Field("schedule"); schedule.Text != "" {
		zone := cmp.Or(written.Field("schedule_timezone").Text, defaultTimezone)
		if _, err := (unit.Sync{Schedule: schedule.Text, Timezone: zone}).Next(time.Unix(0, 0)); err != nil {
			w.note(remark(schedule.Position, "the unit has no sync, since nyl can't follow the claim's schedule: %v", err).
				WithHint("add a sync with a period, or with a schedule that has no L or #"))
			return digest.Value{}
		}
		sync = object("schedule", schedule.Text).With("timezone", digest.String(zone))
	}
	policy := w.policyOf(written.Field("policy"))
	if policy == unit.PolicyCreateOnly || policy == unit.PolicyFullControl {
		w.note(remark(written.Field("policy").Position, "under the sync policy %s Firestartr only plans, but nyl sync repairs", policy).
			WithHint("set sync.policy to observe if drift is only to be reported"))
	}
	if policy != unit.PolicyObserve {
		sync = sync.With("policy", digest.String(string(policy)))
	}
	return sync
}

// syncOver returns the sync to write where another is inherited, so that nothing of that one remains.
func syncOver(inherited, wanted digest.Value) digest.Value {
	switch {
	case inherited.IsZero():
		return wanted
	case wanted.IsZero():
		return digest.Object(nil).With("enabled", digest.Bool(false))
	}
	for _, name := range inherited.Names() {
		if wanted.Field(name).IsZero() {
			wanted = wanted.With(name, digest.Value{})
		}
	}
	return wanted
}
