package unit

import (
	"cmp"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// report gathers findings, each at the node that caused it.
type report struct{ faults finding.List }

func (r *report) add(faults ...finding.Finding) { r.faults = append(r.faults, faults...) }

// check adds the findings of err, if any, and reports whether there were none.
func (r *report) check(at exact.Node, err error) bool {
	for _, fault := range finding.From(err, CodeInvalid) {
		r.add(fault.At(at.Position))
	}
	return err == nil
}

func (r *report) invalid(at exact.Node, hint, format string, args ...any) {
	r.add(finding.Errorf(CodeInvalid, format, args...).WithHint("%s", hint).At(at.Position))
}

// consolidate returns findings in the order of their places, with a fault that
// several environments or variants share named once.
func consolidate(faults finding.List) finding.List {
	order := func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	}
	sorted := slices.SortedStableFunc(slices.Values(faults), order)
	return slices.CompactFunc(sorted, func(a, b finding.Finding) bool { return order(a, b) == 0 })
}

// Locate gives each finding that has no file the position of its Field, or else the unit's.
func (u *Unit) Locate(faults finding.List) finding.List {
	located := slices.Clone(faults)
	for i, fault := range located {
		if fault.File != "" {
			continue
		}
		located[i].Position = u.Position
		if at := u.written.Nearest(digest.Pointer(fault.Field)).Position; fault.Field != "" && at.File != "" {
			located[i].Position = at
		}
	}
	return located
}

func pointerTo(path []string) digest.Pointer {
	var p digest.Pointer
	for _, segment := range path {
		p = p.Child(segment)
	}
	return p
}
