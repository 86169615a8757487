package unit

import (
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

const referenceKey = "fromUnit"

// referenceForm returns fromUnit or fromExpression for a map that has that field, and otherwise "".
func referenceForm(n exact.Node) string {
	for _, key := range []string{referenceKey, expressionKey} {
		if _, ok := n.Lookup(key); ok {
			return key
		}
	}
	return ""
}

func isReference(n exact.Node) bool { return referenceForm(n) != "" }

// references returns a spec's well-formed references, and the places of its expressions.
// Both may stand inside the given field alone; with none given, nowhere.
func (r *report) references(spec exact.Node, field string) (found []Reference, expressions []digest.Pointer) {
	spec.Walk(func(path []string, n exact.Node) bool {
		switch form := referenceForm(n); {
		case form == "":
			r.misspeltReference(n)
			return true
		case field == "":
			r.check(n.Field(form), finding.Errorf(CodeReference, "%s can't stand in this document", form).
				WithHint("put it in the spec of the unit that needs the value"))
		case len(path) < 2 || path[0] != field:
			r.check(n.Field(form), finding.Errorf(CodeReference, "%s can't stand here", form).
				WithHint("a reference is a value inside spec.%s, at any depth", field))
		case form == expressionKey:
			if r.isWellFormedExpression(n) {
				expressions = append(expressions, pointerTo(path))
			}
		default:
			if reference, ok := r.reference(n); ok {
				reference.At = pointerTo(path)
				found = append(found, reference)
			}
		}
		return false
	})
	return found, expressions
}

func (r *report) isWellFormedExpression(n exact.Node) bool {
	text := n.Field(expressionKey)
	r.refuseStateDir(text)
	if len(n.Children) > 1 || !text.IsScalar() {
		return r.check(text, finding.Errorf(CodeExpression, "fromExpression takes one text, and no other field beside it").WithHint(hintExpression))
	}
	return !isUnfilled(text)
}

// misspeltReference keeps a map such as {fromunit: {unit: …}} from reaching a tool as data.
func (r *report) misspeltReference(n exact.Node) {
	fields := n.Fields()
	if len(fields) != 1 {
		return
	}
	meant, name := "", fields[0].Name
	if fields[0].Field("unit").Exists() && near(name, referenceKey, 2) {
		meant = referenceKey
	} else if strings.Contains(fields[0].Text, "unit.") && near(name, expressionKey, 2) {
		meant = expressionKey
	}
	if meant != "" {
		r.check(fields[0], finding.Errorf(CodeReference, "unknown field %q", name).WithHint("did you mean %q?", meant))
	}
}

func (r *report) reference(n exact.Node) (Reference, bool) {
	faults := referenceSchema().Check(shape.Document{Root: n, Name: n.Name, Open: isUnfilled})
	r.add(faults...)
	from := n.Field(referenceKey)
	if faults != nil || isUnfilled(from) || slices.ContainsFunc(from.Children, isUnfilled) {
		return Reference{}, false
	}
	r.refuseStateDir(from)
	pointer, err := digest.ParsePointer(from.Field("pointer").Text)
	if err != nil {
		r.check(from.Field("pointer"), finding.Errorf(CodeReference, "%v", err).WithHint("write a path such as /subnets/0/id"))
	}
	return Reference{
		Environment: EnvironmentName(from.Field("environment").Text), Unit: Name(from.Field("unit").Text),
		Output: from.Field("output").Text, Artifact: from.Field("artifact").Text, Pointer: pointer,
	}, err == nil
}
