package previewrun

import (
	"context"
	"maps"
	"strings"

	"nyl/internal/engine"
	"nyl/internal/preview"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// List shows the previews of every template, or of the one that -e names. It needs only read access.
func List(ctx context.Context, e *engine.Engine, o engine.Options) *report.Report {
	return e.InProject(ctx, "preview list", o, func(c *engine.Command) error {
		c.Report.Previews = []report.Preview{}
		for _, found := range readAll(ctx, c) {
			c.Report.Previews = append(c.Report.Previews, entryOf(c, found.Name, found.State.Header, found.State.Records))
		}
		if len(c.Report.Previews) == 0 && c.Report.ExitCode == report.ExitDone {
			c.Report.Sayf("no preview is up")
		}
		return nil
	})
}

// readAll returns the previews that can be read. Each of the others is an error in the report, and stops nothing.
func readAll(ctx context.Context, c *engine.Command) (readable []engine.Found) {
	asked, templates := c.Options.Environment, c.Project.Manifests.TemplateNames()
	if asked != "" {
		templates = []unit.EnvironmentName{asked}
	}
	places, err := c.Previews.Find(ctx, templates...)
	c.Report.Fail(err)
	if asked != "" {
		maps.DeleteFunc(places, func(name unit.EnvironmentName, _ *receipt.Store) bool {
			return !strings.HasPrefix(string(name), string(asked)+"-")
		})
		if len(places) == 0 && !c.Project.Manifests.IsTemplate(asked) {
			c.Report.Fail(unknownTemplate(c, asked))
		}
	}
	for _, found := range places.Read(ctx) {
		if found.Err == nil {
			readable = append(readable, found)
		} else if c.Report.Fail(found.Err); ctx.Err() != nil {
			return nil
		}
	}
	return readable
}

func entryOf(c *engine.Command, name unit.EnvironmentName, header receipt.Header, records preview.Records) report.Preview {
	now, which := c.Engine.Stamp(), c.Previews.Identify(name, header.Preview)
	entry := report.Preview{
		Name: name, Template: which.Template, ID: which.ID, Commit: header.SourceCommit, Units: len(preview.Remaining(records)),
		Expired: preview.Judge(preview.Facts{Tenure: header.Preview, Records: records, Now: now}) != preview.Stays,
	}
	if t := header.Preview; t != nil {
		entry.PullRequest, entry.Created, entry.Expires, entry.Age = t.PullRequest, t.Created, t.Expires, now.Sub(t.Created)
	}
	return entry
}
