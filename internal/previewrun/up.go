package previewrun

import (
	"context"
	"strconv"
	"time"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/preview"
	"nyl/internal/receipt"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// admissionTries is how often an up starts again after it has raced others for the last place.
// All of them may have stood back, and then the first to return gets it.
const (
	admissionTries = 3
	admissionPause = 2 * time.Second
)

// Up starts a preview or renews it, and reconciles it. An empty ID is the pull request's number.
func Up(ctx context.Context, e *engine.Engine, id unit.PreviewID, o reconcile.Options) *report.Report {
	for try := 1; ; try++ {
		u := &upRun{id: id}
		o.Common.Choose = u.open
		result := reconcile.Admitted(ctx, e, upName, o, u.admit)
		if u.admitted != nil {
			u.describe(result)
		}
		if !u.raced || try == admissionTries || git.Pause(ctx, admissionPause) != nil {
			return result
		}
	}
}

// upRun is one try of up.
type upRun struct {
	id       unit.PreviewID
	template unit.Template
	admitted *engine.Environment
	// raced says that there was room at first, and none once the preview was on record.
	raced bool
}

func (u *upRun) open(ctx context.Context, c *engine.Command) (unit.EnvironmentName, error) {
	which, err := choose(c, u.id)
	if err != nil {
		return "", err
	}
	if !c.Project.Manifests.IsTemplate(which.Template) {
		return "", unknownTemplate(c, which.Template)
	}
	opened, err := c.Previews.Open(ctx, which)
	if err != nil {
		return "", err
	}
	opened.Managed, c.Report.Environment = true, which.Name()
	u.template, _ = c.Project.Manifests.Template(which.Template) // Open has reported its faults
	env, err := c.Environment(ctx, which.Name())
	if err == nil {
		err = u.requireRoom(ctx, env)
	}
	if err != nil {
		return "", err
	}
	return env.Name, env.Store.InitPreviews(ctx, c.Operator())
}

// admit records the preview, and only then counts the others. So of two that race, at least one sees the other.
func (u *upRun) admit(ctx context.Context, env *engine.Environment) error {
	if err := u.renew(ctx, env); err != nil {
		return err
	}
	err := u.requireRoom(ctx, env)
	if err == nil {
		u.admitted = env
		return nil
	}
	u.raced = finding.From(err, finding.Internal).Has(preview.CodeLimit)
	// It has no records yet. If it can't give its place back, it expires like any other.
	env.Report().Warn(finding.From(env.Ledger.Remove(ctx), finding.Internal)...)
	return err
}

func (u *upRun) renew(ctx context.Context, env *engine.Environment) error {
	c, header := env.Command, env.Ledger.Header()
	number := pullRequest(c)
	if strconv.Itoa(number) != string(env.Preview.ID) {
		number = 0
	}
	subject := "renew the preview"
	if header.Preview == nil {
		subject = "start the preview"
	}
	header.Preview = new(preview.Renew(header.Preview, env.Preview.Preview, u.template.TTL, number, c.Engine.Stamp()))
	env.Ledger.SetHeader(header)
	return env.Ledger.Commit(ctx, receipt.Change{Subject: subject})
}

func (u *upRun) requireRoom(ctx context.Context, env *engine.Environment) error {
	if !preview.NeedsRoom(u.template, env.Ledger.All()) {
		return nil
	}
	c := env.Command
	places, err := c.Previews.Find(ctx, u.template.Name)
	rivals := preview.Rivals(u.template, env.Name, places.Names())
	if err != nil || len(rivals) == 0 {
		return err
	}
	return finding.Errorf(preview.CodeLimit, "%s has %s, and its max is %d: %s", u.template.Name, words.Count(len(rivals), "preview"), u.template.Max, words.Join(rivals)).
		WithHint("take one down with nyl preview down, or raise max; to take down those that have expired, run: %s", c.Commands().Start("preview", "gc"))
}

func (u *upRun) describe(result *report.Report) {
	env := u.admitted
	entry := entryOf(env.Command, env.Name, env.Ledger.Header(), env.Ledger.All())
	if result.Previews = []report.Preview{entry}; !entry.Expires.IsZero() {
		result.Sayf("preview %s expires at %s", entry.Name, entry.Expires.Format(time.RFC3339))
	}
}
