package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"nyl/internal/ancestry"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/promotion"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

const promoteCommand = "promote"

// Promote reconciles the newest commit that is proven for an environment, or the one that --source names.
// A dry run plans it, and its report is a plan's.
func Promote(ctx context.Context, e *engine.Engine, o Options, dryRun bool) *report.Report {
	switch {
	case o.Common.Worktree:
		return report.New(promoteCommand).Fail(finding.Usagef("promote takes a commit, so --worktree is refused").WithHint("commit the change, and take it through the environments"))
	case o.SkipPromotion && o.Common.Source == "":
		return report.New(promoteCommand).Fail(finding.Usagef("--skip-promotion needs the commit that is to skip it").WithHint("name it with --source, or run nyl reconcile from it"))
	}
	// The working tree only says where the state is.
	p, here := &promoter{options: o, dryRun: dryRun}, o.Common
	here.Source = ""
	choice := e.InTree(ctx, promoteCommand, here, func(c *engine.Command) error { return p.choose(ctx, c) })
	if choice.ExitCode != report.ExitDone {
		return choice
	}
	o = p.options
	o.Common.Source, o.Common.Environment, o.promotes = string(choice.Commit), choice.Environment, true
	run := Reconcile
	if dryRun {
		run = Plan
	}
	result := run(ctx, e, o)
	result.Commit, result.Messages = choice.Commit, slices.Concat(choice.Messages, result.Messages)
	result.Warn(choice.Findings...)
	return result
}

// promoter finds the commit to promote, and puts it into its command's report.
type promoter struct {
	options Options
	dryRun  bool

	command  *engine.Command
	evidence *engine.Evidence
	env      unit.EnvironmentName
	header   receipt.Header
	// rule is the recorded one, or before the first promotion the one in the working tree.
	rule unit.Promotion
}

func (p *promoter) choose(ctx context.Context, c *engine.Command) error {
	p.command, p.evidence, p.options.Common.StateAs = c, c.NewEvidence(), &c.Project.Config
	if err := cmp.Or(p.options.checkHotfix(), p.findRule(ctx)); err != nil {
		return err
	}
	revision := cmp.Or(p.options.Common.Source, string(reviewedCommit(p.options.Approvals.PlanFile)))
	if revision == "" {
		return p.takeNewest(ctx)
	}
	commit, err := p.resolve(ctx, revision)
	if err != nil {
		return err
	}
	c.Report.Commit = commit
	return p.inCommit(ctx, commit, func(env *engine.Environment) error { return p.refuseRollback(ctx, env) })
}

// findRule does without the working tree's manifests if the environment is named and has a rule on record.
func (p *promoter) findRule(ctx context.Context) (err error) {
	c := p.command
	_, unreadable := c.Project.LoadManifests(ctx)
	if p.env = p.options.Common.Environment; unreadable == nil {
		if p.env, err = c.ChooseEnvironment(ctx, p.env); err != nil {
			return err
		}
	}
	state, err := c.Store.Read(ctx, p.env)
	if err != nil {
		return cmp.Or(unreadable, err)
	}
	c.Report.Environment, p.header = p.env, state.Header
	rule := p.header.Rules.Promotion
	if rule == nil {
		if unreadable != nil {
			return unreadable
		}
		declared, _, err := c.Project.Environment(ctx, p.env)
		if err != nil {
			return err
		}
		rule = declared.Units.Rules.Promotion
	}
	if rule == nil {
		return finding.Usagef("environment %s has no promotion", p.env).WithHint("give it promotion: {from: NAME}; or to apply this commit, run: %s", c.Commands().In(p.env, "reconcile"))
	}
	p.rule = *rule
	return nil
}

// resolve also knows the commits that the states name, since a shallow clone may lack them.
func (p *promoter) resolve(ctx context.Context, revision string) (git.CommitID, error) {
	c := p.command
	commit, _, unknown := c.Project.Repo.ResolveCommit(ctx, revision)
	if !errors.Is(unknown, git.ErrMissing) {
		return commit, unknown
	}
	const shortestID = 7
	var matches []git.CommitID
	for _, env := range []unit.EnvironmentName{p.env, p.rule.From} {
		headers, err := p.evidence.Headers(ctx, env)
		if err != nil {
			return "", err
		}
		for _, version := range headers {
			for _, known := range version.Header.Commits() {
				if len(revision) >= shortestID && strings.HasPrefix(string(known), revision) && !slices.Contains(matches, known) {
					matches = append(matches, known)
				}
			}
		}
	}
	if c.Project.Repo.Format.IsID(revision) {
		matches = []git.CommitID{git.CommitID(revision)}
	}
	if len(matches) != 1 {
		return "", unknown
	}
	return matches[0], c.Ancestry.Obtain(ctx, matches[0])
}

// takeNewest goes back through the commits that have passed, to the first that the environment may take.
func (p *promoter) takeNewest(ctx context.Context) error {
	c := p.command
	passes, err := p.evidence.Passes(ctx, p.rule.From)
	if err != nil {
		return err
	}
	// nearest is the proof of the newest commit that was passed over.
	var nearest *promotion.Proof
	for _, commit := range passes.Commits() {
		proof, takes, err := p.try(ctx, commit)
		switch {
		case err != nil:
			return err
		case takes:
			if nearest != nil {
				c.Report.Sayf("not yet proven: %s", nearest)
			}
			c.Report.Commit = commit
			c.Report.Sayf("the newest proven commit is %.12s", commit)
			return nil
		case nearest == nil && proof.Progress != promotion.Proven:
			nearest = &proof
		}
	}
	if !p.dryRun {
		c.Report.Warn(p.recordReview(ctx)...)
	}
	return p.nothingProven(ctx, nearest)
}

// recordReview records the review that the checked-out commit declares, as a reconcile of it would, so that the rule holds from the first promotion.
func (p *promoter) recordReview(ctx context.Context) (faults finding.List) {
	o := p.options.Common
	o.Source = "HEAD"
	p.command.Engine.InProject(ctx, promoteCommand, o, func(c *engine.Command) error {
		env, err := c.Environment(ctx, p.env)
		if err != nil {
			return err // a commit that can't be read has no rule, and promote does not depend on it
		}
		k := upkeep{env: env, frozen: true}
		if change, _ := k.change(ctx); change == nil || env.Source.RequireProtected(ctx) != nil {
			return nil
		}
		defer env.Unlock()
		if err = env.Lock(ctx); err == nil {
			err = k.record(ctx)
		}
		faults = finding.From(err, finding.Internal)
		return nil
	})
	return faults
}

// try judges a commit by the rule on record, and then by what it declares itself.
func (p *promoter) try(ctx context.Context, commit git.CommitID) (proof promotion.Proof, takes bool, err error) {
	proofs, err := p.evidence.Prove(ctx, []unit.Promotion{p.rule}, commit)
	if err != nil {
		return proof, false, err
	}
	// A promotion that has begun is finished, unless the user is going back from it.
	taken := p.header.Admission
	begun := taken != nil && taken.Commit == commit && taken.Grounds == receipt.GroundsProof && !p.options.AllowRollback
	if proof = proofs.Weakest(); proof.Progress != promotion.Proven && !begun {
		return proof, false, nil
	}
	if err := p.command.Ancestry.Obtain(ctx, commit); err != nil {
		return proof, false, err
	}
	err = p.inCommit(ctx, commit, func(env *engine.Environment) error {
		if !env.Command.Project.Declares(p.env) {
			return nil
		}
		if err := env.Source.RequireProtected(ctx); finding.From(err, finding.Internal).Has(ancestry.CodeUnprotected) {
			p.command.Report.Sayf("commit %.12s is proven, but is on no protected branch", commit)
			return nil
		} else if err != nil {
			return err
		}
		verdict, err := env.Promotion.Verdict(ctx)
		if err != nil {
			return err
		}
		if takes = verdict.Open(); !takes {
			proof = verdict.Proofs.Weakest()
			return nil
		}
		return p.refuseRollback(ctx, env)
	})
	return proof, takes, err
}

// inCommit looks at the environment as a commit declares it.
func (p *promoter) inCommit(ctx context.Context, commit git.CommitID, look func(*engine.Environment) error) error {
	o := p.options.Common
	o.Source = string(commit)
	result := p.command.Engine.InProject(ctx, promoteCommand, o, func(c *engine.Command) error {
		env, err := c.Environment(ctx, p.env)
		if err != nil {
			return err
		}
		return look(env)
	})
	if result.ExitCode != report.ExitDone {
		p.command.Report.Commit = commit
		return result.Findings
	}
	return nil
}

// refuseRollback is stricter than reconcile, which with local state goes back to a commit that it is given. A plan only warns.
func (p *promoter) refuseRollback(ctx context.Context, env *engine.Environment) error {
	rollback, err := env.Source.IsRollback(ctx)
	switch commit := env.Command.Project.Tree.Commit(); {
	case err != nil || !rollback || p.dryRun:
		return err
	case p.options.AllowRollback && p.options.Common.Source != "":
		p.command.Report.Sayf("without --source, promote takes the newest proven commit again; revert the change before it does")
		return nil
	case p.options.AllowRollback:
		return nil
	default:
		return finding.Errorf(engine.CodeSourceRollback, "commit %.12s lacks %.12s, which %s has already run", commit, p.header.SourceCommit, p.env).
			WithHint("wait until a commit that holds it is proven in %s; or to go back on purpose, run: %s", p.rule.From,
				env.Line(promoteCommand).With("--source", string(commit), "--allow-rollback"))
	}
}

func (p *promoter) nothingProven(ctx context.Context, nearest *promotion.Proof) error {
	c := p.command
	stop := finding.Errorf(promotion.CodePending, "%s has proven no commit that %s may take", p.rule.From, p.env)
	advice, next := "first leave every unit current there", c.Commands().In(p.rule.From, "reconcile")
	if nearest != nil {
		stop.Message += ": " + nearest.String()
		if nearest.Progress != promotion.Replaced {
			advice, next = c.AdviseOn(ctx, *nearest, []string{"--source", string(nearest.Commit)})
		}
	}
	if c.Report.Next = next.String(); next == nil {
		c.Report.Next = c.Commands().In(p.env, promoteCommand).String()
	}
	return stop.WithHint("%s: %s", advice, c.Report.Next)
}
