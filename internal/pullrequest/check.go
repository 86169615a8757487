package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"nyl/internal/engine"
	"nyl/internal/forge"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/words"
)

// standing counts the units of a pull request's plan that keep it from being merged.
type standing struct {
	// unposted is those of the unapproved whose plan no comment shows.
	approved, unapproved, unposted, blocked, running int
}

// conclude counts the reviews of each plan that needs one, and gives the report its exit status.
func (r *openRun) conclude(ctx context.Context) (forge.Status, error) {
	var total standing
	base := newHistory(ctx, r.repository, r.command, cmp.Or(r.merge.Base, r.merge.Commit))
	for id, u := range r.result.AllUnits() {
		waits := r.command.Name == checkName
		switch listing, _ := u.Listing(id); {
		case u.Denied():
			total.blocked, waits = total.blocked+1, true
		case u.State == lifecycle.StateRunning:
			total.running++
		case u.Review == nil:
			waits = false
		default:
			tally, err := r.count(ctx, base, r.planned.Get(id.Environment), listing)
			if err != nil {
				return forge.Status{}, err
			}
			u.TakeReview(tally)
			total.add(tally)
			waits = waits && !tally.Approved
		}
		if part := r.result.Of(id.Environment); waits {
			part.ExitCode = part.ExitCode.Worse(report.ExitWaiting)
		}
	}
	status := total.status(r.result.Total().ExitCode)
	r.result.Sayf("pull request %d: %s", r.pr.Number, status.Description)
	switch {
	case status.State != forge.Pending:
	case total.unposted+total.running > 0:
		r.result.Next = r.line("plan").String()
	default:
		r.result.Next = r.line("check").String()
	}
	return status, nil
}

// count looks for a plan's approval on this pull request. A plan also holds what has been merged but
// not yet applied and, in a queue, what is ahead of this one. Those may be approved on their own pull requests.
func (r *openRun) count(ctx context.Context, base *history, env *engine.Environment, plan review.Listing) (review.Tally, error) {
	own, err := r.repository.count(ctx, r.pr, plan, env.Reviews(), time.Time{})
	if err != nil || own.Approved || len(own.Objectors) > 0 {
		return own, err
	}
	if r.repository.job.Queued != "" {
		ahead, err := r.repository.open()
		if err != nil {
			return own, err
		}
		for _, pr := range ahead {
			if tally, err := r.repository.count(ctx, pr, plan, env.Reviews(), time.Time{}); tally.Approved || err != nil {
				return tally, err
			}
		}
	}
	if reconciled := env.Ledger.Header().SourceCommit; reconciled == "" || reconciled != r.merge.Base {
		if tally, err := base.count(ctx, env, plan, reconciled); tally.Approved || err != nil {
			return tally, err
		}
	}
	return own, nil
}

func (s *standing) add(tally review.Tally) {
	if tally.Approved {
		s.approved++
		return
	}
	if s.unapproved++; tally.PullRequest == 0 {
		s.unposted++
	}
}

func (s *standing) status(exit report.ExitCode) forge.Status {
	of := fmt.Sprintf(" of %s", words.Count(s.approved+s.unapproved, "plan"))
	switch {
	case exit != report.ExitDone && exit != report.ExitWaiting:
		return forge.Status{State: forge.Failure, Description: "the plan failed"}
	case s.blocked > 0:
		return forge.Status{State: forge.Failure, Description: "a policy or a check blocks " + words.Count(s.blocked, "unit")}
	case s.running > 0:
		return forge.Status{State: forge.Pending, Description: "a run is applying " + words.Count(s.running, "unit") + "; plan again when it has ended"}
	case s.unposted > 0:
		return forge.Status{State: forge.Pending, Description: fmt.Sprint("the comment does not show ", s.unposted, of, "; post the plan again")}
	case s.unapproved > 0:
		return forge.Status{State: forge.Pending, Description: fmt.Sprint("a review is missing for ", s.unapproved, of)}
	case s.approved > 0:
		return forge.Status{State: forge.Success, Description: "each plan that needs a review has one"}
	default:
		return forge.Status{State: forge.Success, Description: "no plan needs a review"}
	}
}
