package native

import (
	"iter"
	"slices"
	"strconv"

	"nyl/internal/digest"
)

// marked is a value with its marks: a tree of the same shape, in which true
// stands for a sensitive part.
type marked struct{ value, marks digest.Value }

func (m marked) sensitive() bool { return m.marks.IsTrue() }

// child returns a field or an element. What lies below a mark is marked too.
func (m marked) child(step string) marked {
	if m.sensitive() {
		return marked{childOf(m.value, step), m.marks}
	}
	return marked{childOf(m.value, step), childOf(m.marks, step)}
}

// childOf returns a field or an element, or null.
func childOf(value digest.Value, step string) digest.Value {
	if value.Type() != digest.TypeArray {
		return value.Field(step)
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < value.Len() {
		return value.Items()[i]
	}
	return digest.Value{}
}

// steps yields a value's keys or indexes.
func steps(value digest.Value) iter.Seq[string] {
	if value.Type() != digest.TypeArray {
		return slices.Values(value.Names())
	}
	return func(yield func(string) bool) {
		for i := 0; i < value.Len() && yield(strconv.Itoa(i)); i++ {
		}
	}
}

func isContainer(value digest.Value) bool {
	return value.Type() == digest.TypeObject || value.Type() == digest.TypeArray
}

// eachSecret visits m's sensitive parts, each with the part of other that
// stands in the same place.
func (m marked) eachSecret(other marked, visit func(secret digest.Value, counterpart marked)) {
	if m.value.IsZero() {
		return
	}
	if m.sensitive() {
		visit(m.value, other)
		return
	}
	for step := range steps(m.marks) {
		m.child(step).eachSecret(other.child(step), visit)
	}
}

// hide returns m's value with null for each part that either side marks.
func (m marked) hide(other marked) digest.Value {
	switch {
	case m.sensitive() || other.sensitive():
		return digest.Value{}
	case !isContainer(m.value) || m.marks.Len()+other.marks.Len() == 0:
		return m.value
	case m.value.Type() == digest.TypeArray:
		items := make([]digest.Value, 0, m.value.Len())
		for step := range steps(m.value) {
			items = append(items, m.child(step).hide(other.child(step)))
		}
		return digest.Array(items...)
	}
	fields := make(map[string]digest.Value, m.value.Len())
	for step := range steps(m.value) {
		fields[step] = m.child(step).hide(other.child(step))
	}
	return digest.Object(fields)
}

// differences returns a tree with true wherever the two values differ. It goes
// no deeper than a mark, so it tells that a secret changes and nothing of how.
func (m marked) differences(other marked) digest.Value {
	if m.value.Equal(other.value) {
		return digest.Value{}
	}
	if m.sensitive() || other.sensitive() || !isContainer(m.value) || m.value.Type() != other.value.Type() {
		return digest.Bool(true)
	}
	fields := map[string]digest.Value{}
	for _, step := range slices.AppendSeq(slices.Collect(steps(m.value)), steps(other.value)) {
		if _, seen := fields[step]; !seen {
			fields[step] = m.child(step).differences(other.child(step))
		}
	}
	return digest.Object(fields)
}

// trueLeaves returns a tree of flags less its false and empty branches, which
// the tools spell in several ways. It is null if no flag is set.
func trueLeaves(flags digest.Value) digest.Value {
	if flags.IsTrue() {
		return flags
	}
	fields := map[string]digest.Value{}
	for step := range steps(flags) {
		if kept := trueLeaves(childOf(flags, step)); !kept.IsZero() {
			fields[step] = kept
		}
	}
	if len(fields) == 0 {
		return digest.Value{}
	}
	return digest.Object(fields)
}
