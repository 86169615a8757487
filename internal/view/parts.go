package view

import (
	"fmt"
	"slices"
	"strings"

	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// merged returns a report of several environments as one, with its units named ENV/UNIT. Any other stays as it is.
func merged(r *report.Report) *report.Report {
	if !r.Divided() {
		return r
	}
	whole := *r
	whole.Findings, whole.Messages, whole.Units = r.AllFindings(), r.AllMessages(), map[unit.Name]*report.Unit{}
	for _, part := range r.Parts() {
		qualified := func(name unit.Name) unit.Name { return unit.ID{Environment: part.Environment, Unit: name}.Qualified() }
		for name, u := range part.Units {
			copied := *u
			copied.Needs = slices.Clone(u.Reads)
			for _, producer := range u.Needs {
				copied.Needs = append(copied.Needs, qualified(producer))
			}
			slices.Sort(copied.Needs)
			copied.Needs, whole.Units[qualified(name)] = slices.Compact(copied.Needs), &copied
		}
	}
	return &whole
}

// unitNames returns the names in a report that merged has returned. An environment's stand together, after those that it reads.
func unitNames(r *report.Report) []unit.Name {
	if !r.Divided() {
		return r.Names()
	}
	var names []unit.Name
	for _, part := range r.Parts() {
		for _, name := range part.Names() {
			names = append(names, unit.ID{Environment: part.Environment, Unit: name}.Qualified())
		}
	}
	return names
}

// stopped reports whether an error kept the command from all of an environment's units.
func stopped(part *report.Report) bool { return len(part.Units) == 0 && part.Findings.HasErrors() }

// partSummary says in a few words how an environment stands.
func partSummary(part *report.Report) cell {
	if stopped(part) {
		at := slices.IndexFunc(part.Findings, isError)
		return cell{"stopped by " + string(part.Findings[at].Code), red}
	}
	if len(part.Units) == 0 {
		return cell{"none", dim}
	}
	summary := cell{strings.Join(outcomeCounts(part), ", "), green}
	for _, u := range part.Units {
		if color := inkOf(u.State); color == red || color == yellow && summary.color != red {
			summary.color = color
		}
	}
	return summary
}

// place says where a report's units are, as in "environment staging" or "3 environments".
func place(r *report.Report) string {
	if r.Divided() {
		return words.Count(len(r.Environments), "environment")
	}
	return fmt.Sprint("environment ", r.Environment)
}
