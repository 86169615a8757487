// Package expression evaluates the HCL expression of a fromExpression. Its result
// depends on the outputs and the values that it is given, and on nothing else.
package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
)

// MaxBytes bounds an expression's text.
const MaxBytes = 16 << 10

// The names with which an expression may start a lookup.
const (
	unitRoot   = "unit"
	valuesRoot = "values"
)

// Expression is one that has been parsed.
type Expression struct {
	// Outputs is those that it reads, each once.
	Outputs []Output
	// Values names the environment's values that it reads. It has "" if it may read any.
	Values []string

	syntax hclsyntax.Expression
}

// Output is one output of one unit.
type Output struct{ Unit, Name string }

// Parse reads an expression, and finds what it refers to.
func Parse(text string) (*Expression, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", MaxBytes)
	}
	// The line end lets a heredoc close.
	syntax, diagnostics := hclsyntax.ParseExpression([]byte(text+"\n"), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, firstError(diagnostics)
	}
	e := &Expression{syntax: syntax}
	for _, lookup := range syntax.Variables() {
		switch output := (Output{step(lookup, 1), step(lookup, 2)}); {
		case lookup.RootName() == valuesRoot:
			e.Values = append(e.Values, step(lookup, 1))
		case lookup.RootName() != unitRoot:
			return nil, fmt.Errorf("it knows nothing called %q, only unit.NAME.OUTPUT and values.NAME", lookup.RootName())
		case output.Unit == "" || output.Name == "":
			return nil, errors.New("it must spell out each unit and output, as in unit.network.id")
		case !slices.Contains(e.Outputs, output):
			e.Outputs = append(e.Outputs, output)
		}
	}
	return e, nil
}

// step returns the name at one step of a lookup, or "" if none is written there.
func step(lookup hcl.Traversal, index int) string {
	if index >= len(lookup) {
		return ""
	}
	switch s := lookup[index].(type) {
	case hcl.TraverseAttr:
		return s.Name
	case hcl.TraverseIndex:
		if s.Key.Type() == cty.String {
			return s.Key.AsString()
		}
	}
	return ""
}

// Check finds the faults that the expression has whatever the outputs are. Null
// values stand for ones that are not known.
func (e *Expression) Check(values digest.Value) error {
	_, err := e.evaluate(nil, values)
	return err
}

// Evaluate returns the expression's value. It needs each of its Outputs.
func (e *Expression) Evaluate(outputs map[Output]digest.Value, values digest.Value) (digest.Value, error) {
	result, err := e.evaluate(outputs, values)
	if err != nil {
		return digest.Value{}, err
	}
	value, ok := FromCty(result)
	if !ok {
		return value, errors.New("its result is no value that JSON can hold")
	}
	return value, nil
}

func (e *Expression) evaluate(outputs map[Output]digest.Value, values digest.Value) (cty.Value, error) {
	byUnit := map[string]map[string]cty.Value{}
	for _, output := range e.Outputs {
		if byUnit[output.Unit] == nil {
			byUnit[output.Unit] = map[string]cty.Value{}
		}
		byUnit[output.Unit][output.Name] = cty.DynamicVal
		if value, ok := outputs[output]; ok {
			byUnit[output.Unit][output.Name] = ToCty(value)
		}
	}
	units := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(byUnit)) {
		units[name] = cty.ObjectVal(byUnit[name])
	}
	variables := map[string]cty.Value{unitRoot: cty.ObjectVal(units), valuesRoot: cty.DynamicVal}
	if !values.IsZero() {
		variables[valuesRoot] = ToCty(values)
	}
	result, diagnostics := e.syntax.Value(&hcl.EvalContext{Variables: variables, Functions: functions()})
	if diagnostics.HasErrors() {
		return result, firstError(diagnostics)
	}
	return result, nil
}

func firstError(diagnostics hcl.Diagnostics) error {
	first := diagnostics[slices.IndexFunc(diagnostics, func(d *hcl.Diagnostic) bool { return d.Severity == hcl.DiagError })]
	// A function that panics has its stack in the further lines.
	detail, _, _ := strings.Cut(first.Detail, "\n")
	message := strings.ToLower(first.Summary) + ": " + strings.TrimSuffix(detail, ".")
	if at := first.Subject; at != nil {
		return fmt.Errorf("%s (line %d, column %d of the expression)", message, at.Start.Line, at.Start.Column)
	}
	return errors.New(message)
}
