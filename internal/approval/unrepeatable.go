package approval

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

const mostPlacesListed = 5

// Unrepeatable compares two plans that were made from the same inputs, one
// after the other. It says where they differ, or nothing if they are alike.
func Unrepeatable(first, second driver.Plan) string {
	before, after := Parts(first), Parts(second)
	valuesBefore, valuesAfter := plannedValues(first), plannedValues(second)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var places []string
	for _, part := range slices.Sorted(maps.Keys(all)) {
		if before[part] == after[part] {
			continue
		}
		attributes := differingAttributes(valuesBefore[part], valuesAfter[part], part)
		if len(attributes) == 0 {
			attributes = []string{part}
		}
		places = append(places, attributes...)
	}
	if more := len(places) - mostPlacesListed; more > 0 {
		places = append(places[:mostPlacesListed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(places, ", ")
}

// plannedValues returns the values that a plan would leave, by the names of its parts.
func plannedValues(plan driver.Plan) map[string]digest.Value {
	values := map[string]digest.Value{}
	for _, change := range plan.Changes {
		if change.Deposed == "" {
			values[change.Address] = change.Detail.After
		}
	}
	for name, detail := range plan.OutputDetails {
		values[outputPart(name)] = detail.After
	}
	return values
}

func differingAttributes(a, b digest.Value, path string) (paths []string) {
	switch {
	case a.Equal(b):
		return nil
	case a.Type() != b.Type() || a.Len() != b.Len() || a.Len() == 0:
		return []string{path}
	}
	for i, item := range a.Items() {
		paths = append(paths, differingAttributes(item, b.Items()[i], path+"["+strconv.Itoa(i)+"]")...)
	}
	for name, field := range a.Fields() {
		paths = append(paths, differingAttributes(field, b.Field(name), path+"."+name)...)
	}
	return paths
}
