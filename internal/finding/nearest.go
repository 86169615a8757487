package finding

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"
)

// Nearest returns the known name that an unknown one was most likely meant to
// be, or "" when none is close. Ties go to the name that sorts first.
func Nearest[S ~string](unknown S, known []S) S {
	var best S
	bestDistance := max(2, len(unknown)/3) + 1
	for _, name := range known {
		distance := levenshtein.Distance(strings.ToLower(string(unknown)), strings.ToLower(string(name)), nil)
		if distance < bestDistance || distance == bestDistance && best != "" && name < best {
			best, bestDistance = name, distance
		}
	}
	return best
}

// Suggest returns a hint for an unknown name: the nearest known one, or else a
// list of them.
func Suggest[S ~string](unknown S, known []S) string {
	return suggestAmong(unknown, known, known)
}

// SuggestCautiously is Suggest for names of which the wrong one does harm, such as environments'.
// It takes no other number for a slip of the hand, and in a short name only one letter, or two that are swapped.
func SuggestCautiously[S ~string](unknown S, known []S) string {
	digits := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	}
	letters := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	typed := strings.ToLower(string(unknown))
	return suggestAmong(unknown, slices.DeleteFunc(slices.Clone(known), func(name S) bool {
		near := levenshtein.Distance(typed, string(name), nil) <= max(1, len(typed)/4) || slices.Equal(letters(typed), letters(string(name)))
		return !near || !slices.Equal(digits(typed), digits(string(name)))
	}), known)
}

func suggestAmong[S ~string](unknown S, likely, known []S) string {
	if nearest := Nearest(unknown, likely); nearest != "" {
		return `did you mean "` + string(nearest) + `"?`
	}
	return OneOf(known)
}

// OneOf returns a hint that lists the known names.
func OneOf[S ~string](known []S) string {
	const mostListed = 12
	if len(known) == 0 {
		return "none is declared"
	}
	names := make([]string, 0, mostListed+1)
	for _, name := range known[:min(len(known), mostListed)] {
		names = append(names, string(name))
	}
	if len(known) > mostListed {
		names = append(names, "…")
	}
	return "use one of: " + strings.Join(names, ", ")
}
