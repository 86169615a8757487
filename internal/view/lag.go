package view

import (
	"fmt"
	"strings"

	"nyl/internal/report"
	"nyl/internal/words"
)

// lagCell says how far an environment is behind the one that it is promoted from. It is empty for one without promotion.
func lagCell(lag *report.Lag) cell {
	if lag == nil {
		return cell{}
	}
	c := cell{fmt.Sprintf("not behind %s", lag.From), green}
	if lag.Behind > 0 {
		c = cell{fmt.Sprintf("%s behind %s since %s", words.Count(lag.Behind, "commit"), lag.From, moment(lag.Since)), yellow}
	}
	switch {
	case lag.Proven != "":
		c.text += fmt.Sprintf("; %.12s is proven", lag.Proven)
	case !lag.NextProof.IsZero():
		c.text += "; soaking until " + moment(lag.NextProof)
	}
	if lag.Hotfix {
		c = cell{fmt.Sprintf("on hotfix %.12s; %s", lag.Commit, c.text), yellow}
	}
	return c
}

// lagLine is lagCell for the report of one environment.
func lagLine(r *report.Report) []string {
	if r.Lag == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s is %s", r.Environment, lagCell(r.Lag).text)}
}

// lagMetrics writes the gauges of the environments that have promotion, if there are any.
func lagMetrics(out *strings.Builder, r *report.Report) {
	for _, g := range []struct {
		name, help string
		value      func(*report.Lag) (int64, bool)
	}{
		{"nyl_environment_commits_behind", "The commits that have passed in the environment that it is promoted from, since the one that it runs.",
			func(lag *report.Lag) (int64, bool) { return int64(lag.Behind), true }},
		{"nyl_environment_behind_since_timestamp_seconds", "When the first of those commits passed.",
			func(lag *report.Lag) (int64, bool) { return lag.Since.Unix(), lag.Behind > 0 }},
		{"nyl_environment_hotfix", "Whether it runs a commit that skipped promotion.",
			func(lag *report.Lag) (int64, bool) { return oneIf(lag.Hotfix), true }},
	} {
		heading := fmt.Sprintf("# HELP %s %s\n# TYPE %s gauge\n", g.name, g.help, g.name)
		for _, part := range r.Parts() {
			if part.Lag == nil {
				continue
			}
			if value, ok := g.value(part.Lag); ok {
				fmt.Fprintf(out, "%s%s{project=%q,environment=%q,from=%q} %d\n", heading, g.name, r.Project, part.Environment, part.Lag.From, value)
				heading = ""
			}
		}
	}
}
