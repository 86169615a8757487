package receipt

import (
	"errors"
	"time"

	"nyl/internal/digest"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// Pass says that a reconcile of a commit left every unit current. Its receipts
// are those of the state that first has it in its header.
type Pass struct {
	Commit git.CommitID `json:"commit"`
	At     time.Time    `json:"at"`
	// Receipts is a digest of their keys and of what they publish.
	Receipts digest.Digest `json:"receipts"`
	// Upstream is the proof on which the environment had taken the commit in turn.
	Upstream Pins `json:"upstream,omitempty"`
}

// Pins names one past state of each of some environments. It does so by
// its tree, since state init may give the history other commits.
type Pins map[unit.EnvironmentName]git.TreeID

// Admission says on what grounds an environment with a promotion rule took a commit.
type Admission struct {
	Commit  git.CommitID `json:"commit"`
	At      time.Time    `json:"at"`
	Grounds Grounds      `json:"grounds"`
	// Partial says that the run was not of the whole commit: it had only some units, or uncommitted changes too.
	Partial bool `json:"partial,omitempty"`
	// Returned says that the environment went back to it. Such a commit leaves the recorded rule as it is.
	Returned bool `json:"returned,omitempty"`
	// Upstream is the receipts that its references read.
	Upstream Pins `json:"upstream,omitempty"`
}

// Grounds is why a commit was admitted.
type Grounds string

// The grounds.
const (
	GroundsProof  Grounds = "proof"
	GroundsHotfix Grounds = "hotfix"
	// GroundsEarlier: the environment ran it before it had the rule.
	GroundsEarlier Grounds = "earlier"
)

// Commits returns those that a header names.
func (h Header) Commits() []git.CommitID {
	commits := []git.CommitID{h.SourceCommit}
	if h.Pass != nil {
		commits = append(commits, h.Pass.Commit)
	}
	if h.Admission != nil {
		commits = append(commits, h.Admission.Commit)
	}
	return commits
}

// checkPromotion finds what would make a header's pass, admission or rule unsafe to act on.
func (h Header) checkPromotion(format git.Format) error {
	names := func(commit git.CommitID, pins Pins) bool {
		for env, tree := range pins {
			if checkEnvironment(env) != nil || !format.IsID(string(tree)) {
				return false
			}
		}
		return format.IsID(string(commit))
	}
	switch a := h.Admission; {
	case h.Pass != nil && !names(h.Pass.Commit, h.Pass.Upstream):
		return errors.New("pass does not name a commit and states")
	case a != nil && (a.Commit != "" || !a.Partial) && !names(a.Commit, a.Upstream):
		return errors.New("admission does not name a commit and states")
	case h.Rules.Promotion != nil && checkEnvironment(h.Rules.Promotion.From) != nil:
		return errors.New("rules.promotion.from is not an environment's name")
	}
	return nil
}
