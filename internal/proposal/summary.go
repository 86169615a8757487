package proposal

import (
	"cmp"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/report"
	"nyl/internal/secret"
	"nyl/internal/words"
)

// describe says what was found and written, and what to do next.
func (d *draft) describe(result *report.Report, files []File, o Options) {
	all := slices.Clone(d.Findings)
	var units, disabled int
	for _, document := range d.Documents {
		all = append(all, d.findingsOf(document)...)
		if !isUnit(document.Kind) {
			continue
		}
		state := ""
		if units++; document.disabled() {
			disabled, state = disabled+1, ", disabled"
		}
		result.Sayf("found %s: unit %s, of kind %s%s", document.From, document.Name, document.Kind, state)
	}
	// Findings with one fix go together: fifty modules tend to have the same three.
	result.Warn(slices.SortedStableFunc(slices.Values(all), func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Hint, b.Hint))
	})...)
	for _, revised := range d.repository.revisions {
		verb := "took"
		if o.DryRun {
			verb = "would take"
		}
		result.Sayf("%s what waited for this run out of %s", verb, d.repository.Files.Display(revised.path))
	}
	for _, file := range files {
		if o.DryRun {
			result.Sayf("would write %s:\n\n%s\n", d.repository.Files.Display(file.Path), file.Content)
		} else {
			result.Sayf("wrote %s", d.repository.Files.Display(file.Path))
		}
	}
	if units == 0 {
		result.Sayf("found no root module that lacks a unit")
		if len(d.repository.Owners) > 0 && !o.DryRun {
			result.Next = commandLine(o.Dir, d.adoptCommand())
		}
		return
	}
	result.Sayf("%s: %d enabled, %d disabled", words.Count(units, "new unit"), units-disabled, disabled)
	if disabled > 0 {
		result.Sayf("a comment above each disabled unit gives the reason and the fix")
	}
	if !o.DryRun {
		advice, next := d.nextStep(all, units > disabled)
		result.Sayf("%s", advice)
		result.Next = commandLine(o.Dir, next)
	}
}

// findingsOf returns a document's findings as a report has them.
func (d *draft) findingsOf(document *Document) finding.List {
	findings := slices.Concat(document.Findings, d.validated[document])
	if document.disabled() {
		findings = slices.DeleteFunc(findings, awaitsUpdate) // nyl update passes over the unit
	}
	for i, f := range findings {
		findings[i].File = cmp.Or(f.File, document.origin())
		if f.Severity == finding.SeverityError && document.disabled() {
			findings[i].Hint = cmp.Or(f.Hint, "correct that") + ", and remove enabled: false from unit " + document.Name
		}
	}
	return findings
}

func (d *draft) nextStep(findings finding.List, anyEnabled bool) (advice, command string) {
	then := "commit all that is new, and only then run nyl " + d.adoptCommand()
	switch {
	case !anyEnabled && d.Retry != "":
		return "the next command finds out more, and replaces the units that wait for it", d.Retry
	case !anyEnabled:
		return "fix the disabled units, and enable them", "validate"
	case slices.ContainsFunc(findings, awaitsPin):
		return "pin the sources, run nyl update provider-locks --track, " + then, "update source-locks"
	case slices.ContainsFunc(findings, awaitsUpdate):
		return "read the new units, write the lock files, " + then, "update provider-locks --track"
	default:
		return "read the new units, " + then, d.adoptCommand()
	}
}

func (d *draft) adoptCommand() string {
	environments := 0
	for _, document := range d.Documents {
		if document.Kind == KindEnvironment {
			environments++
		}
	}
	for _, existing := range d.repository.Existing {
		if existing.Kind == KindEnvironment {
			environments++
		}
	}
	if environments > 1 {
		return "adopt --all-environments"
	}
	return "adopt"
}

// commandLine is ready to paste where the present command was typed.
func commandLine(dir, command string) string {
	if dir == "" {
		return "nyl " + command
	}
	return "nyl -C " + secret.ShellWords(dir) + " " + command
}
