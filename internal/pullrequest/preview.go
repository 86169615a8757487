package pullrequest

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/unit"
	"nyl/internal/view"
)

// connectIfNamed is connect for the commands that also work with no forge. It then returns nil.
func connectIfNamed(ctx context.Context, c *engine.Command) (*repository, error) {
	if !forge.Named(c.Project.Config.Forge, c.Engine.Environ.Get) {
		return nil, nil
	}
	return connect(ctx, c)
}

// ReportPreview posts the result of preview up on the preview's pull request, if it has one. Any error is a warning.
func ReportPreview(ctx context.Context, e *engine.Engine, o engine.Options, result *report.Report) {
	if len(result.Previews) == 0 || result.Previews[0].PullRequest == 0 || ctx.Err() != nil {
		return
	}
	up := result.Previews[0]
	posting := e.InTree(ctx, result.Command, o, func(c *engine.Command) error {
		r, err := connectIfNamed(ctx, c)
		if r == nil {
			return err
		}
		n := forge.Number(up.PullRequest)
		url, changed, err := r.publish(ctx, n, view.Post{Mark: review.Mark{Subject: r.subject(review.TopicPreview, string(up.Name))}, Report: result, Commit: up.Commit})
		if err == nil {
			sayPosted(result, n, url, changed)
		}
		return err
	})
	for _, f := range posting.Findings {
		if f.Severity == finding.SeverityError {
			f.Message = "the preview was not posted on its pull request: " + f.Message
			result.Warn(f)
		}
	}
}

// OfPreviews is the pull requests of the previews that are to be taken down.
type OfPreviews struct{}

// TellDown takes a preview's outputs off its pull request. It adds no comment where there is none.
func (OfPreviews) TellDown(ctx context.Context, c *engine.Command, number int, name unit.EnvironmentName) error {
	r, err := connectIfNamed(ctx, c)
	if r == nil {
		return err
	}
	n, subject := forge.Number(number), r.subject(review.TopicPreview, string(name))
	own, _, err := r.commentsOn(ctx, n)
	for _, comment := range own {
		if mark, ok := review.ReadMark(comment.Body); ok && mark.Subject == subject && err == nil {
			_, err = r.forge.Update(ctx, n, comment.ID, view.PreviewDown(review.Mark{Subject: subject, Version: noVersion}, name))
		}
	}
	return err
}

// IsClosed reports whether a pull request is closed or merged. With no forge to ask, it is not.
func (OfPreviews) IsClosed(ctx context.Context, c *engine.Command, number int) (bool, error) {
	r, err := connectIfNamed(ctx, c)
	if r == nil {
		return false, err
	}
	pr, err := r.forge.PullRequest(ctx, forge.Number(number))
	return err == nil && (pr.State == forge.Closed || pr.State == forge.Merged), err
}
