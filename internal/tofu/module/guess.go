package module

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// gap stands for text that is known only in a run.
const gap = "\x01"

// guesser finds what is known of a text that can't be worked out.
type guesser struct {
	// steps bounds the search, since locals may refer to each other in a cycle or many times over.
	steps int
}

// guesses returns the texts that an expression may give, with a gap for each unknown part.
func guesses(e *evaluator, expr hcl.Expression) []string {
	const mostSteps = 200
	return (&guesser{steps: mostSteps}).texts(e, expr)
}

func (g *guesser) texts(e *evaluator, expr hcl.Expression) []string {
	if g.steps--; g.steps < 0 {
		return []string{gap}
	}
	value := e.value(expr)
	if value.IsKnown() {
		return []string{textOf(value)}
	}
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return g.texts(e, expr.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return g.texts(e, expr.Wrapped)
	case *hclsyntax.TemplateExpr:
		return g.joined(e, expr.Parts)
	case *hclsyntax.ConditionalExpr:
		return g.anyOf(e, expr.TrueResult, expr.FalseResult)
	case *hclsyntax.FunctionCallExpr:
		return g.ofCall(e, expr)
	case *hclsyntax.ScopeTraversalExpr:
		if definition := e.definitions[step(expr.Traversal, 1)]; definition != nil && len(expr.Traversal) == 2 && expr.Traversal.RootName() == "local" {
			return g.texts(e.outsideLoops(), definition.Expr)
		}
	}
	// HCL itself keeps the start of a template with its unknown value, also in a variable.
	if value.Type() == cty.String {
		return []string{value.Range().StringPrefix() + gap}
	}
	return []string{gap}
}

func (g *guesser) anyOf(e *evaluator, choices ...hclsyntax.Expression) (texts []string) {
	for _, choice := range choices {
		texts = append(texts, g.texts(e, choice)...)
	}
	return texts
}

func (g *guesser) joined(e *evaluator, parts []hclsyntax.Expression) []string {
	const mostTexts = 64
	texts := []string{""}
	for _, part := range parts {
		ends := g.texts(e, part)
		if len(texts)*len(ends) > mostTexts {
			ends = []string{gap}
		}
		var longer []string
		for _, start := range texts {
			for _, end := range ends {
				longer = append(longer, start+end)
			}
		}
		texts = longer
	}
	return texts
}

func (g *guesser) ofCall(e *evaluator, call *hclsyntax.FunctionCallExpr) []string {
	switch name := functionName(call); name {
	case "coalesce", "try", "abspath", "pathexpand", "tostring":
		return g.anyOf(e, call.Args...)
	case "format", "join":
		filled := *call
		filled.Args = slices.Clone(call.Args)
		for i, arg := range call.Args {
			filled.Args[i] = &hclsyntax.LiteralValueExpr{Val: withGaps(e.value(arg))}
		}
		if text := textOf(e.value(&filled)); strings.Contains(text, gap) {
			return []string{text}
		}
	}
	return []string{gap}
}

func withGaps(value cty.Value) cty.Value {
	switch {
	case !value.IsKnown():
		return cty.StringVal(gap)
	case value.IsWhollyKnown():
		return value
	}
	var elements []cty.Value
	for _, element := range value.Elements() {
		elements = append(elements, withGaps(element))
	}
	return cty.TupleVal(elements)
}
