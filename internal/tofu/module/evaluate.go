package module

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// functions holds those that the tools take from the same library unchanged.
// A call of any other gives an unknown value.
var functions = map[string]function.Function{
	"concat":     stdlib.ConcatFunc,
	"contains":   stdlib.ContainsFunc,
	"element":    stdlib.ElementFunc,
	"format":     stdlib.FormatFunc,
	"join":       stdlib.JoinFunc,
	"jsonencode": stdlib.JSONEncodeFunc,
	"keys":       stdlib.KeysFunc,
	"lookup":     stdlib.LookupFunc,
	"lower":      stdlib.LowerFunc,
	"merge":      stdlib.MergeFunc,
	"split":      stdlib.SplitFunc,
	"substr":     stdlib.SubstrFunc,
	"tostring":   stdlib.MakeToFunc(cty.String),
	"trimprefix": stdlib.TrimPrefixFunc,
	"trimspace":  stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc,
	"upper":      stdlib.UpperFunc,
}

// evaluator works out expressions in one instance of a module, as far as
// variables and locals carry.
type evaluator struct {
	// roots holds var, path and terraform.
	roots       map[string]cty.Value
	definitions hcl.Attributes
	locals      map[string]cty.Value
	functions   map[string]function.Function
	// bound holds the names that loops define, in one pass of them.
	bound map[string]cty.Value
}

// with returns the evaluator for one pass of a loop that defines these names.
func (e *evaluator) with(names []string, values []cty.Value) *evaluator {
	inner := e.outsideLoops()
	inner.bound = map[string]cty.Value{}
	maps.Copy(inner.bound, e.bound)
	for i, name := range names {
		inner.bound[name] = values[i]
	}
	return inner
}

func (e *evaluator) outsideLoops() *evaluator {
	outside := *e
	outside.bound = nil
	return &outside
}

// constants evaluates what refers to nothing. With no definitions it is never written to.
var constants = &evaluator{functions: functions}

func (e *evaluator) value(expr hcl.Expression) cty.Value {
	known := map[string]cty.Value{}
	locals := map[string]cty.Value{}
	for _, reference := range expr.Variables() {
		name := reference.RootName()
		if root, ok := e.roots[name]; ok {
			known[name] = root
		} else if name == "local" {
			locals[step(reference, 1)] = e.local(step(reference, 1))
		} else {
			known[name] = cty.DynamicVal
		}
	}
	known["local"] = cty.ObjectVal(locals)
	maps.Copy(known, e.bound)
	value, faults := expr.Value(&hcl.EvalContext{Variables: known, Functions: e.functions})
	if faults.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func (e *evaluator) local(name string) cty.Value {
	if value, ok := e.locals[name]; ok {
		return value
	}
	definition := e.definitions[name]
	if definition == nil {
		return cty.DynamicVal
	}
	e.locals[name] = cty.DynamicVal // ends a cycle
	e.locals[name] = e.outsideLoops().value(definition.Expr)
	return e.locals[name]
}

// argument evaluates an argument; one that is absent is null.
func (e *evaluator) argument(a *hcl.Attribute) cty.Value {
	if a == nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return e.value(a.Expr)
}

func (e *evaluator) text(a *hcl.Attribute) string { return textOf(e.argument(a)) }

func (e *evaluator) isTrue(a *hcl.Attribute) bool { return e.text(a) == "true" }

// textOf returns "" for a value that is unknown, null, or has no text.
func textOf(value cty.Value) string {
	text, err := convert.Convert(value, cty.String)
	if err != nil || !text.IsKnown() || text.IsNull() {
		return ""
	}
	return text.AsString()
}

// literal reads an argument whose JSON strings are not templates.
func literal(a *hcl.Attribute) cty.Value {
	if a != nil {
		if value, faults := a.Expr.Value(nil); !faults.HasErrors() {
			return value
		}
	}
	return cty.DynamicVal
}

// variableValue gives a variable its value, in its declared type. A sensitive
// one stays unknown, so that nothing made from it can reach a message or a file.
func variableValue(declaration hcl.Attributes, given cty.Value, isGiven bool) cty.Value {
	if !isGiven || given.IsNull() && constants.text(declaration["nullable"]) == "false" {
		given = literal(declaration["default"])
	}
	if constants.isTrue(declaration["sensitive"]) || constants.isTrue(declaration["ephemeral"]) {
		given = cty.DynamicVal
	}
	if declaration["type"] == nil {
		return given
	}
	want, defaults, faults := typeexpr.TypeConstraintWithDefaults(declaration["type"].Expr)
	if faults.HasErrors() {
		return given
	}
	if defaults != nil {
		given = defaults.Apply(given)
	}
	converted, err := convert.Convert(given, want)
	if err != nil {
		return cty.DynamicVal
	}
	return converted
}
