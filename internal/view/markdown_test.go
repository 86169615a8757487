package view

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

func commentedPlan() *report.Report {
	r := report.New("plan")
	r.Project, r.Environment, r.Next = "main", "prod", "nyl reconcile"
	return r
}

func plannedWith(changes report.Changes, diff string) *report.Unit {
	return &report.Unit{State: lifecycle.StateDue, Changes: &changes, Resources: []report.Resource{}, Diff: diff}
}

var (
	htmlTag   = regexp.MustCompile(`<(/?[a-zA-Z!][a-zA-Z0-9-]*)`)
	tableName = regexp.MustCompile(`<tr>\s*<td><code>(.*?)</code>`)
)

// page returns the comment as a forge would show it, once it is known to fit and to hold nyl's own markup alone.
func page(t *testing.T, r *report.Report) string {
	t.Helper()
	var comment, page strings.Builder
	if err := Markdown(&comment, r); err != nil {
		t.Fatal(err)
	}
	if comment.Len() > 65_536 || !utf8.ValidString(comment.String()) {
		t.Fatalf("the comment has %d bytes, or is not UTF-8", comment.Len())
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithUnsafe()))
	if err := parser.Convert([]byte(comment.String()), &page); err != nil {
		t.Fatal(err)
	}
	own := strings.Fields("h2 p table thead tbody tr th td code pre strong details summary blockquote")
	open := map[string]int{}
	for _, tag := range htmlTag.FindAllStringSubmatch(page.String(), -1) {
		name, closes := strings.CutPrefix(tag[1], "/")
		if open[name]++; closes {
			open[name] -= 2
		}
		if !slices.Contains(own, name) || open[name] < 0 || open[name] > 1 {
			t.Fatalf("%s> is out of place in:\n%.3000s", tag[0], &page)
		}
	}
	if open["details"] != 0 {
		t.Fatalf("a fold is left open in:\n%.3000s", &page)
	}
	return page.String()
}

func wantOnPage(t *testing.T, page string, texts ...string) {
	t.Helper()
	shown := html.UnescapeString(page)
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			t.Errorf("%.200q is not in:\n%.1500s\n…\n%s", text, shown, shown[max(0, len(shown)-500):])
		}
	}
}

func TestMarkdownListsDestructiveChangesFirst(t *testing.T) {
	t.Parallel()
	r := commentedPlan()
	r.Units = map[unit.Name]*report.Unit{
		"a-quiet":    {State: lifecycle.StateCurrent},
		"b-creates":  plannedWith(report.Changes{Create: 1}, "+ the diff"),
		"c-fails":    {State: lifecycle.StateFailed, Findings: finding.List{finding.Errorf("NYL-TEST", "it broke")}},
		"d-replaces": plannedWith(report.Changes{Replace: 1}, ""),
		"e-leaves":   {State: lifecycle.StatePendingTeardown, Needs: []unit.Name{"a-quiet"}},
	}
	got := page(t, r)
	var rows []string
	for _, row := range tableName.FindAllStringSubmatch(got, -1) {
		rows = append(rows, row[1])
	}
	if want := []string{"d-replaces", "e-leaves", "c-fails", "b-creates"}; !slices.Equal(rows, want) || strings.Contains(got, "Cut") {
		t.Errorf("got the rows %v, want %v and no cut", rows, want)
	}
	wantOnPage(t, got, "<strong>1 to replace</strong>", "<strong>teardown</strong>", "u0 --> u4", "+ the diff\n</code></pre>\n</details>", `sh">nyl reconcile`)
}

func TestMarkdownKeepsNamesAndValuesText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"```\n# heading\n<img src=x>", "\n````````\n</details><script>alert(1)</script>", "~~~\n[link](https://example.com) @everyone",
		"| a | b |\n|---|---|", "<!-- the rest", "`", "&lt; \\* **bold** $x$", "\n\n   ```\n<b>",
	} {
		r := commentedPlan()
		fault := finding.List{finding.Errorf("NYL-TEST", "%s", text).WithHint("%s", text).At(finding.Position{File: text})}
		u := plannedWith(report.Changes{Delete: 1}, text)
		u.Reasons, u.Findings, u.Next = []string{"x" + text}, fault, text
		u.Resources = []report.Resource{{Address: text, From: text, Action: driver.ActionDelete}}
		r.Environment, r.Findings, r.Messages, r.Next, r.Units["a-_b_-c"] = "a-__b__-c", fault, []string{text}, text, u
		wantOnPage(t, page(t, r), text+"\n</code></pre>\n</details>", "<td><code>a-_b_-c</code>", "<code>a-__b__-c</code>")

		// A carriage return ends a line too, and an escape sequence can part a fence until it is removed.
		u.Diff = "`\x1b[0m``\r```\r<img src=x>" + text
		page(t, r)
	}
}

func TestMarkdownFitsACommentAndSaysWhatItCut(t *testing.T) {
	t.Parallel()
	many := func(r *report.Report, count int, u *report.Unit) {
		for range count {
			r.Units[unit.Name(fmt.Sprintf("unit-%05d", len(r.Units)))] = u
		}
	}
	hugeDiff := strings.Repeat("  + größe = \"値\"\n", 50_000)
	for name, c := range map[string]struct {
		fill func(*report.Report)
		want []string
	}{
		"thousands of units": {func(r *report.Report) {
			many(r, 5000, plannedWith(report.Changes{Create: 1}, hugeDiff[:2000]))
			r.Units["z-last"] = plannedWith(report.Changes{Delete: 1}, "- the database")
			r.Next += strings.Repeat(" --approve unit", 5000)
		}, []string{"5001 units", "<td><code>z-last", "- the database", "rows of the table; the approving command", "the graph; the details of"}},
		"thousands of teardowns": {func(r *report.Report) {
			many(r, 2000, plannedWith(report.Changes{Delete: 1}, ""))
		}, []string{"of them destructive"}},
		"one change among thousands": {func(r *report.Report) {
			many(r, 2000, &report.Unit{State: lifecycle.StateCurrent})
			r.Units["web"] = plannedWith(report.Changes{Create: 1}, "")
		}, []string{`u0["web<br/>due"]`, "2000 current units of the graph"}},
		"huge diffs": {func(r *report.Report) {
			many(r, 3, plannedWith(report.Changes{Create: 1}, hugeDiff))
			r.Units["small"] = plannedWith(report.Changes{Create: 1}, "+ all of it")
		}, []string{"+ all of it\n</code>", "more lines cut", "the end of the diff of 3 of the units"}},
		"a finding among thousands of resources": {func(r *report.Report) {
			u := plannedWith(report.Changes{Create: 9000}, "")
			u.Resources = slices.Repeat([]report.Resource{{Address: "terraform_data.a", Action: driver.ActionCreate}}, 9000)
			u.ChangeDigest, u.Findings = "sha256:abc", finding.List{finding.Errorf("NYL-TEST", "a check objects")}
			r.Units["large"] = u
		}, []string{"a check objects", "digest: sha256:abc"}},
		"nothing but backticks": {func(r *report.Report) {
			r.Messages = []string{strings.Repeat("`", 100_000)}
			many(r, 100, plannedWith(report.Changes{Create: 1}, r.Messages[0]))
		}, []string{"the end of the findings"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := commentedPlan()
			c.fill(r)
			wantOnPage(t, page(t, r), append(c.want, "<blockquote>\n<p>Cut to fit a comment")...)
		})
	}
}
