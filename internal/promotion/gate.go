package promotion

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// CodePending says that a commit is not proven in the environment that it is promoted from.
const CodePending finding.Code = "NYL-PROMOTION-PENDING"

// Rules returns those that a commit must pass. The recorded one counts
// beside the declared one, so that a commit can't lift the rule that judges it.
func Rules(recorded, declared *unit.Promotion) (rules []unit.Promotion) {
	if recorded != nil && declared != nil && recorded.From == declared.From {
		return []unit.Promotion{{From: declared.From, Soak: max(recorded.Soak, declared.Soak)}}
	}
	for _, rule := range []*unit.Promotion{recorded, declared} {
		if rule != nil {
			rules = append(rules, *rule)
		}
	}
	return rules
}

// RanBefore returns the grounds on which an environment last ran all of a commit, or nil, given its headers, newest first.
func RanBefore(headers []receipt.HeaderVersion, commit git.CommitID) *receipt.Admission {
	for _, version := range headers {
		switch h := version.Header; {
		case h.Admission != nil && h.Admission.Commit == commit && !h.Admission.Partial:
			return h.Admission
		case h.Rules.Promotion == nil && h.SourceCommit == commit && commit != "":
			return &receipt.Admission{Commit: commit, Grounds: receipt.GroundsEarlier}
		}
	}
	return nil
}

// Verdict is whether an environment may take a commit. The zero Verdict is that of one without a rule.
type Verdict struct {
	Rules  []unit.Promotion
	Commit git.CommitID
	// Uncommitted says that the tree is not just the commit's, so that nothing can speak for it.
	Uncommitted bool
	// Earlier is set if the environment has run the commit before. Otherwise Proofs has one for each rule.
	Earlier *receipt.Admission
	Proofs  Proofs
}

// Open reports whether the commit may be applied.
func (v Verdict) Open() bool {
	return len(v.Rules) == 0 || !v.Uncommitted && (v.Earlier != nil || len(v.Proofs) > 0 && v.Proofs.Weakest().Progress == Proven)
}

// Missing says why it may not.
func (v Verdict) Missing() string {
	switch {
	case v.Uncommitted:
		return fmt.Sprintf("uncommitted changes can't be proven in %s", v.Rules[0].From)
	case len(v.Proofs) == 0:
		return fmt.Sprintf("the proof of commit %.12s in %s can't be read", v.Commit, v.Rules[0].From)
	default:
		return v.Proofs.Weakest().String()
	}
}

// Pins returns the receipts that references must read, or nil if no pass of the commit names any.
func (v Verdict) Pins() receipt.Pins {
	switch {
	case v.Earlier != nil && v.Earlier.Grounds == receipt.GroundsProof:
		return v.Earlier.Upstream
	case len(v.Proofs) > 0:
		return v.Proofs.Pins()
	default:
		return nil
	}
}

// Hotfix is a person's word that a commit is to be applied without its proof.
type Hotfix struct {
	Reason string
	// Narrowed says that the run has only some units. The rest of the commit then still needs its proof.
	Narrowed bool
}

// Entry is an admission, with what the history is to say of it.
type Entry struct {
	Admission     receipt.Admission
	Subject, Body string
}

// Run is a reconcile that asks to apply the commit.
type Run struct {
	// Hotfix is nil unless it skips promotion.
	Hotfix    *Hotfix
	RollsBack bool
	// Upstream is the receipts that its references read.
	Upstream receipt.Pins
	At       time.Time
}

// Lets reports whether a run may apply the commit.
func (v Verdict) Lets(run Run) bool { return v.Open() || run.Hotfix != nil }

// IsNews reports whether a run needs an admission that the last one, which may be nil, does not give.
func (v Verdict) IsNews(run Run, last *receipt.Admission) bool {
	covered := v.Open() && last != nil && last.Commit == v.Commit && !last.Partial
	return len(v.Rules) > 0 && v.Lets(run) && !covered
}

// Admit returns what to record before a run that it lets through applies anything.
func (v Verdict) Admit(run Run) Entry {
	hotfix, read := run.Hotfix, run.Upstream
	e := Entry{Admission: receipt.Admission{Commit: v.Commit, At: run.At, Returned: run.RollsBack || v.Earlier != nil, Upstream: read}}
	lines := []string{"Source: commit " + string(v.Commit)}
	switch a := &e.Admission; {
	case !v.Open():
		a.Grounds, a.Partial = receipt.GroundsHotfix, hotfix.Narrowed || v.Uncommitted
		e.Subject = fmt.Sprintf("skipped promotion for commit %.12s", v.Commit)
		lines = append(lines, "Reason: "+words.OneLine(hotfix.Reason), "Missing: "+v.Missing())
	case v.Earlier != nil:
		a.Grounds, e.Subject = v.Earlier.Grounds, fmt.Sprintf("returned to commit %.12s", v.Commit)
		lines = append(lines, "Proof: it has run here before")
	default:
		var from []unit.EnvironmentName
		for _, proof := range v.Proofs {
			from, lines = append(from, proof.Rule.From), append(lines, "Proof: "+proof.String())
		}
		a.Grounds, e.Subject = receipt.GroundsProof, fmt.Sprintf("promoted commit %.12s from %s", v.Commit, words.Join(from))
	}
	for _, env := range slices.Sorted(maps.Keys(read)) {
		lines = append(lines, fmt.Sprintf("Receipts: of %s, in tree %s", env, read[env]))
	}
	e.Body = strings.Join(lines, "\n")
	return e
}
