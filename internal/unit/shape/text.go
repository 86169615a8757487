package shape

import (
	"errors"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"nyl/internal/digest"
	"nyl/internal/unit/exact"
)

// WithText returns the tree with text in place of each number or boolean that a
// placeholder gave where the schema refuses it and takes a string.
func (s *Schema) WithText(root exact.Node) exact.Node {
	found := false
	root.Walk(func(_ []string, n exact.Node) bool {
		found = found || mayBecomeText(n)
		return !found
	})
	if !found {
		return root
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.validate(root))
	if !failed {
		return root
	}
	places := map[digest.Pointer]bool{}
	explainer{s, Document{Root: root}}.findTextPlaces(failure, places)
	return withTextAt(root, "", places)
}

func mayBecomeText(n exact.Node) bool {
	return n.Substituted && (n.Type == digest.TypeNumber || n.Type == digest.TypeBool)
}

func (e explainer) findTextPlaces(failure *jsonschema.ValidationError, places map[digest.Pointer]bool) {
	if b := e.violation(failure); b.keyword == "type" && mayBecomeText(b.node) && slices.Contains(texts(b.rules.Field("type")), "string") {
		places[pointer(failure.InstanceLocation)] = true
	}
	for _, cause := range failure.Causes {
		e.findTextPlaces(cause, places)
	}
}

func withTextAt(n exact.Node, at digest.Pointer, places map[digest.Pointer]bool) exact.Node {
	if places[at] {
		n.Type = digest.TypeString
	}
	n.Children = slices.Clone(n.Children)
	for i, child := range n.Children {
		segment := child.Name
		if n.IsList() {
			segment = strconv.Itoa(i)
		}
		n.Children[i] = withTextAt(child, at.Child(segment), places)
	}
	return n
}
