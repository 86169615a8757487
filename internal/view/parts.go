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
	texts, color := outcomeCounts(part), green
	for _, u := range part.Units {
		if own := inkOf(u.State); own == red || own == yellow && color != red {
			color = own
		}
	}
	if at := slices.IndexFunc(part.Findings, isError); at >= 0 {
		texts, color = append(texts, "stopped by "+string(part.Findings[at].Code)), red
	}
	if len(texts) == 0 {
		return cell{"none", dim}
	}
	return cell{strings.Join(texts, ", "), color}
}

// total is the last line of a report's text.
func total(r *report.Report) string {
	if !r.Divided() {
		return fmt.Sprintf("%s in environment %s", tally(r), r.Environment)
	}
	return fmt.Sprintf("%s in %s: %s", words.Count(len(r.Units), "unit"), words.Count(len(r.Environments), "environment"), strings.Join(outcomeCounts(r), ", "))
}
