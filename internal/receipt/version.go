package receipt

import (
	"slices"

	"nyl/internal/driver"
	"nyl/internal/unit"
)

// The format version names a set of stored fields. A reader refuses a field that it
// does not know, since writing the record again would drop it.
//
// A state is stamped with the lowest format that holds it. So an older nyl reads
// it for as long as no newer feature is in use, and a team can upgrade one
// machine at a time.
const (
	format1 = 1
	format2 = 2

	newestFormat = format2
)

// lowestFormat returns the format that an environment's header must state. It
// must know each stored field, and each value, that format 1 lacks:
// TestEveryNewerFieldRaisesTheFormat fails for a field that it misses.
func (snap *snapshot) lowestFormat() int {
	if snap.header.needsFormat2() {
		return format2
	}
	for _, r := range snap.records {
		if r.needsFormat2() {
			return format2
		}
	}
	return format1
}

func (h Header) needsFormat2() bool {
	return checksNeedFormat2(h.Rules.Checks) || h.Rules.Promotion != nil || h.Rules.Review != nil || h.Pass != nil || h.Admission != nil || h.Preview != nil
}

func (r *Record) needsFormat2() bool {
	g := r.Governing
	return !r.About.IsZero() || len(r.OutputRevisions) > 0 || len(g.Credentials) > 0 || g.Retry != nil || g.Runner != "" || checksNeedFormat2(g.Checks) ||
		!g.Publish.Secret.IsZero() || !r.Publication.IsZero() ||
		r.Receipt != nil && r.Receipt.Approval.PullRequest != 0 || r.Attempt != nil && r.Attempt.Approval.PullRequest != 0 ||
		r.Attempt != nil && r.Attempt.Job != nil || r.Sent != nil && r.Sent.needsFormat2()
}

func (s *Sent) needsFormat2() bool {
	for _, output := range s.Spec.Outputs {
		if output.Public || output.Type == driver.OutputAny {
			return true
		}
	}
	return s.Traits.NeedsFormat2 || len(s.Spec.ExternalGlobs)+len(s.Spec.Expressions)+len(s.Spec.SensitiveReferences()) > 0 || !s.Spec.Hooks.IsZero()
}

func checksNeedFormat2(checks []unit.Check) bool {
	return slices.ContainsFunc(checks, func(check unit.Check) bool { return check.Advisory || check.AlwaysReported })
}
