package pullrequest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/unit"
	"nyl/internal/view"
)

// Merged is --approve-reviews: it gives a run the approvals of the merged pull requests, and then reports to them.
type Merged struct {
	// history is nil until Open has succeeded.
	history *history
	post    view.Post
}

// Open finds the forge, and the branch's history.
func (m *Merged) Open(ctx context.Context, all engine.Environments) error {
	c := all.Command()
	if c.Options.Worktree {
		return finding.Usagef("--approve-reviews applies what was merged, so --worktree is refused").WithHint("commit the change, and open a pull request")
	}
	r, err := connect(ctx, c)
	if err != nil {
		return err
	}
	var names []string
	for _, name := range all.Names() {
		names = append(names, string(name))
	}
	m.post = view.Post{Mark: review.Mark{Subject: r.subject(review.TopicReport, names...)}, Commit: c.Project.Tree.Commit(), Terms: termsOf(all)}
	h := newHistory(ctx, r, c, m.post.Commit)
	if err := h.prefetch(ctx, all); err != nil {
		return err
	}
	m.history = h
	return nil
}

// Count says how a plan's review stands.
func (m *Merged) Count(ctx context.Context, env *engine.Environment, plan review.Listing) (review.Tally, error) {
	return m.history.count(ctx, env, plan, "")
}

// Report tells the pull requests what a run has done. The receipts stand whatever the forge says, so its errors are warnings.
func (m *Merged) Report(ctx context.Context, result *report.Report) {
	if m.history == nil || ctx.Err() != nil {
		return
	}
	for _, tell := range []func(context.Context, *report.Report) error{m.tellMerged, m.tellOpen} {
		result.Warn(finding.From(tell(ctx, result), finding.Internal)...)
	}
}

// tellMerged posts the whole run on the newest pull request, and on each older one the units that it approved.
func (m *Merged) tellMerged(ctx context.Context, result *report.Report) error {
	eventful, waits, approving := result.AllFindings().HasErrors(), false, map[forge.Number]bool{}
	for _, u := range result.AllUnits() {
		eventful, waits = eventful || u.Eventful(), waits || u.AwaitsReview()
		if u.Review != nil && u.Review.Approved {
			approving[forge.Number(u.Review.PullRequest)] = true
		}
	}
	if !eventful {
		return nil
	}
	newest, err := m.history.newest(ctx)
	if err != nil {
		return err
	}
	reports := map[forge.Number]*report.Report{}
	for n := range approving {
		reports[n] = result.Only(func(u *report.Unit) bool {
			return u.Review != nil && u.Review.Approved && u.Review.PullRequest == int(n)
		})
	}
	switch {
	case newest.Number == 0 && waits:
		result.Warn(finding.Warnf(CodeNone, "none of the last %d commits merged a pull request, so there is none to post the waiting plans on", mostCommits).
			WithHint("open one, which will show these plans too; or approve their digests by hand"))
	case newest.Number != 0 && (waits || newest.MergeCommit == m.post.Commit):
		reports[newest.Number], result.PullRequest = result, int(newest.Number)
		m.post.Unmerged = newest.MergeCommit != m.post.Commit
	}
	var faults finding.List
	for _, n := range slices.Sorted(maps.Keys(reports)) {
		post := m.post
		post.Report, post.Unmerged = reports[n], post.Unmerged && n == newest.Number
		url, changed, err := m.history.repository.publish(ctx, n, post)
		if faults = append(faults, finding.From(err, finding.Internal)...); err == nil {
			sayPosted(result, n, url, changed)
		}
	}
	return faults.Err()
}

// tellOpen takes back the status of each open pull request that plans a unit which this run has changed.
func (m *Merged) tellOpen(ctx context.Context, result *report.Report) error {
	changed := map[unit.ID]bool{}
	for id, u := range result.AllUnits() {
		if u.Executed {
			changed[id] = true
		}
	}
	if len(changed) == 0 {
		return nil
	}
	r := m.history.repository
	open, err := r.open()
	if err != nil {
		return err
	}
	var faults finding.List
	for _, pr := range open {
		stale, err := r.stalePlans(ctx, pr.Number, changed)
		faults = append(faults, finding.From(err, finding.Internal)...)
		for subject, id := range stale {
			if err := r.takeBack(ctx, pr.Head, subject, id); err != nil {
				faults = append(faults, finding.From(err, finding.Internal)...)
			} else {
				result.Sayf("pull request %d also plans %s, so its status is pending again", pr.Number, id.Qualified())
			}
		}
	}
	return faults.Distinct().Err()
}

// stalePlans returns the plans on a pull request that list a changed unit, each with one of those.
func (r *repository) stalePlans(ctx context.Context, n forge.Number, changed map[unit.ID]bool) (map[review.Subject]unit.ID, error) {
	own, _, err := r.commentsOn(ctx, n)
	stale := map[review.Subject]unit.ID{}
	for _, comment := range own {
		if mark, ok := review.ReadMark(comment.Body); ok && mark.Topic == review.TopicPlan && mark.Project == r.project {
			for _, listing := range review.ReadListings(comment.Body) {
				if changed[listing.Unit] {
					stale[mark.Subject] = listing.Unit
				}
			}
		}
	}
	return stale, err
}

func (r *repository) takeBack(ctx context.Context, head git.CommitID, subject review.Subject, id unit.ID) error {
	return r.forge.SetStatus(ctx, head, forge.Status{
		Name: statusName(subject), State: forge.Pending, URL: r.job.RunURL,
		Description: fmt.Sprintf("plan again: %s has been applied since this plan", id.Qualified()),
	})
}
