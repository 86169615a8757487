package approval

import (
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

// Reviewed is what a review file says of one unit's plan.
type Reviewed struct {
	Operation driver.Operation
	Key       digest.Key
	Parts     map[string]digest.Digest
	// Known is absent from a file that an older nyl wrote.
	Known map[string]KnownValues
}

// KnownValues stands for what a plan knew of one change. It holds no value.
type KnownValues struct {
	Digest digest.Digest `json:"digest"`
	// Unknown is the places that only the apply could fill.
	Unknown []digest.Pointer `json:"unknown,omitempty"`
}

// Known returns the known values of each change and each changing output.
func Known(plan driver.Plan) map[string]KnownValues {
	known := make(map[string]KnownValues, len(plan.Changes)+len(plan.OutputDetails))
	add := func(name string, detail driver.Detail) {
		unknown := unknownPlaces(detail.After, "")
		known[name] = KnownValues{Digest: digestOutside(detail, unknown), Unknown: unknown}
	}
	for _, change := range plan.Changes {
		add(changeName(change), change.Detail)
	}
	for name, detail := range plan.OutputDetails {
		add(outputPart(name), detail)
	}
	return known
}

func changeName(c driver.Change) string {
	words := []string{string(c.Action), c.Address}
	for _, more := range []string{c.From, c.Deposed, c.Trigger} {
		if more != "" {
			words = append(words, "("+more+")")
		}
	}
	return strings.Join(words, " ")
}

func unknownPlaces(value digest.Value, at digest.Pointer) (places []digest.Pointer) {
	if value.Equal(driver.Unknown) {
		return []digest.Pointer{at}
	}
	for i, item := range value.Items() {
		places = append(places, unknownPlaces(item, at.Child(strconv.Itoa(i)))...)
	}
	for name, field := range value.Fields() {
		places = append(places, unknownPlaces(field, at.Child(name))...)
	}
	return places
}

// digestOutside returns a digest of a change that ignores what stands in some places.
func digestOutside(detail driver.Detail, places []digest.Pointer) digest.Digest {
	blanks := make(map[digest.Pointer]digest.Value, len(places))
	for _, place := range places {
		blanks[place] = driver.Unknown
	}
	return digest.Of(digest.Array(digest.String(string(detail.Before)), detail.After.ReplaceAll(blanks)))
}

// isRemainder reports whether a plan is what a partial apply left of the
// reviewed one: it has the same key, and each of its changes was reviewed with
// the same action, and the same values wherever those were known.
func isRemainder(c Case) bool {
	reviewed := c.Grant.Reviewed
	if reviewed == nil || !c.Record.Superseded || c.Plan.Opaque || reviewed.Operation != c.Target.Operation {
		return false
	}
	if reviewed.Key == "" || reviewed.Key != c.Target.Key && reviewed.Key != c.EarlierKey {
		return false
	}
	parts := Parts(c.Plan)
	covered := func(part, name string, detail driver.Detail) bool {
		known, listed := reviewed.Known[name]
		detailed := listed && (detail.Before != "" || strings.HasPrefix(part, outputPart("")))
		return parts[part] == reviewed.Parts[part] || detailed && digestOutside(detail, known.Unknown) == known.Digest
	}
	for _, change := range c.Plan.Changes {
		if !covered(change.Address, changeName(change), change.Detail) {
			return false
		}
	}
	for name := range c.Plan.OutputChanges {
		if !covered(outputPart(name), outputPart(name), c.Plan.OutputDetails[name]) {
			return false
		}
	}
	return parts[variablesPart] == reviewed.Parts[variablesPart]
}
