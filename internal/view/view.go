// Package view shows what nyl does: results as text, JSON, Markdown, graphs and
// metrics, and a run's transcript, live view and prompts. Whatever a name, a
// value or a message holds, it stays text in every one of them.
package view

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/words"
)

// JSON writes a report as one document.
func JSON(w io.Writer, r *report.Report) error { return writeJSON(w, r) }

func writeJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// quiet reports whether there is nothing to say of a unit but that it is current.
func quiet(u *report.Unit) bool {
	return u.State == lifecycle.StateCurrent && (u.Adoption == lifecycle.Adopted || !u.Executed && u.Changes == nil) && len(u.Findings)+len(u.Reasons) == 0
}

// The outcomes of a unit that a command gave a new receipt.
const (
	applied   = "applied"
	unchanged = "unchanged"
)

var adoptionWords = map[lifecycle.Adoption]string{
	lifecycle.Adopted: "adopted", lifecycle.AdoptionNoState: "has no state", lifecycle.AdoptionWouldChange: "would change",
	lifecycle.AdoptionFailed: "failed", lifecycle.AdoptionWaiting: "waiting",
}

// outcome words a unit's state, and what this command did to bring it there.
func outcome(u *report.Unit) string {
	switch {
	case u.Adoption != "":
		return adoptionWords[u.Adoption]
	case !u.Executed || u.State != lifecycle.StateCurrent:
		return string(u.State)
	case u.Inert:
		return unchanged
	default:
		return applied
	}
}

// changesOf words a unit's plan; it is empty if there was none.
func changesOf(u *report.Unit) string {
	switch {
	case u.Changes == nil:
		return ""
	case u.Resources != nil:
		return u.Changes.String()
	case u.Operation == driver.OperationDestroy:
		return "teardown"
	case u.ChangeDigest == "":
		return "no changes"
	default:
		return "run"
	}
}

// tally counts a report's units by outcome, as in "3 units: 1 applied, 2 current".
func tally(r *report.Report) string {
	return words.Count(len(r.Units), "unit") + ": " + strings.Join(outcomeCounts(r), ", ")
}

func outcomeCounts(r *report.Report) (parts []string) {
	counts := map[string]int{}
	for _, u := range r.Units {
		counts[outcome(u)]++
	}
	add := func(word string) {
		if counts[word] > 0 {
			said := word
			if rest, isVerb := strings.CutPrefix(word, "has "); isVerb && counts[word] > 1 {
				said = "have " + rest
			}
			parts = append(parts, fmt.Sprintf("%d %s", counts[word], said))
			delete(counts, word)
		}
	}
	if r.Command == "adopt" {
		for _, adoption := range lifecycle.Adoptions() {
			add(adoptionWords[adoption])
		}
	}
	add(applied)
	add(unchanged)
	for _, state := range lifecycle.States() {
		add(string(state))
	}
	return parts
}

func isError(f finding.Finding) bool { return f.Severity == finding.SeverityError }
