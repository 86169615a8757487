package pullrequest

import (
	"cmp"
	"context"
	"strconv"

	"nyl/internal/ancestry"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/promotion"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/view"
	"nyl/internal/words"
)

// Options is what pr plan and pr check take.
type Options struct {
	Common engine.Options
	// Number is zero for the pull request that CI names.
	Number forge.Number
}

// The commands' names.
const (
	planName  = "pr plan"
	checkName = "pr check"
)

// Plan plans an open pull request's merge, posts the plan, and sets the commit status.
func Plan(ctx context.Context, e *engine.Engine, o Options) *report.Report {
	return inOpen(ctx, e, planName, o)
}

// Check plans an open pull request's merge, and waits unless each plan that needs a review has one. It sets the commit status.
func Check(ctx context.Context, e *engine.Engine, o Options) *report.Report {
	return inOpen(ctx, e, checkName, o)
}

// openRun is one command on an open pull request.
type openRun struct {
	// command is the one on the working tree, which only says where the forge and the remote are.
	command    *engine.Command
	options    Options
	repository *repository
	pr         forge.PullRequest
	subject    review.Subject
	merge      ancestry.Merge

	planned engine.Environments
	result  *report.Report
	// postURL is the address of the plan's comment, if this command has posted it.
	postURL string
}

func inOpen(ctx context.Context, e *engine.Engine, name string, o Options) *report.Report {
	r := &openRun{options: o}
	outer := e.InTree(ctx, name, o.Common, func(c *engine.Command) error {
		r.command, r.result = c, c.Report
		if err := r.find(ctx); err != nil {
			return err
		}
		status, err := r.judge(ctx)
		if r.result.Fail(err); ctx.Err() == nil {
			r.setStatus(ctx, status)
		}
		r.result.PullRequest = int(r.pr.Number)
		return nil
	})
	return cmp.Or(r.result, outer)
}

// find looks up the pull request.
func (r *openRun) find(ctx context.Context) (err error) {
	if r.repository, err = connect(ctx, r.command); err != nil {
		return err
	}
	number := cmp.Or(r.options.Number, r.repository.job.Number)
	if number == 0 {
		return finding.Usagef("this is no CI job of a pull request").WithHint("name the pull request with --number")
	}
	if number != r.repository.job.Number {
		r.repository.job.Queued = ""
	}
	if r.pr, err = r.repository.forge.PullRequest(ctx, number); err != nil {
		return err
	}
	if r.pr.State != forge.Open {
		return finding.Errorf(CodeOutdated, "pull request %d is %s", number, r.pr.State).
			WithHint("after a merge, run this on %s: %s", r.pr.BaseBranch, r.command.Commands().Start("reconcile").With(r.choice().Flags()...).With("--approve-reviews"))
	}
	r.subject = r.repository.subject(review.TopicPlan, r.choice().Patterns...)
	return nil
}

// choice is every environment, unless the user names some.
func (r *openRun) choice() engine.Choice {
	switch o := r.options.Common; {
	case o.Choice.Several():
		return o.Choice
	case o.Environment != "":
		return engine.Choice{Patterns: []string{string(o.Environment)}}
	default:
		return engine.Choice{All: true}
	}
}

// line spells a command for the same pull request and environments.
func (r *openRun) line(verb string) report.Command {
	line := r.command.Commands().Start("pr", verb, "--number", strconv.Itoa(int(r.pr.Number)))
	if choice := r.choice(); !choice.All {
		line = line.With(choice.Flags()...)
	}
	return line
}

// judge plans, posts and counts. With an error, the status is left to the report.
func (r *openRun) judge(ctx context.Context) (status forge.Status, err error) {
	if r.pr.Fork {
		return r.stop(forge.Pending, finding.Errorf(CodeFork, "pull request %d comes from a fork, whose code is not planned before its merge", r.pr.Number).
			WithHint("read it, push it to a branch of this repository, and open a pull request from there; or merge it, and approve the plan that nyl then posts")), nil
	}
	queued := r.repository.job.Queued
	if r.merge.Commit = queued; queued == "" {
		if r.merge, err = r.command.Ancestry.MergeInto(ctx, r.pr.BaseBranch, r.pr.Head); err != nil {
			return status, err
		}
	}
	if len(r.merge.Conflicts) > 0 {
		return r.stop(forge.Failure, finding.Errorf(CodeConflict, "pull request %d conflicts with %s in: %s", r.pr.Number, r.pr.BaseBranch, r.command.Project.ListPaths(r.merge.Conflicts)).
			WithHint("merge %s into the branch or rebase it, and push", r.pr.BaseBranch)), nil
	}
	if r.plan(ctx); ctx.Err() != nil {
		return status, nil
	}
	if r.command.Name == planName && queued == "" {
		// The job of a newer commit may have posted already.
		now, err := r.repository.forge.PullRequest(ctx, r.pr.Number)
		if err != nil {
			return status, err
		}
		if now.Head != r.pr.Head || now.State != forge.Open {
			return r.stop(forge.Pending, finding.Errorf(CodeOutdated, "pull request %d has moved on while it was planned, so this plan was not posted", r.pr.Number).
				WithHint("the job of its new commit posts one; or run: %s", r.line("plan"))), nil
		}
		if err := r.post(ctx); err != nil {
			return status, err
		}
	}
	return r.conclude(ctx)
}

// stop ends the command with exit status 2.
func (r *openRun) stop(state forge.StatusState, f finding.Finding) forge.Status {
	r.result.Findings, r.result.ExitCode = append(r.result.Findings, f), r.result.ExitCode.Worse(report.ExitWaiting)
	return forge.Status{State: state, Description: words.OneLine(f.Message)}
}

func (r *openRun) plan(ctx context.Context) {
	o := reconcile.Options{Common: r.options.Common, Approvals: reconcile.Approvals{Reviews: r}}
	o.Common.Source, o.Common.Choice = string(r.merge.Commit), r.choice()
	r.result = reconcile.Plan(ctx, r.command.Engine, o)
	// No command may apply this commit, which is on no branch.
	r.result.Command, r.result.Next = r.command.Name, ""
	for _, part := range r.result.Parts() {
		// Nor is it ever proven.
		part.Command, part.Findings = r.command.Name, append(finding.List{}, part.Findings.Without(promotion.CodePending)...)
		for _, u := range part.Units {
			u.Next = ""
		}
	}
}

// Open notes the environments of the plan.
func (r *openRun) Open(_ context.Context, all engine.Environments) error {
	r.planned = all
	return nil
}

// Count approves nothing yet, since posting the plan may make its reviews lapse.
func (r *openRun) Count(context.Context, *engine.Environment, review.Listing) (review.Tally, error) {
	return review.Tally{}, nil
}

func (r *openRun) post(ctx context.Context) error {
	url, changed, err := r.repository.publish(ctx, r.pr.Number, view.Post{
		Mark: review.Mark{Subject: r.subject}, Report: r.result, Terms: termsOf(r.planned),
		Commit: r.pr.Head, Base: r.merge.Base, Branch: r.pr.BaseBranch,
	})
	if r.postURL = url; err == nil {
		sayPosted(r.result, r.pr.Number, url, changed)
	}
	return err
}

func (r *openRun) setStatus(ctx context.Context, status forge.Status) {
	if status.State == "" {
		status = forge.Status{State: forge.Failure, Description: "nyl could not judge this commit; see the job's log"}
	}
	status.Name, status.URL = statusName(r.subject), cmp.Or(r.postURL, r.repository.job.RunURL)
	err := r.repository.forge.SetStatus(ctx, cmp.Or(r.repository.job.Queued, r.pr.Head), status)
	if r.pr.Fork {
		// A fork's job has a token that can only read.
		r.result.Warn(finding.From(err, finding.Internal)...)
		return
	}
	r.result.Fail(err)
}
