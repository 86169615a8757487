package pullrequest

import (
	"context"
	"time"

	"nyl/internal/forge"
	"nyl/internal/review"
	"nyl/internal/unit"
)

// count says how a plan's review stands on one pull request. Approvals up to spent are used up.
func (r *repository) count(ctx context.Context, pr forge.PullRequest, plan review.Listing, rules []unit.Review, spent time.Time) (review.Tally, error) {
	own, others, err := r.commentsOn(ctx, pr.Number)
	if err != nil {
		return review.Tally{}, err
	}
	c := review.Case{Rules: rules, Digest: plan.Digest, Author: string(pr.Author.Login), Shown: review.Shown(textsOf(own), plan), Spent: spent}
	if c.Shown.IsZero() {
		return review.Count(c), nil
	}
	if c.Verdicts, err = r.verdicts(ctx, pr.Number, others, rules); err != nil {
		return review.Tally{}, err
	}
	tally := review.Count(c)
	tally.PullRequest = int(pr.Number)
	return tally, nil
}

func textOf(c forge.Comment) review.Comment {
	return review.Comment{Body: c.Body, Created: c.Created, Updated: c.Updated}
}

func textsOf(comments []forge.Comment) []review.Comment {
	texts := make([]review.Comment, len(comments))
	for i, comment := range comments {
		texts[i] = textOf(comment)
	}
	return texts
}

// verdicts returns a pull request's reviews and approving comments.
func (r *repository) verdicts(ctx context.Context, n forge.Number, comments []forge.Comment, rules []unit.Review) (verdicts []review.Verdict, err error) {
	reviews, err := r.reviews.Get(n, func() ([]forge.Review, error) { return r.forge.Reviews(ctx, n) })
	if err != nil {
		return nil, err
	}
	add := func(user forge.User, v review.Verdict) {
		if err == nil && user.Login != "" {
			v.By, err = r.person(ctx, user, review.Teams(rules))
			verdicts = append(verdicts, v)
		}
	}
	for _, given := range reviews {
		v := review.Verdict{Stance: review.RequestsChanges, At: given.At}
		if given.Dismissed {
			v.Stance = review.Dismissed
		} else if given.Verdict == forge.Approved {
			v.Stance = review.Approves
		}
		add(given.Author, v)
	}
	for _, comment := range comments {
		for _, named := range review.ReadApproval(textOf(comment)) {
			add(comment.Author, review.Verdict{Stance: review.Approves, At: comment.Created, Only: named})
		}
	}
	return verdicts, err
}

// person looks up as much of a user's standing as can matter.
func (r *repository) person(ctx context.Context, user forge.User, teams []unit.Reviewer) (p review.Person, err error) {
	bot, err := r.bot()
	if p = (review.Person{Login: string(user.Login), Bot: user.Bot || user.Login.Is(bot)}); p.Bot || err != nil {
		return p, err
	}
	if p.CanWrite, err = r.writers.Get(user, func() (bool, error) { return r.forge.CanWrite(ctx, user) }); !p.CanWrite || err != nil {
		return p, err
	}
	for _, reviewer := range teams {
		name, _ := reviewer.Team()
		team := forge.Team(name)
		in, err := r.members.Get(membership{team, user}, func() (bool, error) { return r.forge.InTeam(ctx, team, user) })
		if err != nil {
			return p, err
		}
		if in {
			p.Teams = append(p.Teams, reviewer)
		}
	}
	return p, nil
}
