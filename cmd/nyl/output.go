package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nyl/internal/report"
	"nyl/internal/view"
)

// format is a value of --output.
type format string

const (
	formatText       format = "text"
	formatJSON       format = "json"
	formatMarkdown   format = "markdown"
	formatPrometheus format = "prometheus"
	formatMermaid    format = "mermaid"
	formatDot        format = "dot"
	formatDotenv     format = "dotenv"
)

// formatsKey is the annotation that lists a command's formats beside text and json.
const formatsKey = "formats"

func alsoIn(formats ...format) map[string]string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = string(f)
	}
	return map[string]string{formatsKey: strings.Join(names, " ")}
}

func formatsOf(cmd *cobra.Command) []string {
	return append([]string{string(formatText), string(formatJSON)}, strings.Fields(cmd.Annotations[formatsKey])...)
}

func checkFormat(cmd *cobra.Command, f format) error {
	if known := formatsOf(cmd); !slices.Contains(known, string(f)) {
		return usageError(fmt.Sprintf("%s has no output format %q", cmd.CommandPath(), f), "use one of: "+strings.Join(known, ", "))
	}
	return nil
}

func asksForJSON(args []string) bool {
	for i, arg := range args {
		switch arg {
		case "--":
			return false
		case "-ojson", "-o=json", "--output=json":
			return true
		case "-o", "--output":
			if i+1 < len(args) && args[i+1] == string(formatJSON) {
				return true
			}
		}
	}
	return false
}

// textView writes a report for people.
type textView func(io.Writer, *report.Report, view.Style) error

// show prints a report, and takes its exit status. Results go to standard
// output; findings do too when the format can hold them, else to standard error.
func (a *app) show(r *report.Report, text textView) {
	a.status, r = r.ExitCode, a.withFlagWarnings(r)
	out := a.streams.Out
	// Warnings come before the result, which they would bury; an error has the last word.
	if a.output != formatJSON && r.AllFindings().HasErrors() {
		defer a.showFindings(r)
	} else if a.output != formatJSON {
		a.showFindings(r)
	}
	a.failedToWrite(a.out.save(r, text))
	a.failedToWrite(writeReport(out, r, a.output, text, styleOf(out)))
}

func writeReport(out io.Writer, r *report.Report, f format, text textView, style view.Style) error {
	switch {
	case f == formatJSON:
		return view.JSON(out, r)
	case f == formatMarkdown:
		return view.Markdown(out, r)
	case f == formatText:
		return text(out, r, style)
	case r.Findings.HasErrors():
		return nil
	default:
		views := map[format]func(io.Writer, *report.Report) error{formatPrometheus: view.Prometheus, formatMermaid: view.Mermaid, formatDot: view.Dot}
		return views[f](out, r)
	}
}

func (a *app) showFindings(r *report.Report) {
	_ = view.Findings(a.streams.Err, r.AllFindings(), styleOf(a.streams.Err)) // there is nowhere left to say so
}

// showValue prints what write gives in place of the report, unless either failed.
func (a *app) showValue(r *report.Report, write func(io.Writer) error) {
	var value bytes.Buffer
	if r.ExitCode == report.ExitDone {
		r.Fail(write(&value))
	}
	if r.ExitCode != report.ExitDone {
		a.show(r, view.Text)
		return
	}
	a.showFindings(a.withFlagWarnings(r))
	_, err := value.WriteTo(a.streams.Out)
	a.failedToWrite(err)
}

// withFlagWarnings returns a copy of a report that also warns of the command's flags.
func (a *app) withFlagWarnings(r *report.Report) *report.Report {
	warned := *r
	warned.Findings = slices.Insert(r.Findings.Distinct(), 0, slices.Concat(a.environment.warnings(), a.debugLog.warnings())...)
	return &warned
}
