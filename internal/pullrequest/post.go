package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"nyl/internal/digest"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/unit"
	"nyl/internal/view"
)

// noVersion marks a comment that no longer holds a post, and that the next one may take over.
const noVersion = "none"

// publish puts a post on a pull request, unless it stands there already, and returns its address. A plan
// or a preview takes the place of the last. A report never does, since approvals may rest on the earlier one.
func (r *repository) publish(ctx context.Context, n forge.Number, post view.Post) (url string, changed bool, err error) {
	r.forgetComments()
	defer r.forgetComments()
	own, _, err := r.commentsOn(ctx, n)
	if err != nil {
		return "", false, err
	}
	post.Mark.Version, post.Limit = versionOf(post), r.forge.CommentLimit()
	own = slices.DeleteFunc(own, func(c forge.Comment) bool {
		mark, ok := review.ReadMark(c.Body)
		return !ok || mark.Subject != post.Mark.Subject || mark.Topic == review.TopicReport && mark.Version != post.Mark.Version
	})
	if stands(own, post) {
		return own[0].URL, false, nil
	}
	bodies := post.Comments()
	for i, body := range bodies {
		var written forge.Comment
		if i < len(own) {
			written, err = r.forge.Update(ctx, n, own[i].ID, body)
		} else {
			written, err = r.postAsBot(ctx, n, body)
		}
		if err != nil {
			return "", false, err
		}
		url = cmp.Or(url, written.URL)
	}
	for _, surplus := range own[min(len(bodies), len(own)):] {
		if _, err := r.forge.Update(ctx, n, surplus.ID, view.Surplus(review.Mark{Subject: post.Mark.Subject, Version: noVersion})); err != nil {
			return "", false, err
		}
	}
	return url, true, nil
}

func (r *repository) postAsBot(ctx context.Context, n forge.Number, body string) (forge.Comment, error) {
	posted, err := r.forge.Post(ctx, n, body)
	if bot, _ := r.bot(); err == nil && !posted.Author.Login.Is(bot) { // the comments were listed by that name
		err = finding.Errorf(forge.CodeSettings, "the token posts as %s, but only the comments of %s count", posted.Author.Login, bot).
			WithHint("set forge.bot to %s in nyl.toml, or use a token of %s", posted.Author.Login, bot)
	}
	return posted, err
}

// stands reports whether comments are all the parts of a post, and still show each of its plans.
func stands(comments []forge.Comment, post view.Post) bool {
	if len(comments) == 0 {
		return false
	}
	want := post.Mark
	first, _ := review.ReadMark(comments[0].Body)
	if want.Parts = first.Parts; want.Parts < 1 || want.Parts > len(comments) {
		return false
	}
	for i, comment := range comments[:want.Parts] {
		want.Part = i + 1
		if mark, _ := review.ReadMark(comment.Body); mark != want {
			return false
		}
	}
	texts := textsOf(comments)
	for id, u := range post.Report.AllUnits() {
		if listing, listed := u.Listing(id); listed && want.Topic != review.TopicPreview && review.Shown(texts, listing).IsZero() {
			return false
		}
	}
	return true
}

// versionOf stands for what a post says. That of a plan holds no commit, so that a review outlasts a rebase.
func versionOf(post view.Post) string {
	var facts []string
	addErrors := func(findings finding.List) {
		for _, f := range findings {
			switch {
			case f.Severity != finding.SeverityError:
			case post.Mark.Topic == review.TopicReport:
				// A message may hold a time or a request's id, and each retry would add a comment.
				facts = append(facts, fmt.Sprint(post.Commit, f.Code))
			default:
				facts = append(facts, f.Message)
			}
		}
	}
	addErrors(post.Report.AllFindings())
	for _, name := range post.Loosened() {
		facts = append(facts, fmt.Sprint("loosens ", name))
	}
	for id, u := range post.Report.AllUnits() {
		_, listed := u.Listing(id)
		switch addErrors(u.Findings); {
		case post.Mark.Topic == review.TopicPlan && (listed || u.State == lifecycle.StateDeferred):
			facts = append(facts, fmt.Sprint(id, u.ChangeDigest))
		case post.Mark.Topic == review.TopicReport && u.Eventful(), post.Mark.Topic == review.TopicPreview:
			facts = append(facts, fmt.Sprint(id, u.State, u.ChangeDigest, u.LastSuccess.Format(time.RFC3339Nano)))
		}
	}
	if post.Mark.Topic == review.TopicPreview {
		facts = append(facts, fmt.Sprint(post.Commit, post.Report.Messages))
	}
	const length = 16
	sum := digest.Of(digest.Strings(slices.Sorted(slices.Values(facts))))
	return string(sum[len(sum)-length:])
}

func termsOf(all engine.Environments) map[unit.EnvironmentName]view.Terms {
	terms := map[unit.EnvironmentName]view.Terms{}
	for _, env := range all {
		terms[env.Name] = view.Terms{Reviews: env.Reviews(), Promotion: cmp.Or(env.Ledger.Header().Rules.Promotion, env.Rules().Promotion), Loosened: env.LoosensReview()}
	}
	return terms
}

// sayPosted tells the job's log what became of a post.
func sayPosted(result *report.Report, n forge.Number, url string, changed bool) {
	if changed {
		result.Sayf("posted on pull request %d: %s", n, url)
	} else {
		result.Sayf("pull request %d already says this: %s", n, url)
	}
}
