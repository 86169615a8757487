package unit

import (
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// Selector picks units by their labels. The zero Selector picks all.
type Selector struct{ terms []term }

// term asks for a label, with any value unless hasValue is set.
type term struct {
	label, value      string
	hasValue, negated bool
}

var termSyntax = lazy.Regexp(`^(?:(!?)\s*([^\s=!]+)|([^\s=!]+)\s*(==?|!=)\s*([^=!]*))$`)

// ParseSelector reads terms such as a=b,c!=d,e,!f, all of which must hold.
func ParseSelector(text string) (Selector, error) {
	var selector Selector
	if text == "" {
		return selector, nil
	}
	for written := range strings.SplitSeq(text, ",") {
		parts := termSyntax().FindStringSubmatch(strings.TrimSpace(written))
		if parts == nil {
			return Selector{}, finding.Errorf(CodeSelector, "can't read %q in the selector %q", written, text).
				WithHint("write label=value, label!=value, label or !label, with commas between them")
		}
		selector.terms = append(selector.terms, term{
			label: parts[2] + parts[3], value: parts[5],
			hasValue: parts[4] != "", negated: parts[1] == "!" || parts[4] == "!=",
		})
	}
	return selector, nil
}

// Matches reports whether the labels meet every term.
func (s Selector) Matches(labels map[string]string) bool {
	for _, t := range s.terms {
		value, present := labels[t.label]
		if holds := present && (!t.hasValue || value == t.value); holds == t.negated {
			return false
		}
	}
	return true
}
