package unit

import (
	"fmt"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/expression"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// In a resolved spec, an expression stands as {fromExpression: TEXT, values: {…}},
// with the environment's values that it reads. So a record can evaluate it alone.
const (
	expressionKey    = "fromExpression"
	expressionValues = "values"
)

var errResultSize = fmt.Errorf("its result is larger than the limit of %d bytes", driver.MaxOutputBytes)

const hintExpression = `write one HCL expression over unit.NAME.OUTPUT and values.NAME, such as '"https://${unit.dns.host}"'`

// placeOf returns where one of an expression's outputs is bound. No field stands there.
func placeOf(at digest.Pointer, output expression.Output) digest.Pointer {
	return at.Child("unit").Child(output.Unit).Child(output.Name)
}

// expressions gives a spec the expressions at these places, with a reference for each
// output that they read. One that reads no output gives way to its value. values is
// null where the environment need not have them.
func (r *report) expressions(s *Spec, written exact.Node, places []digest.Pointer, values exact.Node) {
	resolved := Bindings{}
	for _, at := range places {
		text := written.Nearest(at).Field(expressionKey)
		e, err := expression.Parse(text.Text)
		var read digest.Value
		if err == nil {
			read = r.valuesFor(e, values, text)
			err = e.Check(read)
		}
		if err == nil && len(e.Outputs) == 0 && !read.IsZero() {
			resolved[at], err = evaluate(e, nil, read)
		} else if err == nil {
			resolved[at] = digest.Object(map[string]digest.Value{expressionKey: digest.String(text.Text), expressionValues: read})
			s.Expressions = append(s.Expressions, at)
			for _, output := range e.Outputs {
				s.References = append(s.References, Reference{At: placeOf(at, output), Unit: Name(output.Unit), Output: output.Name})
			}
		}
		if err != nil {
			r.check(text, finding.Errorf(CodeExpression, "fromExpression is at fault: %v", err).WithHint(hintExpression))
		}
	}
	if len(resolved) > 0 {
		s.Fields = resolved.Fill(s.Fields)
	}
}

// valuesFor returns the values that an expression reads, so that no other one is recorded with it.
func (r *report) valuesFor(e *expression.Expression, values, text exact.Node) digest.Value {
	if !values.IsMap() {
		return digest.Value{}
	}
	if !slices.Contains(e.Values, "") {
		values = values.Without(slices.DeleteFunc(values.Names(), func(name string) bool { return slices.Contains(e.Values, name) })...)
	}
	var faults report
	faults.refuseStateDir(values)
	for _, fault := range faults.faults {
		r.add(fault.At(text.Position))
	}
	return values.Value()
}

func evaluate(e *expression.Expression, outputs map[expression.Output]digest.Value, values digest.Value) (digest.Value, error) {
	value, err := e.Evaluate(outputs, values)
	if err == nil && len(value.AppendJSON(nil)) > driver.MaxOutputBytes {
		return digest.Value{}, errResultSize
	}
	return value, err
}

// Evaluate returns the value of one of the spec's Expressions. It reports false if an output that it reads is not bound.
func (s Spec) Evaluate(at digest.Pointer, bound Bindings) (value digest.Value, ok bool, err error) {
	written, _ := s.Fields.At(at)
	e, err := expression.Parse(written.Field(expressionKey).Text())
	if err == nil {
		outputs := map[expression.Output]digest.Value{}
		for _, output := range e.Outputs {
			if outputs[output], ok = bound[placeOf(at, output)]; !ok {
				return value, false, nil
			}
		}
		value, err = evaluate(e, outputs, written.Field(expressionValues))
	}
	if err != nil {
		return value, false, finding.Errorf(CodeExpression, "fromExpression fails on the outputs that it reads: %v", err).
			WithHint("correct it; `nyl get outputs` shows them").InField(string(at))
	}
	return value, true, nil
}
