package engine

import (
	"context"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/promotion"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// PromotionGuard judges whether an environment may take the command's commit, and says
// which receipts its references then read. Without a promotion rule it reads nothing.
type PromotionGuard struct {
	env *Environment
	// latest is nil until the first question.
	latest *judgement
}

// judgement is what the guard has found, either before the environment was locked or after.
type judgement struct {
	locked   bool
	evidence *Evidence
	verdict  promotion.Verdict
	err      error
	pinned   pinnedReceipts
}

// Rules returns the promotion rules that a commit must pass.
func (g *PromotionGuard) Rules() []unit.Promotion {
	return promotion.Rules(g.env.Ledger.Header().Rules.Promotion, g.env.Declared.Units.Rules.Promotion)
}

// Verdict judges the command's tree. After an error the verdict is closed.
func (g *PromotionGuard) Verdict(ctx context.Context) (promotion.Verdict, error) {
	if len(g.Rules()) == 0 {
		return promotion.Verdict{}, nil
	}
	j := g.judge(ctx)
	return j.verdict, j.err
}

func (g *PromotionGuard) judge(ctx context.Context) *judgement {
	e := g.env
	if g.latest != nil && g.latest.locked == e.Ledger.Locked() {
		return g.latest
	}
	j := &judgement{locked: e.Ledger.Locked(), evidence: e.Command.NewEvidence()}
	j.verdict = promotion.Verdict{Rules: g.Rules(), Commit: e.Command.Project.Tree.Commit(), Uncommitted: len(e.Declared.Dirty()) > 0}
	if v := &j.verdict; !v.Uncommitted {
		if v.Earlier, j.err = g.ranBefore(ctx, j.evidence, v.Commit); v.Earlier == nil && j.err == nil {
			v.Proofs, j.err = j.evidence.Prove(ctx, v.Rules, v.Commit)
		}
	}
	g.latest = j
	return j
}

func (g *PromotionGuard) ranBefore(ctx context.Context, evidence *Evidence, commit git.CommitID) (*receipt.Admission, error) {
	// Most runs are of the commit that is in place, and they read no history.
	if earlier := promotion.RanBefore([]receipt.HeaderVersion{{Header: g.env.Ledger.Header()}}, commit); earlier != nil {
		return earlier, nil
	}
	headers, err := evidence.Headers(ctx, g.env.Name)
	return promotion.RanBefore(headers, commit), err
}

// Pending is the stop of a commit that is not proven.
type Pending struct {
	Finding finding.Finding
	// Next is nil if only time is missing.
	Next report.Command
}

// Pending explains a closed verdict.
func (g *PromotionGuard) Pending(ctx context.Context, v promotion.Verdict) Pending {
	e, promote := g.env, g.env.Line("promote")
	p := Pending{Finding: finding.Errorf(promotion.CodePending, "%s", v.Missing())}
	var advice string
	switch {
	case v.Uncommitted:
		advice, p.Next = "commit them, and take that commit through "+string(v.Rules[0].From), promote
	case len(v.Proofs) == 0:
		advice, p.Next = "see what is wrong there", e.Command.Commands().In(v.Rules[0].From, "status")
	default:
		advice, p.Next = e.Command.AdviseOn(ctx, v.Proofs.Weakest(), e.Source.Flags(false))
	}
	if p.Next != nil && !slices.Equal(p.Next, promote) {
		advice += ": " + p.Next.String()
	} else if len(v.Proofs) > 0 && v.Proofs.Weakest().Progress != promotion.Soaking {
		p.Next = promote
	}
	p.Finding = p.Finding.WithHint("%s\nto run the newest commit that is proven: %s\nfor a hotfix, give reconcile --skip-promotion and a --reason", advice, promote)
	return p
}

// AdviseOn says what would bring a proof about, with the command for that if there is one.
// source is the flags that name the proof's commit.
func (c *Command) AdviseOn(ctx context.Context, proof promotion.Proof, source []string) (advice string, next report.Command) {
	from, commands := proof.Rule.From, c.Commands()
	switch proof.Progress {
	case promotion.Soaking:
		return "run this again then", nil
	case promotion.Troubled:
		return "mend it, which starts its soak anew; for what is wrong, check it again", commands.For(unit.ID{Environment: from, Unit: proof.Unit}, "verify")
	case promotion.NotPassed:
		if !c.hasMovedOn(ctx, from, proof.Commit) {
			return "reconcile it there first", commands.In(from, "reconcile").With(source...)
		}
	case promotion.Replaced, promotion.Proven:
	}
	return string(from) + " has moved on, so it takes a later commit to bring this change", nil
}

// hasMovedOn reports whether an environment would refuse a commit as a rollback. If that can't be told, its own run will say why.
func (c *Command) hasMovedOn(ctx context.Context, env unit.EnvironmentName, commit git.CommitID) bool {
	state, err := c.Store.Read(ctx, env)
	if err != nil {
		return false
	}
	rollback, _ := c.Ancestry.CheckOrder(ctx, state.Header.SourceCommit, commit)
	return rollback
}

// Warn is for the commands that only read: it returns the warning that reconcile would not apply this tree.
func (g *PromotionGuard) Warn(ctx context.Context) finding.List {
	v, err := g.Verdict(ctx)
	if v.Open() {
		return nil
	}
	return append(finding.From(err, finding.Internal), g.Pending(ctx, v).Finding)
}

// Lag says how far the environment is behind the one that it is promoted from. It is nil without a rule.
func (g *PromotionGuard) Lag(ctx context.Context) (*report.Lag, error) {
	rules, header := g.Rules(), g.env.Ledger.Header()
	if len(rules) == 0 {
		return nil, nil
	}
	evidence := g.judge(ctx).evidence
	passes, err := evidence.Passes(ctx, rules[0].From)
	if err != nil {
		return nil, err
	}
	taken := receipt.Admission{Commit: header.SourceCommit}
	if header.Admission != nil {
		taken = *header.Admission
	}
	ahead := passes.Ahead(taken.Commit, taken.At)
	commits := ahead.Commits()
	lag := &report.Lag{From: rules[0].From, Commit: taken.Commit, Hotfix: taken.Grounds == receipt.GroundsHotfix, Behind: len(commits)}
	if len(ahead) > 0 {
		lag.Since = ahead[len(ahead)-1].At
	}
	for _, commit := range commits {
		proofs, err := evidence.Prove(ctx, rules, commit)
		if err != nil {
			return nil, err
		}
		switch proof := proofs.Weakest(); {
		case proof.Progress == promotion.Proven:
			lag.Proven = commit
			return lag, nil
		case proof.Progress == promotion.Soaking && (lag.NextProof.IsZero() || proof.Due().Before(lag.NextProof)):
			lag.NextProof = proof.Due()
		}
	}
	return lag, nil
}
