package view

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

func mixedRun() *report.Report {
	r := reportOf(map[unit.Name]*report.Unit{
		"adopted": {
			Kind: "Terraform", State: lifecycle.StateCurrent, Executed: true, Reasons: []string{"it has no receipt yet"},
			Changes: &report.Changes{}, Resources: []report.Resource{}, Inert: true,
		},
		"db": {
			Kind: "OpenTofu", State: lifecycle.StateAwaitingApproval, Reasons: []string{"db/main.tf changed"}, ChangeDigest: "sha256:1",
			Changes: &report.Changes{Delete: 1}, Resources: []report.Resource{{Address: "a.b", Action: driver.ActionDelete}},
			Next: "nyl reconcile --approve db=sha256:1",
		},
		"idle":    {Kind: "Command", State: lifecycle.StateCurrent},
		"migrate": {Kind: "Command", State: lifecycle.StateCurrent, Executed: true, Changes: &report.Changes{}, ChangeDigest: "sha256:2"},
	})
	r.Next = r.Units["db"].Next
	return r
}

func TestARunSaysWhatItDidAndWhatIsNext(t *testing.T) {
	const want = `adopted: unchanged
  was due: it has no receipt yet

db: awaiting-approval
  db/main.tf changed
    delete  a.b
  digest: sha256:1

migrate: applied

UNIT     KIND       STATE              CHANGES
adopted  Terraform  unchanged          no changes
db       OpenTofu   awaiting-approval  1 to delete
idle     Command    current
migrate  Command    applied            run

4 units: 1 applied, 1 unchanged, 1 current, 1 awaiting-approval in environment production
next: nyl reconcile --approve db=sha256:1
`
	wantText(t, written(t, func(w io.Writer) error { return Text(w, mixedRun(), Style{}) }), want)

	colored := written(t, func(w io.Writer) error { return Text(w, mixedRun(), Style{Color: true}) }).String()
	if colored == want || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(colored, "") != want {
		t.Errorf("color must add to the text, and move none of it:\n%s", colored)
	}
}

func TestManyUntouchedUnitsAreOnlyCounted(t *testing.T) {
	r := mixedRun()
	for i := range mostQuietRows {
		r.Units[unit.Name(fmt.Sprint("idle-", i))] = r.Units["idle"]
	}
	run := written(t, func(w io.Writer) error { return Text(w, r, Style{}) }).String()
	status := written(t, func(w io.Writer) error { return Status(w, r, Style{}) }).String()
	if strings.Contains(run, "idle") || !strings.Contains(run, "26 current") || strings.Count(status, "idle") != 26 {
		t.Errorf("the run:\n%s\nthe status:\n%s", run, status)
	}
}

func TestFindingsWithOneRemedyShareTheirHint(t *testing.T) {
	missing := finding.Warnf("NYL-X", "no lock file").WithHint("lock it")
	findings := finding.List{missing.At(finding.Position{File: "a"}), missing.At(finding.Position{File: "b", Line: 3}), missing.WithHint("commit it")}
	wantText(t, written(t, func(w io.Writer) error { return Findings(w, findings, Style{}) }), `warning NYL-X: a: no lock file
warning NYL-X: b:3: no lock file
  hint: lock it
warning NYL-X: no lock file
  hint: commit it
`)
}

func TestNoTextSteersTheTerminal(t *testing.T) {
	const text = "a\x1b[2J\x1b]0;title\a\b\u202eb"
	r := reportOf(map[unit.Name]*report.Unit{"db": {
		State: lifecycle.StateFailed, Reasons: []string{text + "."}, Next: text, Resources: []report.Resource{{Address: text, From: text}},
		Findings: finding.List{finding.Errorf("NYL-X", "%s", text).WithHint("%s", text).At(finding.Position{File: text})},
	}})
	r.Messages, r.History = []string{text}, []report.HistoryEntry{{By: text, Summary: text, Details: text}}
	for _, view := range []func(io.Writer, *report.Report, Style) error{Text, Status} {
		if out := written(t, func(w io.Writer) error { return view(w, r, Style{}) }).String(); strings.ContainsAny(out, "\x1b\a\b\u202e") || !strings.Contains(out, "ab") {
			t.Errorf("got %q", out)
		}
	}
}
