package shape

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

type explainer struct {
	schema   *Schema
	document Document
}

// violation is one keyword of the schema that one value fails.
type violation struct {
	keyword string
	// rules is the schema object that holds the keyword.
	rules digest.Value
	node  exact.Node
	// name is the value's place as a user would write it, such as spec.files[0].
	name string
	open bool
}

func (e explainer) violation(failure *jsonschema.ValidationError) violation {
	_, fragment, _ := strings.Cut(failure.AbsoluteKeywordLocation, "#")
	parent, keyword := path.Split(fragment)
	b := violation{keyword: keyword, node: e.document.Root, name: e.document.Name}
	b.rules, _ = e.schema.source.At(pointer(strings.TrimSuffix(parent, "/")))
	for _, segment := range pointer(failure.InstanceLocation).Segments() {
		if b.node.IsList() {
			b.name += "[" + segment + "]"
		} else {
			b.name = join(b.name, segment)
		}
		if child, ok := b.node.Child(segment); ok {
			b.node = child
		}
		b.open = b.open || e.document.Open != nil && e.document.Open(b.node)
	}
	return b
}

// pointer undoes the URL escapes that the library adds to its locations.
func pointer(location string) digest.Pointer {
	if plain, err := url.PathUnescape(location); err == nil {
		location = plain
	}
	return digest.Pointer(location)
}

func join(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

func (e explainer) explain(failure *jsonschema.ValidationError) finding.List {
	b := e.violation(failure)
	switch {
	case b.open:
		return nil
	case len(failure.Causes) == 0:
		return e.describe(b, failure.Message)
	case b.keyword == "oneOf" || b.keyword == "anyOf":
		return e.explainChoice(b, failure)
	}
	var faults finding.List
	for _, cause := range failure.Causes {
		faults = append(faults, e.explain(cause)...)
	}
	return faults
}

// explainChoice speaks of the alternative that the value comes closest to.
func (e explainer) explainChoice(b violation, failure *jsonschema.ValidationError) finding.List {
	var types, missing []string
	var near []finding.List
	for _, alternative := range failure.Causes {
		leaf := alternative
		for len(leaf.Causes) == 1 {
			leaf = leaf.Causes[0]
		}
		only, here := e.violation(leaf), leaf.InstanceLocation == failure.InstanceLocation
		if here && only.keyword == "type" {
			types = append(types, texts(only.rules.Field("type"))...)
			continue
		}
		if here && only.keyword == "required" {
			missing = append(missing, strings.Join(only.missing(only.rules.Field("required")), " and "))
		}
		near = append(near, e.explain(alternative))
	}
	switch {
	case len(near) == 0:
		return finding.List{e.wrongType(b, types)}
	case len(near) > 1 && len(missing) == len(near) && !e.document.Partial:
		return finding.List{e.fault(b, "needs %s", either(missing))}
	}
	return slices.MinFunc(near, func(a, b finding.List) int { return cmp.Compare(len(a), len(b)) })
}
