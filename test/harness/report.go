package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Report is what -o json prints. These types restate the public contract, and
// import none of nyl's own, so that a renamed key fails the tests.
type Report struct {
	APIVersion   string            `json:"apiVersion"`
	Kind         string            `json:"kind"`
	Command      string            `json:"command"`
	Project      string            `json:"project"`
	Environment  string            `json:"environment"`
	ExitCode     int               `json:"exitCode"`
	Findings     []Finding         `json:"findings"`
	Units        map[string]Unit   `json:"units"`
	Commit       string            `json:"commit"`
	Next         string            `json:"next"`
	History      []Event           `json:"history"`
	Environments map[string]Report `json:"environments"`
	Previews     []Preview         `json:"previews"`

	Result Result `json:"-"` // the run that printed it
}

// Unit is one unit's part of a Report.
type Unit struct {
	Kind         string     `json:"kind"`
	State        string     `json:"state"`
	Executed     bool       `json:"executed"`
	Reasons      []string   `json:"reasons"`
	Reads        []string   `json:"reads"`
	ExecutionKey string     `json:"executionKey"`
	ChangeDigest string     `json:"changeDigest"`
	Changes      Changes    `json:"changes"`
	Resources    []Resource `json:"resources"`
	Findings     []Finding  `json:"findings"`
	Next         string     `json:"next"`
}

// Preview is one entry of nyl preview list.
type Preview struct {
	Name        string `json:"name"`
	Template    string `json:"template"`
	ID          string `json:"id"`
	PullRequest int    `json:"pullRequest"`
	Created     string `json:"created"`
	Expires     string `json:"expires"`
	Expired     bool   `json:"expired"`
	Commit      string `json:"commit"`
	Units       int    `json:"units"`
}

// Event is one entry of nyl history.
type Event struct {
	Commit  string `json:"commit"`
	Summary string `json:"summary"`
}

// Changes counts a plan's actions.
type Changes struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Move    int `json:"move"`
	Import  int `json:"import"`
	Forget  int `json:"forget"`
	Invoke  int `json:"invoke"`
	Outputs int `json:"outputs"`
}

// Resource is one action on one address.
type Resource struct {
	Address string `json:"address"`
	Action  string `json:"action"`
}

// Finding is one coded error or warning.
type Finding struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Hint     string `json:"hint"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// ParseReport decodes output that must be one Report and nothing else. That of several
// environments also gets their findings, and their units as ENV/UNIT.
func ParseReport(stdout string) (Report, error) {
	var report Report
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		return Report{}, fmt.Errorf("stdout is not one JSON document: %w", err)
	}
	if report.Kind != "Report" {
		return Report{}, fmt.Errorf("stdout has the kind %q, not Report", report.Kind)
	}
	for _, environment := range slices.Sorted(maps.Keys(report.Environments)) {
		part := report.Environments[environment]
		report.Findings = append(report.Findings, part.Findings...)
		for name, u := range part.Units {
			report.Units[environment+"/"+name] = u
		}
	}
	return report, nil
}

// Report decodes the output of a run with -o json, and checks that it gives the true exit status.
func (r Result) Report() Report {
	r.t.Helper()
	report, err := ParseReport(r.Stdout)
	if err != nil {
		r.t.Fatalf("%v: %s", err, r)
	}
	if report.ExitCode != r.Status {
		r.t.Fatalf("the report's exitCode is %d: %s", report.ExitCode, r)
	}
	report.Result = r
	return report
}

// CheckStates checks the named units, each given as UNIT=STATE. "UNIT=" says
// that the unit is not reported.
func (r Report) CheckStates(pairs ...string) error {
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		if got := name + "=" + r.Units[name].State; got != pair {
			return fmt.Errorf("got %s, want %s", got, pair)
		}
	}
	return nil
}

// CheckExecuted checks that exactly these units were executed.
func (r Report) CheckExecuted(names ...string) error {
	got := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Units)), func(name string) bool { return !r.Units[name].Executed })
	if want := slices.Sorted(slices.Values(names)); !slices.Equal(got, want) {
		return fmt.Errorf("executed %v, want %v", got, want)
	}
	return nil
}

// Find returns the first finding with this code, the report's own or a unit's,
// that has each of the texts in its message or its hint.
func (r Report) Find(code string, texts ...string) (Finding, error) {
	all := slices.Clone(r.Findings)
	for _, name := range slices.Sorted(maps.Keys(r.Units)) {
		all = append(all, r.Units[name].Findings...)
	}
	for _, f := range all {
		lacks := func(text string) bool { return !strings.Contains(f.Message, text) && !strings.Contains(f.Hint, text) }
		if f.Code == code && !slices.ContainsFunc(texts, lacks) {
			return f, nil
		}
	}
	return Finding{}, fmt.Errorf("no finding has the code %s and the texts %q", code, texts)
}

// WantStates ends the test unless CheckStates passes.
func (r Report) WantStates(pairs ...string) Report {
	r.Result.t.Helper()
	r.must(r.CheckStates(pairs...))
	return r
}

// WantExecuted ends the test unless CheckExecuted passes.
func (r Report) WantExecuted(names ...string) Report {
	r.Result.t.Helper()
	r.must(r.CheckExecuted(names...))
	return r
}

// WantFinding ends the test unless Find finds one.
func (r Report) WantFinding(code string, texts ...string) Finding {
	r.Result.t.Helper()
	found, err := r.Find(code, texts...)
	r.must(err)
	return found
}

func (r Report) must(err error) {
	r.Result.t.Helper()
	if err != nil {
		r.Result.t.Fatalf("%v: %s", err, r.Result)
	}
}

// Stopped returns, in order, the units that are not settled and have a next command.
func (r Report) Stopped() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Units)), func(name string) bool {
		return r.Units[name].Settled() || r.Units[name].Next == ""
	})
}
