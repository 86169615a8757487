package view

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

func morningStatus() *report.Report {
	r := report.New("status")
	r.Project = "shop"
	r.Divide([]unit.EnvironmentName{"staging", "prod_eu", "broken"})
	r.Of("staging").Units = map[unit.Name]*report.Unit{
		"app": {State: lifecycle.StateCurrent, LastSuccess: time.Unix(60, 0)}, "debug": {State: lifecycle.StateCurrent}, "web": {State: lifecycle.StateCurrent},
	}
	r.Of("prod_eu").Units = map[unit.Name]*report.Unit{
		"app": {State: lifecycle.StateCurrent}, "web": {State: lifecycle.StateFailed, Next: "nyl reconcile -e prod_eu -u web"},
	}
	r.Of("broken").Fail(finding.Usagef("it is broken"))
	return r.Total()
}

func TestTheOverviewPutsWhatNeedsAttentionFirst(t *testing.T) {
	wantText(t, written(t, func(w io.Writer) error { return Status(w, morningStatus(), Style{}) }), `ENVIRONMENT  UNITS                 LAST SUCCESS
staging      3 current             1970-01-01 00:01:00 UTC
prod_eu      1 current, 1 failed
broken       stopped by NYL-USAGE

UNIT   staging  prod_eu  broken
web    current  failed   ?
app    current  current  ?
debug  current  -        ?

prod_eu/web: failed
  next: nyl reconcile -e prod_eu -u web

5 units in 3 environments: 4 current, 1 failed
`)
}

func TestTheOverviewInMarkdown(t *testing.T) {
	got := written(t, func(w io.Writer) error { return Markdown(w, morningStatus()) }).String()
	for _, want := range []string{
		"error NYL-USAGE: in broken: it is broken\n",
		"| `prod_eu` | ❌ 1 current, 1 failed |  |\n",
		"| Unit | staging | prod\\_eu | broken |\n| --- | --- | --- | --- |\n| `web` | ✅ current | ❌ failed | ? |\n",
		"<summary><code>prod_eu/web</code>: failed</summary>",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func TestALargeOverviewFitsATerminalAndAComment(t *testing.T) {
	var names []unit.EnvironmentName
	for i := range 60 {
		names = append(names, unit.EnvironmentName(fmt.Sprint("region-", i)))
	}
	r := report.New("status")
	r.Divide(names)
	for _, part := range r.Parts() {
		for i := range 100 {
			part.Units[unit.Name(fmt.Sprint("unit-", i))] = &report.Unit{State: lifecycle.StateCurrent}
		}
	}
	r.Of("region-59").Units["unit-99"].State = lifecycle.StateFailed

	text := written(t, func(w io.Writer) error { return Status(w, r, Style{}) }).String()
	for line := range strings.Lines(text) {
		if len(line) > 120 {
			t.Fatalf("this line is too long: %s", line)
		}
	}
	if cells := strings.Count(text, "  current"); cells != 60*100-1 {
		t.Errorf("the tables have %d current units", cells)
	}
	comment := written(t, func(w io.Writer) error { return Markdown(w, r) }).String()
	if len(comment) > 65_536 || !strings.Contains(comment, "| ❌ failed |") || !strings.Contains(comment, "rows of the table of units") {
		t.Errorf("a comment of %d bytes should show the failure, and say what it cut", len(comment))
	}
}
