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
	return d.changesSince(r, nil)
}

// explain says why a unit's key is not its receipt's.
func (d *Desired) explain(r *receipt.Record, bound unit.Bindings) []string {
	if reasons := d.changesSince(r, bound); len(reasons) > 0 {
		return reasons
	}
	return []string{"its inputs changed"}
}

// changesSince compares a unit's parts with its receipt's. A variable that is
// only spelt another way than in the receipt has not changed.
func (d *Desired) changesSince(r *receipt.Record, bound unit.Bindings) []string {
	before, after := r.Receipt.Parts, d.Parts(bound)
	if field := d.Info.ReferenceField; !r.Superseded && r.Sent != nil {
		sent, declared := r.Sent.Spec.Fields, d.Unit.Spec.Fields
		was, is := r.Sent.Bound.Fill(sent).Field(field), bound.Fill(declared).Field(field)
		for name, written := range declared.Field(field).Fields() {
			part := partField + field + "." + name
			if before[part] != "" && (was.Field(name).Equal(is.Field(name)) || written.Equal(sent.Field(field).Field(name))) {
				after[part] = before[part]
			}
		}
	}
	moved := d.explainMove(r, before, after)
	return append(moved, differences(before, after)...)
}

// explainMove accounts for the fields that are written as before, and differ only
// because their paths start at a project folder that has moved. It settles their parts.
func (d *Desired) explainMove(r *receipt.Record, before, after map[string]string) (reasons []string) {
	if r.Superseded || r.Sent == nil || r.Sent.Source.Folder == d.Folder {
		return nil
	}
	for name, written := range d.Unit.Spec.Fields.Fields() {
		if part := partField + name; before[part] != after[part] && written.Equal(r.Sent.Spec.Fields.Field(name)) {
			after[part] = before[part]
			reasons = []string{fmt.Sprintf("the project's folder moved from %s to %s, and its paths with it", r.Sent.Source.Folder, d.Folder)}
		}
	}
	return reasons
}

// DeclarationKey stands for all that a unit's own manifest and files say, whatever its producers give it.
func (d *Desired) DeclarationKey() (digest.Digest, error) {
	governing, err := digest.Encode(d.Unit.Governing)
	return digest.Of(digest.Array(digest.String(string(d.Key(nil))), governing)), err
}

// Edited reports whether a unit's own manifest or files differ from its receipt's.
func (d *Desired) Edited(r *receipt.Record) bool { return r == nil || len(d.ownChanges(r)) > 0 }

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
