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
	for _, file := range files {
		if o.DryRun {
			result.Sayf("would write %s:\n\n%s\n", d.repository.Files.Display(file.Path), file.Content)
		} else {
			result.Sayf("wrote %s", d.repository.Files.Display(file.Path))
		}
	}
	if units == 0 {
		result.Sayf("found no root module that lacks a unit")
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
	adopt, each := "adopt", ""
	if names := d.environmentNames(); len(names) > 1 {
		adopt, each = "adopt -e "+names[0], " for each environment"
	}
	switch {
	case !anyEnabled:
		return "fix the disabled units, and enable them", cmp.Or(d.Retry, "validate")
	case slices.ContainsFunc(findings, awaitsPin):
		return "pin the sources, run nyl update provider-locks --track, commit, and run nyl adopt" + each, "update source-locks"
	case slices.ContainsFunc(findings, awaitsUpdate):
		return "read the new units, write the lock files, commit, and run nyl adopt" + each, "update provider-locks --track"
	default:
		return "read the new units, commit them, and run nyl adopt" + each, adopt
	}
}

// environmentNames lists the declared environments, the new ones first.
func (d *draft) environmentNames() (names []string) {
	for _, document := range d.Documents {
		if document.Kind == KindEnvironment {
			names = append(names, document.Name)
		}
	}
	for _, existing := range d.repository.Existing {
		if existing.Kind == KindEnvironment {
			names = append(names, existing.Name)
		}
	}
	return names
}

// commandLine is ready to paste where the present command was typed.
func commandLine(dir, command string) string {
	if dir == "" {
		return "nyl " + command
	}
	return "nyl -C " + secret.ShellWords(dir) + " " + command
}
