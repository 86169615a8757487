package promotion

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Proof is what the environment that a rule names can show for a commit.
type Proof struct {
	Rule   unit.Promotion
	Commit git.CommitID
	// Pass is nil if the commit has none.
	Pass *Pass
	Soak
}

// String says what the evidence is, or what is missing and until when.
func (p Proof) String() string {
	if p.Pass == nil || p.Progress == NotPassed {
		return fmt.Sprintf("no reconcile of commit %.12s has left every unit of %s current", p.Commit, p.Rule.From)
	}
	passed, soak := fmt.Sprintf("commit %.12s passed %s at %s", p.Commit, p.Rule.From, moment(p.Pass.At)), span(p.Rule.Soak)
	switch {
	case p.Progress == Replaced && p.Trouble != "":
		return fmt.Sprintf("%s, but %s %s there, and %s has changed since", passed, p.Unit, p.Trouble, p.Rule.From)
	case p.Progress == Replaced:
		return fmt.Sprintf("%s, but its %s was changed there before it had stood for %s", passed, p.Unit, soak)
	case p.Progress == Troubled:
		return fmt.Sprintf("%s, but %s %s there", passed, p.Unit, p.Trouble)
	case p.Progress == Soaking:
		return fmt.Sprintf("%s, and soaks until %s, when %s will have stood for %s", passed, moment(p.Due()), p.Unit, soak)
	case p.Rule.Soak > 0:
		return fmt.Sprintf("%s, and each unit stood for %s with no failure or drift", passed, soak)
	default:
		return passed
	}
}

// Due returns the end of the soak, rounded up to the second that messages show.
func (p Proof) Due() time.Time { return p.Until.Add(time.Second - 1).Truncate(time.Second) }

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

// span spells a duration as a manifest would: 24h, and not 24h0m0s.
func span(d unit.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(d).String())
}

// Proofs holds one for each rule in force.
type Proofs []Proof

// Weakest returns the one that is furthest from being proven. There must be one.
func (proofs Proofs) Weakest() Proof {
	weakest := proofs[0]
	for _, p := range proofs {
		if p.Progress < weakest.Progress || p.Progress == weakest.Progress && p.Until.After(weakest.Until) {
			weakest = p
		}
	}
	return weakest
}

// Pins returns the receipts of the passes, and those that they had read in turn. It is nil unless each has a pass.
func (proofs Proofs) Pins() receipt.Pins {
	pins := receipt.Pins{}
	for _, p := range proofs {
		if p.Pass == nil {
			return nil
		}
		maps.Copy(pins, p.Pass.Upstream)
	}
	for _, p := range proofs {
		pins[p.Rule.From] = p.Pass.Tree
	}
	return pins
}
