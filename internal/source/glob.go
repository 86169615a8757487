package source

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/finding"
)

// maxAlternatives keeps a row of braces from multiplying without end.
const maxAlternatives = 4096

// parseGlob returns a glob's alternatives, each split at its slashes. With the
// braces gone, each can be matched one folder at a time.
func parseGlob(glob string) ([][]string, error) {
	if !doublestar.ValidatePattern(glob) {
		return nil, finding.Errorf(CodeGlob, "the glob %q is malformed", glob).
			WithHint(`close each [ and {, or put a \ before it to mean the character itself`)
	}
	var parsed [][]string
	for pending := []string{glob}; len(pending) > 0; pending = pending[1:] {
		if len(parsed)+len(pending) > maxAlternatives {
			return nil, finding.Errorf(CodeGlob, "the glob %q has more than %d alternatives", glob, maxAlternatives).
				WithHint("use * in place of some braces")
		}
		if alternatives := expandBraces(pending[0]); alternatives != nil {
			pending = append(pending, alternatives...)
			continue
		}
		parts := strings.Split(path.Clean(pending[0]), "/")
		parsed = append(parsed, slices.DeleteFunc(parts, func(part string) bool { return part == "." || part == "" }))
	}
	return parsed, nil
}

// expandBraces expands the first pair of braces, or returns nil if there is none.
func expandBraces(glob string) []string {
	var cuts []int
	depth, inClass := 0, false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			alternatives := make([]string, len(cuts)-1)
			for n := range alternatives {
				alternatives[n] = glob[:cuts[0]] + glob[cuts[n]+1:cuts[n+1]] + glob[i+1:]
			}
			return alternatives
		}
	}
	return nil
}

// literal returns the one name that a part of a glob matches, unless it has a wildcard.
func literal(part string) (string, bool) {
	var name strings.Builder
	for i := 0; i < len(part); i++ {
		switch c := part[i]; {
		case c == '*' || c == '?' || c == '[':
			return "", false
		case c == '\\' && i+1 < len(part):
			i++
		}
		name.WriteByte(part[i])
	}
	return name.String(), true
}
