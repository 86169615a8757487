package finding

import (
	"strings"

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
	const mostListed = 12
	if nearest := Nearest(unknown, known); nearest != "" {
		return `did you mean "` + string(nearest) + `"?`
	}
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
