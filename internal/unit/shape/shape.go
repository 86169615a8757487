// Package shape checks a tree against a JSON Schema, and says in plain words
// what is wrong, on the line where it was written.
package shape

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/unit/exact"
)

// Schema is a JSON Schema. It is safe for concurrent use.
//
// Most projects use few of a schema's fields, and compiling them all would be a
// tenth of a run with nothing to do. So each is compiled when a document first has it.
type Schema struct {
	source digest.Value
	code   finding.Code
	// outline is the schema less its fields.
	outline *jsonschema.Schema
	fields  parallel.Memo[string, *jsonschema.Schema]
}

// Compile prepares a schema whose faults carry the given code. One that names no
// draft in $schema is read as draft 7, which compiles in a third of the time of 2020-12.
func Compile(source digest.Value, code finding.Code) (s *Schema, err error) {
	s = &Schema{source: source, code: code}
	s.outline, err = s.compile(source.Without("properties", "$defs"))
	return s, err
}

// compile takes a part of the source, in which all stands where it does in the whole.
func (s *Schema) compile(part digest.Value) (*jsonschema.Schema, error) {
	const address = "nyl:///schema.json"
	text := part.String()
	if strings.Contains(text, `"$ref"`) {
		text = part.With("$defs", s.source.Field("$defs")).String()
	}
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft7
	if s.outline != nil {
		compiler.Draft = s.outline.Draft
	}
	if err := compiler.AddResource(address, strings.NewReader(text)); err != nil {
		return nil, fmt.Errorf("reading a schema: %w", err)
	}
	compiled, err := compiler.Compile(address)
	if err != nil {
		return nil, fmt.Errorf("compiling a schema: %w", err)
	}
	return compiled, nil
}

func (s *Schema) field(name string, rules digest.Value) (*jsonschema.Schema, error) {
	return s.fields.Get(name, func() (*jsonschema.Schema, error) {
		alone, err := s.compile(digest.Object(nil).With("properties", digest.Object(nil).With(name, rules)))
		if err != nil {
			return nil, err
		}
		return alone.Properties[name], nil
	})
}

// validate checks a tree against the outline, with those fields that the tree has.
func (s *Schema) validate(root exact.Node) (err error) {
	schema := *s.outline
	schema.Properties = map[string]*jsonschema.Schema{}
	for _, field := range root.Fields() {
		if rules, known := s.source.Field("properties").Lookup(field.Name); known {
			if schema.Properties[field.Name], err = s.field(field.Name, rules); err != nil {
				return err
			}
		}
	}
	return schema.Validate(decoded(root))
}

// Document is a tree to check.
type Document struct {
	Root exact.Node
	// Name is what messages call the root, such as "spec".
	Name string
	// Open, if set, picks the nodes whose values are not known yet. Anything goes there.
	Open func(exact.Node) bool
	// Partial says that more will be laid over the tree, so nothing counts as missing.
	Partial bool
}

// Check returns all that is wrong with the document.
func (s *Schema) Check(document Document) finding.List {
	err := s.validate(document.Root)
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return explainer{s, document}.explain(failure)
	}
	return finding.From(err, finding.Internal)
}

// decoded returns the tree in the form that the library takes.
func decoded(n exact.Node) any {
	switch n.Type {
	case digest.TypeString:
		return n.Text
	case digest.TypeBool:
		return n.IsTrue()
	case digest.TypeNumber:
		return json.Number(n.Value().Text())
	case digest.TypeArray:
		items := make([]any, len(n.Children))
		for i, item := range n.Children {
			items[i] = decoded(item)
		}
		return items
	case digest.TypeObject:
		fields := make(map[string]any, len(n.Children))
		for _, field := range n.Children {
			fields[field.Name] = decoded(field)
		}
		return fields
	default:
		return nil
	}
}
