package module

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
)

// mostPasses bounds the passes of all loops in a root module and its local modules,
// since loops within loops multiply. A loop that would go past it counts as unknown.
const mostPasses = 10_000

// loops is the for_each, count, dynamic blocks and for expressions that lie around an expression.
type loops struct {
	outside *evaluator
	// names is what the loops define, and passes has one evaluator for each set of their values.
	names  []string
	passes []*evaluator
	// left counts down from mostPasses.
	left *int
}

func noLoops(e *evaluator, left *int) loops {
	return loops{outside: e, passes: []*evaluator{e}, left: left}
}

// passesOf returns an evaluator for each pass in which the expressions may have other values.
func (l loops) passesOf(exprs ...hcl.Expression) []*evaluator {
	isDefined := func(reference hcl.Traversal) bool { return slices.Contains(l.names, reference.RootName()) }
	if l.names != nil && slices.ContainsFunc(exprs, func(expr hcl.Expression) bool { return slices.ContainsFunc(expr.Variables(), isDefined) }) {
		return l.passes
	}
	return []*evaluator{l.outside}
}

// enter adds a loop. For an element, define returns the values of its names, in order.
func (l loops) enter(collection func(*evaluator) cty.Value, define func(key, value cty.Value) []cty.Value, names ...string) loops {
	inner := loops{outside: l.outside, names: slices.Concat(l.names, names), left: l.left}
	for _, outer := range l.passes {
		pass := func(key, value cty.Value) { inner.passes = append(inner.passes, outer.with(names, define(key, value))) }
		elements := collection(outer)
		if !elements.IsKnown() || elements.IsNull() || !elements.CanIterateElements() || elements.LengthInt() > *l.left {
			pass(cty.DynamicVal, cty.DynamicVal)
			continue
		}
		*l.left -= elements.LengthInt()
		for key, value := range elements.Elements() {
			pass(key, value)
		}
	}
	return inner
}

func valueOf(expr hcl.Expression) func(*evaluator) cty.Value {
	return func(e *evaluator) cty.Value { return e.value(expr) }
}

func keyAndValue(key, value cty.Value) []cty.Value {
	return []cty.Value{cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})}
}

// inBlock enters a resource or a module call with these arguments.
func (l loops) inBlock(given hcl.Attributes) loops {
	if forEach := given["for_each"]; forEach != nil {
		return l.enter(valueOf(forEach.Expr), keyAndValue, "each")
	}
	if given["count"] == nil {
		return l
	}
	instances := func(e *evaluator) cty.Value {
		var count uint16
		if err := gocty.FromCtyValue(e.argument(given["count"]), &count); err != nil {
			return cty.DynamicVal
		}
		return cty.TupleVal(slices.Repeat([]cty.Value{cty.True}, int(count)))
	}
	return l.enter(instances, func(index, _ cty.Value) []cty.Value {
		return []cty.Value{cty.ObjectVal(map[string]cty.Value{"index": index})}
	}, "count")
}

// inNested enters a nested block, which is a loop if it is dynamic.
func (l loops) inNested(b *hclsyntax.Block) loops {
	forEach := b.Body.Attributes["for_each"]
	if b.Type != "dynamic" || len(b.Labels) == 0 || forEach == nil {
		return l
	}
	name := b.Labels[0]
	if iterator := b.Body.Attributes["iterator"]; iterator != nil {
		name = cmp.Or(hcl.ExprAsKeyword(iterator.Expr), name)
	}
	return l.enter(valueOf(forEach.Expr), keyAndValue, name)
}

// inFor enters a for expression, if a place in it is evaluated in its passes.
func (l loops) inFor(loop *hclsyntax.ForExpr, at hcl.Range) loops {
	if !loop.Range().Overlaps(at) || loop.CollExpr.Range().Overlaps(at) {
		return l
	}
	inner := l.enter(valueOf(loop.CollExpr), func(key, value cty.Value) []cty.Value { return []cty.Value{key, value} }, loop.KeyVar, loop.ValVar)
	if loop.CondExpr != nil && !loop.CondExpr.Range().Overlaps(at) {
		inner.passes = slices.DeleteFunc(inner.passes, func(e *evaluator) bool { return e.value(loop.CondExpr).RawEquals(cty.False) })
	}
	return inner
}

// callLoops holds the loops around each call of a file function, by the place of its name.
type callLoops map[hcl.Range]loops

func loopsOfCalls(f *folder, outside loops) callLoops {
	c := callLoops{}
	for _, b := range f.configured {
		c.inBody(b.Body, outside, outside.inBlock(arguments(b.Body)))
	}
	c.inArguments(f.locals, outside, outside)
	for _, declared := range []blocks{f.outputs, f.calls} {
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			given := declared[name].arguments
			c.inArguments(given, outside, outside.inBlock(given))
		}
	}
	return c
}

func (c callLoops) inBody(body hcl.Body, outer, inner loops) {
	c.inArguments(arguments(body), outer, inner)
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, nested := range native.Blocks {
			c.inBody(nested.Body, inner, inner.inNested(nested))
		}
	}
}

func (c callLoops) inArguments(given hcl.Attributes, outer, inner loops) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if name == "for_each" {
			c.inExpression(given[name].Expr, outer)
		} else {
			c.inExpression(given[name].Expr, inner)
		}
	}
}

func (c callLoops) inExpression(expr hcl.Expression, around loops) {
	var found uses
	var fors []*hclsyntax.ForExpr // an outer one comes before those within it
	if native, ok := expr.(hclsyntax.Expression); ok {
		_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
			if loop, ok := node.(*hclsyntax.ForExpr); ok {
				fors = append(fors, loop)
			}
			return found.visit(node)
		})
	} else {
		found.scanJSON(expr)
	}
	for _, call := range fileCalls(found.functions) {
		inner := around
		for _, loop := range fors {
			inner = inner.inFor(loop, call.NameRange)
		}
		c[call.NameRange] = inner
	}
}
