package previewrun

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/preview"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// DownOptions is what down takes.
type DownOptions struct {
	Common engine.Options
	// Approvals serve the plans that a lost run has put in doubt. No other needs one.
	Approvals reconcile.Approvals
}

// PullRequests is what down and gc need of a forge.
type PullRequests interface {
	// IsClosed reports whether a pull request is closed or merged.
	IsClosed(ctx context.Context, c *engine.Command, number int) (bool, error)
	// TellDown tells a pull request that its preview is gone.
	TellDown(ctx context.Context, c *engine.Command, number int, name unit.EnvironmentName) error
}

// Down tears a preview down, and deletes its refs. An empty ID is the pull request's number.
func Down(ctx context.Context, e *engine.Engine, id unit.PreviewID, o DownOptions, pulls PullRequests) *report.Report {
	return e.InProject(ctx, downName, o.Common, func(c *engine.Command) error {
		which, err := choose(c, id)
		if err != nil {
			return err
		}
		env, err := openRecords(ctx, c, which)
		switch {
		case err != nil:
			return err
		case env == nil:
			return nothingToTakeDown(ctx, c, which)
		}
		defer env.Unlock()
		if err := env.Lock(ctx); err != nil {
			return err
		}
		return takeDown(ctx, env, o.Approvals, pulls)
	})
}

// openRecords returns a preview as its records have it, or nil if it is not up. The manifests at hand may be
// those of any branch, so they have no say in its teardown.
func openRecords(ctx context.Context, c *engine.Command, which unit.Preview) (*engine.Environment, error) {
	opened, err := c.Previews.Open(ctx, which)
	if err != nil {
		return nil, err
	}
	if c.Report.Environment = which.Name(); !opened.Up {
		return nil, nil
	}
	opened.Managed = true
	env, err := c.WithoutManifests(ctx, which.Name())
	if err != nil {
		return nil, err
	}
	env.Authority = lifecycle.ManifestsAbsent
	return env, nil
}

// nothingToTakeDown is no error, so that a job may run twice, unless the preview was plainly misnamed.
func nothingToTakeDown(ctx context.Context, c *engine.Command, which unit.Preview) error {
	if !c.Project.Manifests.IsTemplate(which.Template) {
		return unknownTemplate(c, which.Template)
	}
	if meant, ok := c.Project.Manifests.PreviewNamed(unit.EnvironmentName(which.ID)); ok {
		if places, _ := c.Previews.Find(ctx, meant.Template); places[meant.Name()] != nil { // it only words a hint
			return finding.Usagef("%s is a preview's full name, and not its ID", which.ID).WithHint("run: %s", c.Previews.Line("down", meant))
		}
	}
	c.Report.Sayf("preview %s is not up", which.Name())
	return nil
}

// takeDown takes a preview whose lease is held.
func takeDown(ctx context.Context, env *engine.Environment, approvals reconcile.Approvals, pulls PullRequests) error {
	c, tenure := env.Command, env.Ledger.Header().Preview
	again := c.Previews.Line("down", env.Preview.Preview)
	if err := reconcile.Discard(ctx, env, approvals, again); err != nil {
		return err
	}
	if remaining := preview.Remaining(env.Ledger.All()); len(remaining) > 0 {
		return finding.Errorf(preview.CodeRemains, "preview %s still has %s, so its state stays", env.Name, words.Join(remaining)).
			WithHint("give each of them what it needs, and then run: %s", again)
	}
	if err := env.Ledger.Remove(ctx); err != nil {
		return err
	}
	c.Report.Sayf("preview %s is down, and its state is deleted", env.Name)
	if tenure != nil && tenure.PullRequest != 0 {
		for _, f := range finding.From(pulls.TellDown(ctx, c, tenure.PullRequest, env.Name), finding.Internal) {
			f.Message = "the preview's pull request was not told that it is down: " + f.Message
			c.Report.Warn(f)
		}
	}
	return nil
}
