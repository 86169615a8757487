package native

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/secret"
)

func (c change) detail(masker *secret.Masker) driver.Detail {
	start := digest.Array(digest.Strings(c.Actions), masker.MaskValue(digest.Array(c.before().hide(marked{}), c.Importing)))
	return driver.Detail{Before: digest.Of(start), After: masker.MaskValue(plannedValue(c.before(), c.after(), c.Unknown))}
}

// plannedValue returns after's value with a stand-in for each part that is
// unknown or sensitive. That of a sensitive part says only whether it changes.
func plannedValue(before, after marked, unknown digest.Value) digest.Value {
	switch {
	case unknown.IsTrue():
		return driver.Unknown
	case after.sensitive() || before.sensitive():
		return digest.Object(map[string]digest.Value{"(changes)": digest.Bool(!before.value.Equal(after.value))})
	case !isContainer(after.value) || before.marks.Len()+after.marks.Len()+unknown.Len() == 0:
		return after.value
	}
	part := func(step string) digest.Value {
		return plannedValue(before.child(step), after.child(step), childOf(unknown, step))
	}
	if after.value.Type() == digest.TypeArray {
		items := make([]digest.Value, 0, after.value.Len())
		for step := range steps(after.value) {
			items = append(items, part(step))
		}
		return digest.Array(items...)
	}
	// The tools leave an unknown attribute out of the value.
	fields := map[string]digest.Value{}
	for _, step := range slices.Concat(after.value.Names(), trueLeaves(unknown).Names()) {
		fields[step] = part(step)
	}
	return digest.Object(fields)
}
