package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// mostQuietRows is how many untouched units a run's table lists before it only counts them.
const mostQuietRows = 25

// Text writes a run's result: what there is to say of each unit, then one table for the run.
func Text(w io.Writer, r *report.Report, s Style) error {
	var out strings.Builder
	var rows [][]cell
	r, untouched := merged(r), 0
	for _, u := range r.Units {
		if quiet(u) {
			untouched++
		}
	}
	for _, name := range unitNames(r) {
		u := r.Units[name]
		if !quiet(u) {
			s.unitDetails(&out, name, u, r.Next)
		} else if untouched > mostQuietRows {
			continue
		}
		rows = append(rows, []cell{{string(name), plain}, {string(u.Kind), plain}, {outcome(u), inkOf(u.State)}, {changesOf(u), plain}})
	}
	s.history(&out, r.History)
	if len(rows) > 0 {
		s.table(&out, []string{"UNIT", "KIND", "STATE", "CHANGES"}, rows)
		out.WriteString("\n")
	}
	if r.Divided() {
		s.environmentTable(&out, r)
	}
	s.closing(&out, r)
	_, err := io.WriteString(w, out.String())
	return err
}

// Status writes one table of all units, then why each that is not current is not, and what to type next.
func Status(w io.Writer, r *report.Report, s Style) error {
	var out strings.Builder
	if r = merged(r); r.Divided() {
		s.environmentTable(&out, r)
		s.stateGrids(&out, r.Parts())
	} else {
		s.unitTable(&out, r)
	}
	for _, name := range unitNames(r) {
		if u := r.Units[name]; !quiet(u) {
			s.unitDetails(&out, name, u, "")
		}
	}
	s.closing(&out, r)
	_, err := io.WriteString(w, out.String())
	return err
}

func (s Style) unitTable(out *strings.Builder, r *report.Report) {
	var rows [][]cell
	for _, name := range r.Names() {
		u := r.Units[name]
		var resources, size, success string
		if u.NativeState != nil {
			resources, size = fmt.Sprint(u.NativeState.Resources), byteSize(u.NativeState.Bytes)
		}
		if !u.LastSuccess.IsZero() {
			success = moment(u.LastSuccess)
		}
		rows = append(rows, []cell{
			{string(name), plain}, {string(u.Kind), plain}, {string(u.State), inkOf(u.State)}, {resources, plain}, {size, plain}, {success, plain},
		})
	}
	if len(rows) > 0 {
		s.table(out, []string{"UNIT", "KIND", "STATE", "RESOURCES", "STATE SIZE", "LAST SUCCESS"}, rows)
		out.WriteString("\n")
	}
}

// Findings writes the findings that are about a command as a whole.
func Findings(w io.Writer, findings finding.List, s Style) error {
	var out strings.Builder
	s.findings(&out, findings, "")
	_, err := io.WriteString(w, out.String())
	return err
}

func (s Style) closing(out *strings.Builder, r *report.Report) {
	for _, message := range slices.Concat(r.Messages, lagLine(r)) {
		fmt.Fprintln(out, indent(message, ""))
	}
	switch {
	case len(r.Units) > 0:
		fmt.Fprintln(out, total(r))
	case r.Divided() && len(r.Messages) == 0 && r.ExitCode == report.ExitDone:
		fmt.Fprintln(out, "these environments have no units")
	case !r.Divided() && len(r.Messages)+len(r.History) == 0 && r.ExitCode == report.ExitDone:
		fmt.Fprintf(out, "environment %s has no units; nyl init writes one for each root module\n", r.Environment)
	}
	if r.Next != "" {
		fmt.Fprintf(out, "next: %s\n", s.paint(cyan, oneLine(r.Next)))
	}
}

// unitDetails leaves out a next command that the run's own covers.
func (s Style) unitDetails(out *strings.Builder, name unit.Name, u *report.Unit, runNext string) {
	fmt.Fprintf(out, "%s: %s\n", s.paint(bold, string(name)), s.paint(inkOf(u.State), outcome(u)))
	s.about(out, u)
	past := ""
	if u.Executed && u.State == lifecycle.StateCurrent {
		past = "was due: "
	}
	for _, reason := range u.Reasons {
		if !repeatsFinding(reason, u.Findings) {
			fmt.Fprintf(out, "  %s%s\n", past, indent(reason, "    "))
		}
	}
	s.plan(out, u)
	for _, check := range u.Checks {
		if check.Passed && check.Output != "" { // one that objects is among the findings
			fmt.Fprintf(out, "  check %q reports: %s\n", oneLine(check.Name), indent(check.Output, "      "))
		}
	}
	s.findings(out, u.Findings, "  ")
	if u.Next != "" && (runNext == "" || u.Next != runNext && !strings.HasPrefix(u.Next, runNext)) {
		fmt.Fprintf(out, "  next: %s\n", s.paint(cyan, oneLine(u.Next)))
	}
	out.WriteString("\n")
}

// about tells whoever has to deal with a unit what it is for, and such notes as who owns it.
func (s Style) about(out *strings.Builder, u *report.Unit) {
	if u.Description != "" {
		fmt.Fprintf(out, "  %s\n", s.paint(dim, "about: "+oneLine(strings.TrimSpace(u.Description))))
	}
	for _, name := range slices.Sorted(maps.Keys(u.Annotations)) {
		fmt.Fprintf(out, "  %s\n", s.paint(dim, oneLine("about "+name+": "+u.Annotations[name])))
	}
}

func repeatsFinding(reason string, findings finding.List) bool {
	for _, f := range findings {
		if f.Message == reason {
			return true
		}
	}
	return false
}

func (s Style) plan(out *strings.Builder, u *report.Unit) {
	for _, resource := range u.Resources {
		color := plain
		if resource.Action == driver.ActionDelete || resource.Action == driver.ActionReplace {
			color = red
		}
		fmt.Fprintf(out, "    %s %s\n", s.paint(color, fmt.Sprintf("%-7s", resource.Action)), describeResource(resource))
	}
	if u.ChangeDigest != "" && !u.Executed {
		fmt.Fprintf(out, "  digest: %s\n", u.ChangeDigest)
	}
}

func describeResource(resource report.Resource) string {
	text := resource.Address
	if resource.From != "" {
		text += " (from " + resource.From + ")"
	}
	if resource.Deposed != "" {
		text += " (deposed object " + resource.Deposed + ")"
	}
	if resource.Trigger != "" {
		text += " (" + resource.Trigger + ")"
	}
	if !resource.Config.IsZero() {
		text += " with " + resource.Config.String()
	}
	return oneLine(text)
}

// findings gives neighbours with the same remedy one hint, after the last of them.
func (s Style) findings(out *strings.Builder, findings finding.List, margin string) {
	for i, f := range findings {
		color, place := red, ""
		if f.Severity == finding.SeverityWarning {
			color = yellow
		}
		if f.File != "" {
			place = oneLine(f.Position.String()) + ": "
		}
		fmt.Fprintf(out, "%s%s %s%s\n", margin, s.paint(color, fmt.Sprintf("%s %s:", f.Severity, oneLine(string(f.Code)))), place, indent(f.Message, margin+"    "))
		if shared := i+1 < len(findings) && findings[i+1].Code == f.Code && findings[i+1].Hint == f.Hint; f.Hint != "" && !shared {
			fmt.Fprintf(out, "%s  hint: %s\n", margin, indent(f.Hint, margin+"    "))
		}
	}
}

func (s Style) history(out *strings.Builder, entries []report.HistoryEntry) {
	for _, entry := range entries {
		fmt.Fprintf(out, "%s  %s  %s\n", s.paint(dim, moment(entry.At)), s.paint(bold, oneLine(entry.Summary)), s.paint(dim, "by "+oneLine(entry.By)))
		if entry.Details != "" {
			fmt.Fprintf(out, "    %s\n", indent(entry.Details, "    "))
		}
	}
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

func byteSize(n int) string {
	switch {
	case n < 1<<10:
		return fmt.Sprintf("%d B", n)
	case n < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	default:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	}
}
