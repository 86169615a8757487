package scaffold

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"nyl/internal/finding"
)

var (
	accents   = regexp.MustCompile(`\p{Mn}`)
	notInName = regexp.MustCompile(`[^a-z0-9_]+`)
)

// longestName leaves room for a number, and for a variant's name.
const longestName = 48

// nameOf makes a unit's name from the last parts of a folder's path.
func nameOf(dir string, parts int) string {
	all := strings.Split(dir, "/")
	text := strings.ToLower(strings.Join(all[max(0, len(all)-parts):], "-"))
	text = notInName.ReplaceAllString(accents.ReplaceAllString(norm.NFD.String(text), ""), "-")
	return cmp.Or(strings.Trim(text[max(0, len(text)-longestName):], "-_"), "unit")
}

// name gives each unit the shortest end of its path that no other has.
func name(all []*found, in Input) {
	taken := map[string]bool{}
	declared := map[string]string{}
	for _, existing := range in.Existing {
		taken[existing.Name], declared[existing.Dir] = true, existing.Name
	}
	place := func(f *found) string {
		if f.Dir == in.Files.Project {
			return path.Base(filepath.Join(in.Root, f.Dir))
		}
		return in.Files.Display(f.Dir)
	}
	claims := map[string]int{}
	for _, f := range all {
		for parts := range strings.Count(place(f), "/") + 1 {
			claims[nameOf(place(f), parts+1)]++
		}
	}
	for _, f := range all {
		if f.name, f.declared = declared[f.Dir]; f.declared {
			continue
		}
		var base string
		for parts := range strings.Count(place(f), "/") + 1 {
			if base = nameOf(place(f), parts+1); claims[base] == 1 && !taken[base] {
				break
			}
		}
		f.name = base
		for n := 2; taken[f.name]; n++ {
			f.name = base + "-" + strconv.Itoa(n)
		}
		taken[f.name] = true
	}
}

// link makes a unit track each other one whose state it reads.
func link(all []*found) {
	for _, f := range all {
		for _, read := range f.Reads {
			index := slices.IndexFunc(all, func(other *found) bool { return other.Scope == read.Scope })
			switch {
			case read.Scope.IsZero():
				f.Findings = append(f.Findings, finding.Warnf(CodeUndecided, "only a run can tell which state this reads").
					WithHint("if it is another unit's, add dependsOn: [{unit: NAME, track: true}] to unit %s", f.name).At(read.Position))
			case index < 0 || all[index] == f || slices.Contains(f.tracks, all[index]):
			case all[index].reaches(f, map[*found]bool{}):
				f.Findings = append(f.Findings, finding.Warnf(CodeUndecided, "units %s and %s read each other's states, so %[1]s does not depend on %[2]s", f.name, all[index].name).
					WithHint("break the cycle, or run %s with --refresh after %s has changed", f.name, all[index].name).At(read.Position))
			default:
				f.tracks = append(f.tracks, all[index])
			}
		}
	}
}

func (f *found) reaches(goal *found, seen map[*found]bool) bool {
	if f == goal || seen[f] {
		return f == goal
	}
	seen[f] = true
	return slices.ContainsFunc(f.tracks, func(next *found) bool { return next.reaches(goal, seen) })
}
