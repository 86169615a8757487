package lifecycle

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Code is what a renamed unit has in common with its old self.
type Code struct {
	Kind   driver.Kind
	Origin string
	// Files is the name and content of each input file, whatever its folder.
	Files []string
}

// CodeOf returns a unit's code, given the parts of its key.
func CodeOf(kind driver.Kind, origin string, parts map[string]string) Code {
	code := Code{Kind: kind, Origin: origin}
	for name, content := range parts {
		// Hidden files, such as lock files, are alike in units that have nothing in common.
		if file, ok := strings.CutPrefix(name, partFile); ok && !strings.HasPrefix(path.Base(file), ".") {
			code.Files = append(code.Files, path.Base(file)+" "+content)
		}
	}
	slices.Sort(code.Files)
	code.Files = slices.Compact(code.Files)
	return code
}

// WithEditsUndone returns the parts of a new unit's key, with each file that was
// moved there and edited given the content that it had in a leaving unit's receipt.
func WithEditsUndone(parts map[string]string, leaving *receipt.Record, movedTo map[string]string) map[string]string {
	undone := maps.Clone(parts)
	for from, to := range movedTo {
		if before := leaving.Receipt.Parts[partFile+from]; before != "" && parts[partFile+to] != "" {
			undone[partFile+to] = before
		}
	}
	return undone
}

// RecordedCode returns the code that a unit last ran with.
func RecordedCode(r *receipt.Record) Code {
	var parts map[string]string
	if r.Receipt != nil {
		parts = r.Receipt.Parts
	}
	return CodeOf(r.Kind, r.Sent.Traits.Origin, parts)
}

// Renames finds new units that may be leaving ones under another name. They have
// the same kind, and either the same origin, or the same files, or most of those
// files that no staying unit has too. It maps each such unit, new or leaving, to a counterpart.
func Renames(arriving, leaving map[unit.ID]Code, staying []Code) map[unit.ID]unit.ID {
	common := map[string]bool{}
	for _, code := range staying {
		for _, file := range code.Files {
			common[file] = true
		}
	}
	counterparts := map[unit.ID]unit.ID{}
	for _, side := range [][2]map[unit.ID]Code{{arriving, leaving}, {leaving, arriving}} {
		others := indexCode(side[1], common)
		for owner, code := range side[0] {
			if other, ok := others.find(code, common); ok {
				counterparts[owner] = other
			}
		}
	}
	// Both plans need a review, also if the likeness shows from one side alone.
	for _, owner := range sortedIDs(counterparts) {
		counterparts[counterparts[owner]] = cmp.Or(counterparts[counterparts[owner]], owner)
	}
	return counterparts
}

// trait is one thing by which code is known again.
type trait struct {
	kind                driver.Kind
	origin, all, single string
}

// codeIndex holds the first unit that has each trait. It stands for the others, so the work is linear.
type codeIndex map[trait]unit.ID

func indexCode(units map[unit.ID]Code, common map[string]bool) codeIndex {
	index := codeIndex{}
	for _, owner := range slices.Backward(sortedIDs(units)) {
		code := units[owner]
		for _, t := range slices.Concat(code.wholeTraits(), code.fileTraits(common)) {
			index[t] = owner
		}
	}
	return index
}

func (index codeIndex) find(code Code, common map[string]bool) (unit.ID, bool) {
	for _, t := range code.wholeTraits() {
		if owner, ok := index[t]; ok {
			return owner, true
		}
	}
	files, shared := code.fileTraits(common), map[unit.ID]int{}
	for _, t := range files {
		if owner, ok := index[t]; ok {
			if shared[owner]++; 2*shared[owner] > len(files) {
				return owner, true
			}
		}
	}
	return unit.ID{}, false
}

// wholeTraits is empty for a kind that owns no state.
func (c Code) wholeTraits() []trait {
	switch {
	case c.Origin == "":
		return nil
	case len(c.Files) == 0:
		return []trait{{kind: c.Kind, origin: c.Origin}}
	default:
		return []trait{{kind: c.Kind, origin: c.Origin}, {kind: c.Kind, all: strings.Join(c.Files, "\n")}}
	}
}

func (c Code) fileTraits(common map[string]bool) (traits []trait) {
	for _, file := range c.Files {
		if c.Origin != "" && !common[file] {
			traits = append(traits, trait{kind: c.Kind, single: file})
		}
	}
	return traits
}

func sortedIDs[V any](units map[unit.ID]V) []unit.ID {
	return slices.SortedFunc(maps.Keys(units), unit.ID.Compare)
}
