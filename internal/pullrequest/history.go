package pullrequest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"nyl/internal/engine"
	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/ledger"
	"nyl/internal/parallel"
	"nyl/internal/review"
	"nyl/internal/unit"
)

// mostCommits bounds the search for merged pull requests, since each commit costs a request.
const mostCommits = 100

// history is the pull requests that were merged into a branch, up to a commit.
type history struct {
	repository *repository
	// commits is the branch, newest first.
	commits   func() ([]git.CommitID, error)
	merged    parallel.Memo[git.CommitID, []forge.PullRequest]
	teardowns parallel.Memo[unit.EnvironmentName, map[unit.Name]time.Time]
}

func newHistory(ctx context.Context, r *repository, c *engine.Command, tip git.CommitID) *history {
	return &history{repository: r, commits: sync.OnceValues(func() ([]git.CommitID, error) { return c.Ancestry.Lineage(ctx, tip, mostCommits) })}
}

// walk visits the pull requests, newest first, until visit returns false or the commit until is reached.
func (h *history) walk(ctx context.Context, until git.CommitID, visit func(forge.PullRequest) (bool, error)) error {
	commits, err := h.commits()
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if commit == until {
			break
		}
		merged, err := h.merged.Get(commit, func() ([]forge.PullRequest, error) { return h.repository.forge.MergedBy(ctx, []git.CommitID{commit}) })
		if err != nil {
			return err
		}
		for _, pr := range merged {
			if more, err := visit(pr); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

// newest returns the last pull request that was merged. Its Number is zero if there is none.
func (h *history) newest(ctx context.Context) (newest forge.PullRequest, err error) {
	err = h.walk(ctx, "", func(pr forge.PullRequest) (bool, error) { newest = pr; return false, nil })
	return newest, err
}

// lastChange returns when a unit last got a receipt or, if it has none, when one of its name was last torn down.
func (h *history) lastChange(ctx context.Context, env *engine.Environment, name unit.Name) (review.Change, error) {
	record := env.Ledger.Get(name)
	switch {
	case record == nil || record.Receipt == nil:
		teardowns, err := h.teardowns.Get(env.Name, func() (map[unit.Name]time.Time, error) { return ledger.Teardowns(ctx, env.Store, env.Name) })
		return review.Change{At: teardowns[name]}, err
	case record.Superseded: // it has the commit of a later attempt
		return review.Change{At: record.Receipt.Finished}, nil
	default:
		return review.Change{At: record.Receipt.Finished, Commit: record.Sent.Source.Commit}, nil
	}
}

// prefetch reads all that count will need from Git. Later, a fetch would race with the run's own pushes.
func (h *history) prefetch(ctx context.Context, all engine.Environments) error {
	for _, env := range all {
		for _, name := range env.Names() {
			if _, err := h.lastChange(ctx, env, name); err != nil {
				return err
			}
		}
	}
	_, err := h.commits()
	return err
}

// count looks for a plan's approval among the pull requests that were merged since its unit last changed, and after the commit until.
// The newest counts in any case, since nyl posts there what waits; but an approval that is older than that change is used up.
func (h *history) count(ctx context.Context, env *engine.Environment, plan review.Listing, until git.CommitID) (review.Tally, error) {
	commits, err := h.commits()
	if err != nil {
		return review.Tally{}, err
	}
	last, err := h.lastChange(ctx, env, plan.Unit.Unit)
	if err != nil {
		return review.Tally{}, err
	}
	best, first := review.Tally{Reasons: []string{"no merged pull request shows this plan as it is"}}, true
	err = h.walk(ctx, until, func(pr forge.PullRequest) (bool, error) {
		var spent time.Time
		if last.Covers(commits, pr.MergeCommit, pr.MergedAt) {
			if spent = last.At; !first {
				return false, nil
			}
		}
		first = false
		tally, err := h.repository.count(ctx, pr, plan, env.Reviews(), spent)
		decides := tally.Approved || len(tally.Objectors) > 0
		if decides || best.PullRequest == 0 && tally.PullRequest != 0 {
			best = placed(tally)
		}
		return !decides && spent.IsZero(), err
	})
	return best, err
}

// placed makes a tally's reasons name their pull request.
func placed(t review.Tally) review.Tally {
	t.Reasons = slices.Clone(t.Reasons)
	for i, reason := range t.Reasons {
		t.Reasons[i] = fmt.Sprintf("on pull request %d, %s", t.PullRequest, reason)
	}
	return t
}
