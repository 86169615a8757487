package previewrun

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/preview"
	"nyl/internal/receipt"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/unit"
)

const gcName = "preview gc"

// Collect takes down the previews that have expired or whose pull request is closed, one after another. One that fails stops no other.
func Collect(ctx context.Context, e *engine.Engine, o engine.Options, pulls PullRequests) *report.Report {
	var due []unit.Preview
	var names []unit.EnvironmentName
	result := e.InProject(ctx, gcName, o, func(c *engine.Command) error {
		for _, found := range readAll(ctx, c) {
			if judge(ctx, c, pulls, found.State.Header, found.State.Records) != preview.Stays {
				due, names = append(due, c.Previews.Identify(found.Name, found.State.Header.Preview)), append(names, found.Name)
			}
		}
		if len(due) == 0 && c.Report.ExitCode == report.ExitDone {
			c.Report.Sayf("no preview has expired")
		}
		return nil
	})
	if len(due) == 0 {
		return result
	}
	result.Divide(names)
	for i, which := range due {
		if ctx.Err() != nil {
			result.Arrange(names[:i])
			result.Fail(ctx.Err())
			break
		}
		// A command of its own reads the other environments afresh, which its guards go by.
		result.Environments[names[i]] = e.InProject(ctx, gcName, o, func(c *engine.Command) error { return collect(ctx, c, pulls, which) })
		result.Environments[names[i]].Environment = names[i]
	}
	return result.Total()
}

// judge asks the forge only about a preview that would stay. If the forge can't say, it does stay.
func judge(ctx context.Context, c *engine.Command, pulls PullRequests, header receipt.Header, records preview.Records) preview.Reason {
	facts := preview.Facts{Tenure: header.Preview, Records: records, Now: c.Engine.Stamp()}
	if t := facts.Tenure; t != nil && t.PullRequest != 0 && preview.Judge(facts) == preview.Stays {
		var err error
		facts.Closed, err = pulls.IsClosed(ctx, c, t.PullRequest)
		for _, f := range finding.From(err, finding.Internal) {
			f.Message = "can't tell whether a preview's pull request is closed: " + f.Message
			c.Report.Warn(f)
		}
	}
	return preview.Judge(facts)
}

// collect judges a preview again under its lease, since an up may have renewed it.
func collect(ctx context.Context, c *engine.Command, pulls PullRequests, which unit.Preview) error {
	env, err := openRecords(ctx, c, which)
	if err != nil {
		return err
	}
	if env == nil {
		c.Report.Sayf("preview %s is down already", which.Name())
		return nil
	}
	defer env.Unlock()
	if err := env.Lock(ctx); err != nil {
		return err
	}
	reason := judge(ctx, c, pulls, env.Ledger.Header(), env.Ledger.All())
	if reason == preview.Stays {
		c.Report.Sayf("preview %s has been renewed, and stays", env.Name)
		return nil
	}
	c.Engine.Observer.Notice("taking down " + string(env.Name) + ": " + string(reason))
	return takeDown(ctx, env, reconcile.Approvals{}, pulls)
}
