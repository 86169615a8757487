package reconcile

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/unit"
)

// Reviews says what has been approved on pull requests.
type Reviews interface {
	// Open is called once, before anything runs. An error stops the command.
	Open(context.Context, engine.Environments) error
	// Count is asked about each plan that waits for an approval. Calls may overlap.
	Count(context.Context, *engine.Environment, review.Listing) (review.Tally, error)
}

// askReviewers returns how the review of an outcome's plan stands. An error approves nothing.
func (g *gate) askReviewers(ctx context.Context, o *outcome, name unit.Name) review.Tally {
	tally, err := g.reviews.Count(ctx, g.env, review.Listing{Unit: g.env.ID(name), Digest: o.summary.Digest, Actions: o.summary.Actions})
	if err != nil {
		tally = review.Tally{Reasons: []string{"its reviews could not be read"}}
		o.addFindings(finding.From(err, finding.Internal)...)
		o.exit = report.ExitError
	}
	o.summary.Review = &tally
	return tally
}

// reviewReasons says what a waiting plan's review lacks. tally is nil if no pull request was read.
func (g *gate) reviewReasons(tally *review.Tally) (reasons []string) {
	if g.env.LoosensReview() {
		reasons = append(reasons, "this commit loosens its environment's review, and the recorded rule holds until the commit is applied")
	}
	if tally != nil {
		reasons = append(reasons, tally.Reasons...)
	}
	return reasons
}
