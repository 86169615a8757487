package proposal

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"nyl/internal/lazy"
)

var (
	accents   = lazy.Regexp(`\p{Mn}`)
	notInName = lazy.Regexp(`[^a-z0-9_]+`)
)

// longestName leaves room for a number, and for a variant's name.
const longestName = 48

// Name makes a valid name for a document from any text.
func Name(text string) string {
	text = notInName().ReplaceAllString(accents().ReplaceAllString(norm.NFD.String(strings.ToLower(text)), ""), "-")
	return cmp.Or(strings.Trim(text[max(0, len(text)-longestName):], "-_"), "unit")
}

// UnitNames names the units that are made from some places, each of which is a
// Document.From. A unit gets the shortest end of its path that no other has,
// and one that was proposed before keeps its name.
func (r Repository) UnitNames(places []string) map[string]string {
	names, taken := map[string]string{}, map[string]bool{}
	for _, existing := range r.Existing {
		if isUnit(existing.Kind) {
			taken[existing.Name] = true
			if slices.Contains(places, existing.From) {
				names[existing.From] = existing.Name
			}
		}
	}
	places = slices.Compact(slices.Sorted(slices.Values(places)))
	claims := map[string]int{}
	for _, place := range places {
		for _, name := range r.candidateNames(place) {
			claims[name]++
		}
	}
	for _, place := range places {
		if names[place] != "" {
			continue
		}
		var base string
		for _, base = range r.candidateNames(place) {
			if claims[base] == 1 && !taken[base] {
				break
			}
		}
		name := base
		for n := 2; taken[name]; n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		names[place], taken[name] = name, true
	}
	return names
}

// candidateNames returns a name for each end of a path, the shortest first.
func (r Repository) candidateNames(place string) (names []string) {
	if rest, inProjectFolder := strings.CutPrefix(place, "."); inProjectFolder && (rest == "" || rest[0] == '#') {
		place = r.folderName() + rest
	}
	parts := strings.Split(place, "/")
	for i := range slices.Backward(parts) {
		names = append(names, Name(strings.Join(parts[i:], "-")))
	}
	return slices.Compact(names)
}
