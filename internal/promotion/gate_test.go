package promotion

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

func TestRules(t *testing.T) {
	t.Parallel()
	long, short, other := &unit.Promotion{From: "staging", Soak: 2}, &unit.Promotion{From: "staging", Soak: 1}, &unit.Promotion{From: "qa"}
	for name, c := range map[string]struct {
		recorded, declared *unit.Promotion
		want               string
	}{
		"none":      {nil, nil, "[]"},
		"added":     {nil, long, "[{staging 2}]"},
		"lifted":    {long, nil, "[{staging 2}]"},
		"shortened": {long, short, "[{staging 2}]"},
		"longer":    {short, long, "[{staging 2}]"},
		"elsewhere": {long, other, "[{staging 2} {qa 0}]"},
	} {
		if got := fmt.Sprint(Rules(c.recorded, c.declared)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestRanBefore(t *testing.T) {
	t.Parallel()
	ruled := func(a receipt.Admission) receipt.HeaderVersion {
		return receipt.HeaderVersion{Header: receipt.Header{SourceCommit: a.Commit, Rules: unit.Rules{Promotion: &unit.Promotion{}}, Admission: &a}}
	}
	headers := []receipt.HeaderVersion{
		ruled(receipt.Admission{Commit: "part", Grounds: receipt.GroundsHotfix, Partial: true}),
		ruled(receipt.Admission{Commit: "fix", Grounds: receipt.GroundsHotfix}),
		ruled(receipt.Admission{Commit: "proven", Grounds: receipt.GroundsProof}),
		{Header: receipt.Header{SourceCommit: "old"}},
		{},
	}
	for commit, want := range map[git.CommitID]receipt.Grounds{
		"part": "", "fix": receipt.GroundsHotfix, "proven": receipt.GroundsProof, "old": receipt.GroundsEarlier, "new": "", "": "",
	} {
		var got receipt.Grounds
		if a := RanBefore(headers, commit); a != nil {
			got = a.Grounds
		}
		if got != want {
			t.Errorf("%q ran on %q, want %q", commit, got, want)
		}
	}
}

func TestGate(t *testing.T) {
	t.Parallel()
	rules, taken := []unit.Promotion{{From: "staging"}}, &receipt.Admission{Commit: "c", Grounds: receipt.GroundsProof}
	proven := Proof{Rule: rules[0], Commit: "c", Pass: &Pass{}, Soak: Soak{Progress: Proven}}
	missing := Proof{Rule: unit.Promotion{From: "qa"}, Commit: "c"}
	hotfix := Run{Hotfix: &Hotfix{Reason: "it is\nProof: down"}}
	for name, c := range map[string]struct {
		verdict Verdict
		run     Run
		last    *receipt.Admission
		want    string
	}{
		"no rule":            {Verdict{}, hotfix, nil, "let"},
		"proven":             {Verdict{Rules: rules, Proofs: Proofs{proven}}, Run{}, nil, "let|proof|promoted commit c from staging|Proof: commit c passed staging"},
		"one rule of two":    {Verdict{Rules: rules, Proofs: Proofs{proven, missing}}, Run{}, nil, "stopped"},
		"no evidence":        {Verdict{Rules: rules}, Run{}, nil, "stopped"},
		"uncommitted":        {Verdict{Rules: rules, Earlier: taken, Uncommitted: true}, Run{}, taken, "stopped"},
		"in place":           {Verdict{Rules: rules, Earlier: taken}, Run{}, taken, "let"},
		"the way back":       {Verdict{Rules: rules, Earlier: taken}, Run{}, &receipt.Admission{Commit: "d"}, "let|proof returned|returned to commit c"},
		"back to a new one":  {Verdict{Rules: rules, Proofs: Proofs{proven}}, Run{RollsBack: true}, nil, "let|proof returned|promoted"},
		"hotfix":             {Verdict{Rules: rules, Proofs: Proofs{missing}}, hotfix, nil, "let|hotfix|skipped promotion for commit c|Reason: it is Proof: down\nMissing: no reconcile"},
		"hotfix of one unit": {Verdict{Rules: rules}, Run{Hotfix: &Hotfix{Narrowed: true}}, nil, "let|hotfix partial|skipped"},
		"uncommitted hotfix": {Verdict{Rules: rules, Uncommitted: true}, hotfix, taken, "let|hotfix partial|skipped"},
		"needless hotfix":    {Verdict{Rules: rules, Proofs: Proofs{proven}}, hotfix, nil, "let|proof|promoted"},
		"the rest is proven": {Verdict{Rules: rules, Proofs: Proofs{proven}}, Run{}, &receipt.Admission{Commit: "c", Partial: true}, "let|proof|promoted"},
	} {
		c.verdict.Commit = "c"
		got := []string{map[bool]string{true: "let", false: "stopped"}[c.verdict.Lets(c.run)]}
		if c.verdict.IsNews(c.run, c.last) {
			e := c.verdict.Admit(c.run)
			grounds := string(e.Admission.Grounds) + map[bool]string{true: " partial"}[e.Admission.Partial] + map[bool]string{true: " returned"}[e.Admission.Returned]
			got = append(got, grounds, e.Subject, e.Body)
		}
		want := strings.Split(c.want, "|")
		matches := (len(got) == 1) == (len(want) == 1)
		for i := 0; matches && i < len(want); i++ {
			matches = got[i] == want[i] || i > 1 && strings.Contains(got[i], want[i])
		}
		if !matches {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestPinsFollowTheChain(t *testing.T) {
	t.Parallel()
	pass := &Pass{Pass: receipt.Pass{Upstream: receipt.Pins{"dev": "built"}}, Tree: "tested"}
	v := Verdict{Proofs: Proofs{{Rule: unit.Promotion{From: "staging"}, Pass: pass}}}
	if got := fmt.Sprint(v.Pins()); got != "map[dev:built staging:tested]" {
		t.Error(got)
	}
	if v.Proofs = append(v.Proofs, Proof{}); v.Pins() != nil {
		t.Error("a commit that has not passed by both rules has pins")
	}
}
