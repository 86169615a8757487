package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/promotion"
	"nyl/internal/receipt"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// promotionGate is a reconcile's part in promotion, both as the environment that takes
// a commit and as the one that proves it. The zero value lets everything through.
type promotionGate struct {
	env     *engine.Environment
	verdict promotion.Verdict
	run     promotion.Run
}

// checkHotfix refuses --skip-promotion and --reason without each other.
func (o Options) checkHotfix() error {
	switch given := strings.TrimSpace(o.Reason) != ""; {
	case o.SkipPromotion && !given:
		return finding.Usagef("--skip-promotion needs a --reason").WithHint("say why this can't wait; the history keeps it")
	case !o.SkipPromotion && o.Reason != "":
		return finding.Usagef("--reason says why promotion is skipped").WithHint("add --skip-promotion, or leave it out")
	}
	return nil
}

func judgePromotion(ctx context.Context, env *engine.Environment, o Options, rollsBack bool) (promotionGate, error) {
	verdict, err := env.Promotion.Verdict(ctx)
	g := promotionGate{env: env, verdict: verdict, run: promotion.Run{RollsBack: rollsBack}}
	if o.SkipPromotion {
		// A hotfix needs no evidence, so it can do without reading any.
		g.run.Hotfix = &promotion.Hotfix{Reason: o.Reason, Narrowed: o.Common.Selection.Narrows()}
		env.Report().Warn(finding.From(err, finding.Internal)...)
		return g, nil
	}
	return g, err
}

// closed reports whether the run may neither apply nor record anything of its commit.
func (g promotionGate) closed() bool { return !g.verdict.Lets(g.run) }

// hasWork reports whether there is an admission or a pass to record.
func (g promotionGate) hasWork(ctx context.Context) bool {
	_, changes := g.nextPass(ctx)
	return changes || g.verdict.IsNews(g.run, g.env.Ledger.Header().Admission)
}

// admit records on what grounds the commit is taken, before anything of it is applied.
// So a run that is killed goes on with the same receipts, whatever has happened since.
func (g promotionGate) admit(ctx context.Context) (err error) {
	e := g.env
	header := e.Ledger.Header()
	if !g.verdict.IsNews(g.run, header.Admission) {
		return nil
	}
	if g.run.Upstream, err = e.Promotion.Upstream(ctx); err != nil {
		return err
	}
	g.run.At = e.Command.Engine.Stamp()
	entry := g.verdict.Admit(g.run)
	header.Admission = &entry.Admission
	return g.record(ctx, lifecycle.NextHeader(header, g.verdict.Commit, e.Rules(), g.run.RollsBack), entry.Subject, entry.Body)
}

func (g promotionGate) record(ctx context.Context, header receipt.Header, subject, body string) error {
	g.env.Ledger.SetHeader(header)
	if err := g.env.Ledger.Commit(ctx, receipt.Change{Subject: subject, Body: body}); err != nil {
		return err
	}
	g.env.Report().Sayf("%s", subject)
	return nil
}

// nextPass returns the pass that the header should have, and whether that is a change.
func (g promotionGate) nextPass(ctx context.Context) (pass *receipt.Pass, changes bool) {
	e, c, last := g.env, g.env.Command, g.env.Ledger.Header().Pass
	if last == nil && !c.Project.Manifests.PromotesFrom(e.Name) || g.closed() || len(e.Declared.Dirty()) > 0 {
		return last, false
	}
	if !g.isFollowed(ctx) {
		return nil, true
	}
	var decisions []lifecycle.Decision
	for _, name := range e.Names() {
		decisions = append(decisions, e.Survey.Of(ctx, name).Decision)
	}
	if commit := c.Project.Tree.Commit(); commit != "" && lifecycle.AllCurrent(decisions) {
		pass = promotion.NextPass(last, commit, e.Ledger.All(), c.Engine.Stamp())
	}
	return pass, pass != nil
}

// isFollowed reports whether another environment may ask for this one's proofs.
// A recorded rule counts too, since the commit that lifts a rule must pass it.
func (g promotionGate) isFollowed(ctx context.Context) bool {
	c := g.env.Command
	if c.Project.Manifests.PromotesFrom(g.env.Name) {
		return true
	}
	names, err := c.AllEnvironments(ctx)
	return err != nil || slices.ContainsFunc(names, func(name unit.EnvironmentName) bool {
		state, err := c.Store.Read(ctx, name)
		return err != nil || state.Header.Rules.Promotion != nil && state.Header.Rules.Promotion.From == g.env.Name
	})
}

// recordPass notes that the run has left every unit current, if it has.
func (g promotionGate) recordPass(ctx context.Context) error {
	pass, changes := g.nextPass(ctx)
	if !changes {
		return nil
	}
	header := g.env.Ledger.Header()
	if header.Pass = pass; pass == nil {
		return g.record(ctx, header, "no environment is promoted from this one any more", "")
	}
	pass.Upstream = g.env.Promotion.Tested(ctx)
	return g.record(ctx, header, fmt.Sprintf("commit %.12s passed", pass.Commit),
		fmt.Sprintf("Source: commit %s\nCurrent: %s", pass.Commit, words.Count(len(g.env.Declared.Units.Order), "unit")))
}

// blockUnproven tells each unit that would have had a turn why it has none.
func (c *convergence) blockUnproven(ctx context.Context) {
	pending, o := c.env.Promotion.Pending(ctx, c.promotion.verdict), c.options
	// Drift is repaired from the commit that is in place.
	if taken := c.env.Ledger.Header().Admission; taken != nil && !taken.Partial && (o.Refresh || o.RewriteState || len(o.Replace) > 0) && !o.Common.Choice.Several() {
		pending.Next = withRerunFlags(c.env.Line("promote").With("--source", string(taken.Commit)), o).Flag("--allow-rollback", taken.Commit != c.env.Ledger.Header().SourceCommit)
	}
	c.env.Report().Warn(pending.Finding)
	for name, t := range c.run.turns {
		state, u := t.state(), c.env.Declared.Unit(ctx, name)
		if state.Gone() || t.decision.NeedsPerson() || state == lifecycle.StateRunning || state.Settled() && !c.rerun.Takes(&u.Desired, u.Traits()) {
			continue
		}
		t.decision, t.next = lifecycle.Withheld(t.decision, pending.Finding.WithHint("")), pending.Next
	}
}

// promotionStages splits some environments, so that each runs after the one that it is promoted from has
// ended and its proof is recorded. Its readers go with it, unless it is waiting for them.
func promotionStages(all engine.Environments) []engine.Environments {
	later, awaited := map[unit.EnvironmentName]bool{}, map[unit.EnvironmentName]bool{}
	for _, env := range all {
		for _, rule := range env.Promotion.Rules() {
			if all.Get(rule.From) != nil {
				later[env.Name], awaited[rule.From] = true, true
			}
		}
	}
	for grew := len(later) > 0; grew; {
		grew = false
		for _, env := range all {
			if !later[env.Name] && !awaited[env.Name] && slices.ContainsFunc(env.Upstream(), func(name unit.EnvironmentName) bool { return later[name] }) {
				later[env.Name], grew = true, true
			}
		}
	}
	first := slices.DeleteFunc(slices.Clone(all), func(env *engine.Environment) bool { return later[env.Name] })
	if len(first) == 0 || len(first) == len(all) { // recorded rules may form a cycle with declared ones
		return []engine.Environments{all}
	}
	rest := slices.DeleteFunc(slices.Clone(all), func(env *engine.Environment) bool { return !later[env.Name] })
	return append([]engine.Environments{first}, promotionStages(rest)...)
}
