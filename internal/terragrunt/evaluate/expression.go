package evaluate

import (
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func literal(v cty.Value) hclsyntax.Expression { return &hclsyntax.LiteralValueExpr{Val: v} }

// operand is value, with each environment variable fixed at what it is now.
func (s scope) operand(expr hcl.Expression) cty.Value { return s.file.unit.Freeze(s.value(expr)) }

func (s scope) value(expr hcl.Expression) cty.Value {
	s.file.unit.spend(1, s.at(expr))
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return e.Val
	case *hclsyntax.ParenthesesExpr:
		return s.value(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.value(e.Wrapped)
	case *hclsyntax.AnonSymbolExpr:
		return s.items[e]
	case *hclsyntax.ScopeTraversalExpr:
		root, rest := s.lookup(e)
		return s.traverse(e, root, rest)
	case *hclsyntax.RelativeTraversalExpr:
		return s.traverse(e, s.value(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return s.index(e, s.value(e.Collection), s.operand(e.Key))
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return cty.StringVal(name)
		}
		return s.operand(e.Wrapped)
	case *hclsyntax.TupleConsExpr:
		items := make([]cty.Value, len(e.Exprs))
		for i, item := range e.Exprs {
			items[i] = s.value(item)
		}
		return cty.TupleVal(items)
	case *hclsyntax.ObjectConsExpr:
		return s.object(e)
	case *hclsyntax.TemplateExpr:
		parts := make([]cty.Value, len(e.Parts))
		for i, part := range e.Parts {
			parts[i] = s.operand(part)
		}
		return s.join(e, parts)
	case *hclsyntax.TemplateJoinExpr:
		parts := s.operand(e.Tuple)
		if w := s.writer(e); SymbolOf(parts) != nil {
			return w.result(`join("", ` + w.value(parts) + ")")
		}
		return s.join(e, parts.AsValueSlice())
	case *hclsyntax.ConditionalExpr:
		return s.conditional(e)
	case *hclsyntax.BinaryOpExpr:
		return s.binary(e)
	case *hclsyntax.UnaryOpExpr:
		operand := s.operand(e.Val)
		if w := s.writer(e); HoldsSymbol(operand) {
			return w.result("(" + operators()[e.Op] + w.value(operand) + ")")
		}
		return s.native(&hclsyntax.UnaryOpExpr{Op: e.Op, Val: literal(operand), SrcRange: e.SrcRange})
	case *hclsyntax.ForExpr:
		return s.loop(e)
	case *hclsyntax.SplatExpr:
		return s.splat(e)
	case *hclsyntax.FunctionCallExpr:
		result := s.call(e)
		s.file.unit.weigh(result, s.at(e))
		return result
	}
	return s.unknown(expr, "nyl does not know this kind of expression")
}

var operators = sync.OnceValue(func() map[*hclsyntax.Operation]string {
	return map[*hclsyntax.Operation]string{
		hclsyntax.OpLogicalOr: "||", hclsyntax.OpLogicalAnd: "&&", hclsyntax.OpLogicalNot: "!",
		hclsyntax.OpEqual: "==", hclsyntax.OpNotEqual: "!=",
		hclsyntax.OpGreaterThan: ">", hclsyntax.OpGreaterThanOrEqual: ">=", hclsyntax.OpLessThan: "<", hclsyntax.OpLessThanOrEqual: "<=",
		hclsyntax.OpAdd: "+", hclsyntax.OpSubtract: "-", hclsyntax.OpMultiply: "*", hclsyntax.OpDivide: "/", hclsyntax.OpModulo: "%",
		hclsyntax.OpNegate: "-",
	}
})

func (s scope) binary(e *hclsyntax.BinaryOpExpr) cty.Value {
	left := s.operand(e.LHS)
	if e.Op == hclsyntax.OpLogicalAnd && left.RawEquals(cty.False) || e.Op == hclsyntax.OpLogicalOr && left.RawEquals(cty.True) {
		return left
	}
	right := s.operand(e.RHS)
	if w := s.writer(e); HoldsSymbol(left) || HoldsSymbol(right) {
		return w.result("(" + w.value(left) + " " + operators()[e.Op] + " " + w.value(right) + ")")
	}
	return s.native(&hclsyntax.BinaryOpExpr{LHS: literal(left), Op: e.Op, RHS: literal(right), SrcRange: e.SrcRange})
}

func (s scope) conditional(e *hclsyntax.ConditionalExpr) cty.Value {
	condition := s.operand(e.Condition)
	if w := s.writer(e); SymbolOf(condition) != nil {
		return w.result("(" + w.value(condition) + " ? " + w.value(s.doubtful(e.TrueResult)) + " : " + w.value(s.doubtful(e.FalseResult)) + ")")
	}
	taken, passed := e.TrueResult, e.FalseResult
	if s.convert(e.Condition, condition, cty.Bool).False() {
		taken, passed = passed, taken
	}
	result := s.value(taken)
	// The other branch can change the result's type, as from a number to text.
	other, _ := s.attempt(passed)
	if HoldsSymbol(result) || HoldsSymbol(other) {
		return result
	}
	return s.native(&hclsyntax.ConditionalExpr{Condition: literal(cty.True), TrueResult: literal(result), FalseResult: literal(other), SrcRange: e.SrcRange})
}

// doubtful evaluates what a run may or may not reach, so that no try takes its failure for certain.
func (s scope) doubtful(expr hcl.Expression) cty.Value {
	value, _ := s.attempt(expr)
	return s.file.unit.Freeze(value)
}

func (s scope) object(e *hclsyntax.ObjectConsExpr) cty.Value {
	keys, values := make([]cty.Value, len(e.Items)), make([]cty.Value, len(e.Items))
	for i, item := range e.Items {
		keys[i], values[i] = s.value(item.KeyExpr), s.value(item.ValueExpr)
	}
	if w := s.writer(e); HoldsSymbol(cty.TupleVal(keys)) {
		items := make([]string, len(keys))
		for i := range keys {
			items[i] = "(" + w.value(keys[i]) + ") = " + w.value(s.file.unit.Freeze(values[i]))
		}
		return w.result("{" + strings.Join(items, ", ") + "}")
	}
	fields := map[string]cty.Value{}
	for i, item := range e.Items {
		fields[s.convert(item.KeyExpr, keys[i], cty.String).AsString()] = values[i]
	}
	return cty.ObjectVal(fields)
}

func (s scope) join(node hcl.Expression, values []cty.Value) cty.Value {
	var parts []cty.Value
	var text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			parts = append(parts, cty.StringVal(text.String()))
			text.Reset()
		}
	}
	for _, value := range values {
		s.file.unit.weigh(value, s.at(node))
		pieces := []cty.Value{value}
		if inner, ok := SymbolOf(value).(*Template); ok {
			pieces = inner.Parts
		}
		for _, piece := range pieces {
			if SymbolOf(piece) == nil {
				text.WriteString(s.convert(node, piece, cty.String).AsString())
				continue
			}
			flush()
			parts = append(parts, piece)
		}
	}
	if parts == nil {
		return cty.StringVal(text.String())
	}
	flush()
	return wrap(&Template{parts})
}

func (s scope) traverse(node hcl.Expression, v cty.Value, steps hcl.Traversal) cty.Value {
	for _, step := range steps {
		v = s.index(node, v, keyOf(step))
	}
	return v
}

func keyOf(step hcl.Traverser) cty.Value {
	if index, ok := step.(hcl.TraverseIndex); ok {
		return index.Key
	}
	return cty.StringVal(step.(hcl.TraverseAttr).Name)
}

func (s scope) index(node hcl.Expression, collection, key cty.Value) cty.Value {
	w := s.writer(node)
	switch symbol := SymbolOf(collection); {
	case HoldsSymbol(key):
		return w.result(w.value(s.file.unit.Freeze(collection)) + "[" + w.value(key) + "]")
	case symbol != nil:
		name := s.convert(node, key, cty.String).AsString()
		if set, ok := symbol.(*outputSet); ok {
			return s.file.unit.output(set.dir, name)
		}
		step := attribute(name)
		if key.Type() == cty.Number {
			step = "[" + name + "]"
		}
		if c, ok := symbol.(*Computed); ok && c.Plain {
			return wrap(&Computed{Text: c.Text + step, Reads: c.Reads, Plain: true, Pointer: c.Pointer.Child(name)})
		}
		return w.result(w.value(collection) + step)
	}
	value, faults := hcl.Index(collection, key, nil)
	if faults.HasErrors() && key.Type() == cty.String && !key.IsNull() {
		s.fail(node, "there is nothing called %q here", key.AsString())
	}
	return s.check(node, value, faults)
}
