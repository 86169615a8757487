package unit

import (
	"fmt"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/unit/exact"
)

// stateDirMark stands for the state folder until a spec is complete, which tells
// it from the same words written with an escape. No parsed text can hold it,
// since it is not UTF-8.
const stateDirMark = "\xff"

const hintEscape = `to keep the text as it is, write its braces as {{ "{{" }}`

var placeholderSyntax = lazy.Regexp(`\{\{\s*("\{\{"|(?:values|environment|unit|variant|project)\.[^{}]*?)\s*\}\}`)

// filler fills the placeholders of one unit, or of one environment's own spec.
// A name that is empty is not known there.
type filler struct {
	environment, unit, variant string
	// values is null while the values themselves are being filled.
	values exact.Node
	// added is the Size of what has been filled in so far.
	added int
}

// fill returns the tree with its placeholders filled. One that can't be leaves a
// Fault on its node, to be reported unless something is laid over it.
func (f *filler) fill(n exact.Node) exact.Node {
	filled, _ := f.fillChanged(n)
	return filled
}

func (f *filler) fillChanged(n exact.Node) (_ exact.Node, changed bool) {
	if n.Final {
		return n, false
	}
	if n.Type == digest.TypeString && strings.Contains(n.Text, "{{") {
		filled, fault := f.fillText(n.Text)
		if fault != nil {
			filled = exact.Node{Type: digest.TypeString, Text: n.Text, Fault: new(fault.At(n.Position))}
		}
		filled.Name, filled.Position, filled.Final = n.Name, n.Position, true
		return filled, true
	}
	for i, child := range n.Children {
		if filled, differs := f.fillChanged(child); differs {
			if !changed {
				n.Children, changed = slices.Clone(n.Children), true
			}
			n.Children[i] = filled
		}
	}
	return n, changed
}

func (f *filler) fillText(text string) (exact.Node, *finding.Finding) {
	var filled strings.Builder
	done := 0
	for _, match := range placeholderSyntax().FindAllStringSubmatchIndex(text, -1) {
		key := text[match[2]:match[3]]
		value, fault := f.lookup(key)
		if fault != nil {
			return value, fault
		}
		if f.added <= exact.MaxExpansion {
			f.added += value.Size()
		}
		switch {
		case f.added > exact.MaxExpansion:
			return value, new(finding.Errorf(exact.CodeLimit, "placeholders expand beyond the limit of %d values", exact.MaxExpansion).
				WithHint("move bulky data into a file of its own"))
		case match[1]-match[0] == len(text), value.Fault != nil:
			return substituted(value), value.Fault
		case !value.IsScalar():
			return value, new(finding.Errorf(CodePlaceholder, "{{ %s }} is of type %s, which can't stand inside text", key, value.Type).
				WithHint("let it fill the whole string, or name a string, number or boolean within it"))
		}
		filled.WriteString(text[done:match[0]])
		filled.WriteString(value.Text)
		done = match[1]
	}
	return exact.Node{Type: digest.TypeString, Text: filled.String() + text[done:]}, nil
}

func (f *filler) lookup(key string) (exact.Node, *finding.Finding) {
	path, isValue := strings.CutPrefix(key, "values.")
	if isValue && f.values.IsMap() {
		return f.value(key, path)
	}
	keys := []string{"environment.name", "unit.name", "variant.name", "project.stateDir", `"{{"`}
	texts := []string{f.environment, f.unit, f.variant, stateDirMark, "{{"}
	switch i := slices.Index(keys, key); {
	case i < 0 && !isValue:
		return exact.Node{}, unknownPlaceholder(key, finding.Suggest(key, keys[:4]))
	case i >= 0 && texts[i] != "":
		return exact.Node{Type: digest.TypeString, Text: texts[i]}, nil
	}
	return exact.Node{}, lacking(new(finding.Errorf(CodePlaceholder, "{{ %s }} has no value here", key).
		WithHint("use it in a unit's spec; %s", hintEscape)))
}

func (f *filler) value(key, path string) (exact.Node, *finding.Finding) {
	value := f.values
	for segment := range strings.SplitSeq(path, ".") {
		child, ok := value.Child(segment)
		if !ok && value.Fault == nil {
			return child, lacking(unknownPlaceholder(key,
				fmt.Sprintf("environment %q has no value %q there: %s", f.environment, segment, finding.Suggest(segment, value.Names()))))
		}
		if ok {
			value = child
		}
	}
	return value, nil
}

func unknownPlaceholder(key, hint string) *finding.Finding {
	return new(finding.Errorf(CodePlaceholder, "unknown placeholder {{ %s }}", key).WithHint("%s", hint))
}

// lacking marks the fault of a missing value.
func lacking(fault *finding.Finding) *finding.Finding { return new(fault.InField(lackingValue)) }

// substituted marks a whole tree as given by a placeholder.
func substituted(n exact.Node) exact.Node {
	n.Substituted, n.Children = true, slices.Clone(n.Children)
	for i, child := range n.Children {
		n.Children[i] = substituted(child)
	}
	return n
}

// final marks a whole tree as filled, so that no part of it is filled again.
func final(n exact.Node) exact.Node {
	n.Final, n.Children = true, slices.Clone(n.Children)
	for i, child := range n.Children {
		n.Children[i] = final(child)
	}
	return n
}

// unfilled reports the placeholders in a tree that could not be filled. With
// forgiving set, a missing value is no fault.
func (r *report) unfilled(tree exact.Node, forgiving bool) {
	tree.Walk(func(_ []string, n exact.Node) bool {
		if n.Fault != nil && (!forgiving || n.Fault.Field != lackingValue) {
			r.add(n.Fault.InField(""))
		}
		return true
	})
}

// lackingValue, as a Fault's Field, says that another environment may well have the value.
const lackingValue = "/values"

func isUnfilled(n exact.Node) bool { return n.Fault != nil }

// refuseStateDir reports the state folder in a tree where nothing would fill it in.
func (r *report) refuseStateDir(tree exact.Node) {
	tree.Walk(func(_ []string, n exact.Node) bool {
		if strings.Contains(n.Text, stateDirMark) {
			r.check(n, finding.Errorf(CodePlaceholder, "{{ project.stateDir }} has no value here").
				WithHint("use it in a kind's own fields, or in env.values"))
		}
		return true
	})
}
