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
	"nyl/internal/unit/exact"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	source   digest.Value
	compiled *jsonschema.Schema
	code     finding.Code
}

// Compile prepares a schema whose faults carry the given code. One that names no
// draft in $schema is read as draft 7, which compiles in a third of the time of 2020-12.
func Compile(source digest.Value, code finding.Code) (*Schema, error) {
	const address = "nyl:///schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft7
	if err := compiler.AddResource(address, strings.NewReader(source.String())); err != nil {
		return nil, fmt.Errorf("reading a schema: %w", err)
	}
	compiled, err := compiler.Compile(address)
	if err != nil {
		return nil, fmt.Errorf("compiling a schema: %w", err)
	}
	return &Schema{source: source, compiled: compiled, code: code}, nil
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
	err := s.compiled.Validate(decoded(document.Root))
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
