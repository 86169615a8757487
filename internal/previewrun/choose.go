// Package previewrun carries out nyl preview up, down, list and gc.
//
// It promises that a preview is on record before any of its units runs, and
// that its refs are deleted only under its lease, once it owns nothing.
package previewrun

import (
	"strconv"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// choose returns the preview that an ID and -e stand for. Its template may be one that is not declared.
func choose(c *engine.Command, id unit.PreviewID) (unit.Preview, error) {
	which, templates := unit.Preview{Template: c.Options.Environment, ID: id}, c.Project.Manifests.TemplateNames()
	switch {
	case which.Template != "":
	case len(templates) == 1:
		which.Template = templates[0]
	case len(templates) == 0:
		return which, finding.Usagef("the project declares no template of previews").
			WithHint("give an Environment the field preview; for a preview that has outlived its template, name that with -e")
	default:
		return which, finding.Usagef("the project has several templates of previews: %s", words.Join(templates)).WithHint("choose one with -e")
	}
	if named, ok := c.Project.Manifests.PreviewNamed(which.Template); ok {
		return which, finding.Usagef("here -e names a template, and %s is a preview", which.Template).
			WithHint("give its ID, as in: %s", c.Previews.Line(verbOf(c), named))
	}
	if id != "" {
		return which, nil
	}
	number := pullRequest(c)
	if number == 0 {
		which.ID = "ID"
		return which, finding.Usagef("no pull request's number is to be had here, so the preview needs an ID").WithHint("run: %s", c.Previews.Line(verbOf(c), which))
	}
	which.ID = unit.PreviewID(strconv.Itoa(number))
	return which, nil
}

// The commands' names.
const (
	upName   = "preview up"
	downName = "preview down"
)

func verbOf(c *engine.Command) string {
	if c.Name == upName {
		return "up"
	}
	return "down"
}

func unknownTemplate(c *engine.Command, name unit.EnvironmentName) error {
	return finding.Usagef("there is no template of previews named %q", name).WithHint("%s", finding.Suggest(name, c.Project.Manifests.TemplateNames()))
}

func pullRequest(c *engine.Command) int { return int(forge.NumberInCI(c.Engine.Environ.Get)) }
