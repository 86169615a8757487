package evaluate

import (
	"fmt"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func (s scope) loop(e *hclsyntax.ForExpr) cty.Value {
	collection := s.value(e.CollExpr)
	if SymbolOf(collection) != nil {
		return s.deferLoop(e, collection)
	}
	if !IsMap(collection) && !IsList(collection) {
		s.fail(e.CollExpr, "a for expression needs a list or a map")
	}
	var items []cty.Value
	groups := map[string][]cty.Value{}
	for key, item := range collection.Elements() {
		inner := s.with(map[string]cty.Value{e.KeyVar: key, e.ValVar: item})
		if e.CondExpr != nil {
			if keep := inner.operand(e.CondExpr); SymbolOf(keep) != nil {
				return s.deferLoop(e, collection)
			} else if s.convert(e.CondExpr, keep, cty.Bool).False() {
				continue
			}
		}
		if e.KeyExpr == nil {
			items = append(items, inner.value(e.ValExpr))
			continue
		}
		newKey := inner.operand(e.KeyExpr)
		if SymbolOf(newKey) != nil {
			return s.deferLoop(e, collection)
		}
		name := s.convert(e.KeyExpr, newKey, cty.String).AsString()
		if groups[name] != nil && !e.Group {
			s.fail(e.KeyExpr, "a for expression gives one key twice")
		}
		groups[name] = append(groups[name], inner.value(e.ValExpr))
	}
	if e.KeyExpr == nil {
		return cty.TupleVal(items)
	}
	fields := map[string]cty.Value{}
	for name, group := range groups {
		if fields[name] = group[0]; e.Group {
			fields[name] = cty.TupleVal(group)
		}
	}
	return cty.ObjectVal(fields)
}

// loopName numbers a loop's variable by its depth, so that it hides no other name in the expression.
func (s scope) loopName(kind string) string {
	return fmt.Sprintf("%s%d", kind, s.file.unit.openLoops)
}

// deferLoop leaves a for expression to the run.
func (s scope) deferLoop(e *hclsyntax.ForExpr, collection cty.Value) cty.Value {
	s.file.unit.openLoops++
	defer func() { s.file.unit.openLoops-- }()
	w, key, item := s.writer(e), s.loopName("key"), s.loopName("item")
	inner := s.with(map[string]cty.Value{e.KeyVar: wrap(&Computed{Text: key}), e.ValVar: wrap(&Computed{Text: item})})
	text := "for " + key + ", " + item + " in " + w.value(s.file.unit.Freeze(collection)) + " : "
	if e.KeyExpr != nil {
		text += w.value(inner.doubtful(e.KeyExpr)) + " => "
	}
	text += w.value(inner.doubtful(e.ValExpr))
	if e.Group {
		text += " ..."
	}
	if e.CondExpr != nil {
		text += " if " + w.value(inner.doubtful(e.CondExpr))
	}
	if e.KeyExpr != nil {
		return w.result("{" + text + "}")
	}
	return w.result("[" + text + "]")
}

func (s scope) splat(e *hclsyntax.SplatExpr) cty.Value {
	each := func(item cty.Value) cty.Value {
		inner := s
		inner.items = map[*hclsyntax.AnonSymbolExpr]cty.Value{e.Item: item}
		return inner.value(e.Each)
	}
	source := s.value(e.Source)
	if w := s.writer(e); SymbolOf(source) != nil {
		return w.result("(" + w.value(s.file.unit.Freeze(source)) + "[*]" + w.value(each(wrap(&Computed{}))) + ")")
	}
	var items []cty.Value
	if IsList(source) {
		items = source.AsValueSlice()
	} else if !source.IsNull() {
		items = []cty.Value{source}
	}
	for i := range items {
		items[i] = each(items[i])
	}
	return cty.TupleVal(items)
}
