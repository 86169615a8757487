package lifecycle

import (
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Authority says how far the manifests may be trusted over the records.
type Authority int

// The authorities.
const (
	// ManifestsCurrent: they are at least as new as the records, and they rule.
	ManifestsCurrent Authority = iota
	// ManifestsOutdated: they may be older, so they can tighten what is recorded but not loosen it.
	ManifestsOutdated
	// ManifestsAbsent: they no longer declare the environment.
	ManifestsAbsent
)

// RulesInForce returns what an environment imposes on its units.
func RulesInForce(recorded, declared unit.Rules, authority Authority) unit.Rules {
	switch authority {
	case ManifestsAbsent:
		return recorded
	case ManifestsOutdated:
		declared.Policy, declared.Checks = declared.Policy.Stricter(recorded.Policy), recorded.Checks
	case ManifestsCurrent:
	}
	return declared
}

// GoverningInForce returns the fields that govern a unit's recorded incarnation:
// those that reconcile has recorded, or would. Either argument may be nil.
func GoverningInForce(r *receipt.Record, u *unit.Unit, authority Authority) unit.Governing {
	switch {
	case r == nil && u == nil:
		return unit.Governing{}
	case r == nil:
		return u.Governing
	case u == nil:
		return r.Governing
	case ChangesKind(u, r):
		return Govern(r, u).Governing
	case authority == ManifestsOutdated:
		governing := r.Governing
		governing.Retain, governing.Passthrough = governing.Retain || u.Governing.Retain, u.Governing.Passthrough
		governing.Credentials, governing.Runner = u.Governing.Credentials, u.Governing.Runner
		governing.Policy, governing.Approval = governing.Policy.Stricter(u.Governing.Policy), governing.Approval.Stricter(u.Governing.Approval)
		return governing
	default:
		return u.Governing
	}
}

// NextHeader returns an environment's header once a commit has been reconciled under some rules.
func NextHeader(recorded receipt.Header, commit git.CommitID, rules unit.Rules, rollsBack bool) receipt.Header {
	next := recorded
	next.SourceCommit, next.Rules = commit, rules
	// Going back to a commit from before the protection must not lift it.
	if rollsBack && len(recorded.Rules.ProtectedRefs) > 0 {
		next.SourceCommit, next.Rules.ProtectedRefs = recorded.SourceCommit, recorded.Rules.ProtectedRefs
	}
	// Nor must a hotfix of some units lift the rule that the rest of its commit has yet to pass.
	if a := recorded.Admission; a != nil && (a.Returned || a.Partial) && recorded.Rules.Promotion != nil {
		next.Rules.Promotion = recorded.Rules.Promotion
	}
	// A review that asks for less has to wait until its commit is applied. Otherwise a second run would apply what the first had refused.
	if LoosensReview(recorded.Rules.Review, rules.Review) {
		next.Rules.Review = recorded.Rules.Review
	}
	if next.Rules.Promotion == nil {
		next.Admission = nil
	}
	return next
}

// LoosensReview reports whether a declared review lacks anything that the recorded one asks for.
func LoosensReview(recorded, declared *unit.Review) bool {
	return recorded != nil && (declared == nil || !declared.Demands(*recorded))
}

// ReviewsInForce returns the review rules that must all pass. The recorded one counts too, so that a commit can't lift the rule that judges it.
func ReviewsInForce(recorded, declared *unit.Review) []unit.Review {
	switch {
	case recorded == nil && declared == nil:
		return nil
	case recorded == nil || declared != nil && declared.Demands(*recorded):
		return []unit.Review{*declared}
	case declared == nil || recorded.Demands(*declared):
		return []unit.Review{*recorded}
	default:
		return []unit.Review{*recorded, *declared}
	}
}
