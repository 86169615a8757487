package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// A part's name is its class, a colon, and what it is of.
const (
	partKind     = "kind:"
	partField    = "field:"
	partFile     = "file:"
	partUpstream = "upstream:"

	partDigits  = 12
	mostReasons = 50
)

// Parts returns a short digest of each of the key's parts. A receipt keeps them
// only to say why a unit is due: the key alone decides whether it is.
func (d *Desired) Parts(bound unit.Bindings) map[string]string {
	parts := map[string]string{partKind + string(d.Unit.Kind): fmt.Sprint(d.Info.Behaviour)}
	for name, field := range d.KeyFields.Merge(commonFields(d.Unit.Spec)).Fields() {
		if name != d.Info.ReferenceField {
			parts[partField+name] = short(field)
			continue
		}
		for variable, value := range field.Fields() {
			parts[partField+name+"."+variable] = short(value)
		}
	}
	for _, file := range slices.Concat(d.Matched, d.Listed) {
		parts[partFile+file.Path] = file.Mode + " " + file.Content[:min(len(file.Content), partDigits)]
	}
	for _, reference := range d.Unit.Spec.References {
		if value, ok := bound[reference.At]; ok {
			parts[partUpstream+reference.String()] = short(value)
		}
	}
	return parts
}

func short(v digest.Value) string { return digest.Of(v).Hex()[:partDigits] }

// ownChanges says what changed in a unit whose upstream values are not to be had.
func (d *Desired) ownChanges(r *receipt.Record) []string {
	if r.Receipt == nil {
		return []string{neverApplied}
	}
	return differences(r.Receipt.Parts, d.Parts(nil))
}

// explain says why two keys differ.
func explain(before, after map[string]string) []string {
	if reasons := differences(before, after); len(reasons) > 0 {
		return reasons
	}
	return []string{"its inputs changed"}
}

func differences(before, after map[string]string) []string {
	all := maps.Clone(after)
	maps.Copy(all, before)
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if reason := difference(name, before[name], after[name]); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) > mostReasons {
		reasons = append(reasons[:mostReasons], fmt.Sprintf("and %d more inputs changed", len(reasons)-mostReasons))
	}
	return reasons
}

func difference(name, before, after string) string {
	class, subject, _ := strings.Cut(name, ":")
	class += ":"
	switch {
	case before == after:
		return ""
	case class == partKind && after == "", class == partUpstream && (before == "" || after == ""):
		return "" // the new kind, or the field that holds the reference, says it
	case class == partKind && before == "":
		return "its kind changed to " + subject
	case class == partKind:
		return "this version of nyl runs the kind " + subject + " differently"
	case class == partUpstream:
		return "upstream value " + subject + " changed"
	case before == "":
		return subject + " was added"
	case after == "":
		return subject + " was removed"
	case class == partFile && sameContent(before, after):
		return subject + " changed its mode"
	default:
		return subject + " changed"
	}
}

func sameContent(before, after string) bool {
	_, contentBefore, _ := strings.Cut(before, " ")
	_, contentAfter, _ := strings.Cut(after, " ")
	return contentBefore == contentAfter
}
