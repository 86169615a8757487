package evaluate

import (
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"nyl/internal/finding"
)

// scope evaluates expressions of one file. HCL itself works out each operation
// whose operands are known, and any other becomes a symbol.
type scope struct {
	file *file
	// bound holds the names of the enclosing for expressions and templates.
	bound map[string]cty.Value
	// items holds the current item of each enclosing splat.
	items map[*hclsyntax.AnonSymbolExpr]cty.Value
}

// failure is the panic by which an expression that Terragrunt would refuse ends, as far as a try.
type failure struct{ reason finding.Finding }

func (s scope) at(node hcl.Expression) finding.Position { return s.file.unit.position(node.Range()) }

func (s scope) fail(node hcl.Expression, format string, args ...any) {
	panic(failure{Faultf(s.at(node), format, args...)})
}

func (s scope) unknown(node hcl.Expression, format string, args ...any) cty.Value {
	return wrap(&Unknown{Reason: Faultf(s.at(node), format, args...)})
}

// attempt returns the expression's value, or the reason why Terragrunt would refuse it.
func (s scope) attempt(expr hcl.Expression) (value cty.Value, reason *finding.Finding) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			value, reason = wrap(&Unknown{Reason: caught.reason}), &caught.reason
		default:
			panic(caught)
		}
	}()
	return s.value(expr), nil
}

func (s scope) check(node hcl.Expression, value cty.Value, faults hcl.Diagnostics) cty.Value {
	if faults.HasErrors() {
		s.fail(node, "%s: %s", strings.ToLower(faults[0].Summary), strings.TrimSuffix(faults[0].Detail, "."))
	}
	return value
}

func (s scope) native(node hcl.Expression) cty.Value {
	value, faults := node.Value(nil)
	return s.check(node, value, faults)
}

func (s scope) writer(node hcl.Expression) *writer { return &writer{at: s.at(node)} }

func (s scope) convert(node hcl.Expression, v cty.Value, to cty.Type) cty.Value {
	converted, err := convert.Convert(v, to)
	if err != nil || converted.IsNull() {
		s.fail(node, "a %s is needed here", to.FriendlyName())
	}
	return converted
}

func (s scope) with(names map[string]cty.Value) scope {
	bound := map[string]cty.Value{}
	maps.Copy(bound, s.bound)
	maps.Copy(bound, names)
	s.bound = bound
	return s
}
