package previewrun

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/preview"
	"nyl/internal/receipt"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/unit"
)

const gcName = "preview gc"

// Collect takes down the previews that have expired, one after another. One that fails stops no other.
func Collect(ctx context.Context, e *engine.Engine, o engine.Options) *report.Report {
	var due []unit.Preview
	var names []unit.EnvironmentName
	result := e.InProject(ctx, gcName, o, func(c *engine.Command) error {
		for _, found := range readAll(ctx, c) {
			if judge(c, found.State.Header, found.State.Records) != preview.Stays {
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
		result.Environments[names[i]] = e.InProject(ctx, gcName, o, func(c *engine.Command) error { return collect(ctx, c, which) })
		result.Environments[names[i]].Environment = names[i]
	}
	return result.Total()
}

func judge(c *engine.Command, header receipt.Header, records preview.Records) preview.Reason {
	return preview.Judge(preview.Facts{Tenure: header.Preview, Records: records, Now: c.Engine.Stamp()})
}

// collect judges a preview again under its lease, since an up may have renewed it.
func collect(ctx context.Context, c *engine.Command, which unit.Preview) error {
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
	reason := judge(c, env.Ledger.Header(), env.Ledger.All())
	if reason == preview.Stays {
		c.Report.Sayf("preview %s has been renewed, and stays", env.Name)
		return nil
	}
	c.Engine.Observer.Notice("taking down " + string(env.Name) + ": " + string(reason))
	return takeDown(ctx, env, reconcile.Approvals{})
}
