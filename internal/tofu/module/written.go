package module

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"nyl/internal/digest"
	"nyl/internal/expression"
	"nyl/internal/finding"
)

// WrittenBlock is a block with the values that stand in its own text.
type WrittenBlock struct {
	Type      string
	Labels    []string
	Line      int
	Arguments []WrittenArgument
}

// WrittenArgument is an argument or a nested block.
type WrittenArgument struct {
	Name string
	Line int
	// Value has false for each part that is known only in a run, and a list for a choice among several.
	Value digest.Value
	// Texts is every piece of literal text, those inside templates and calls too.
	Texts []string
}

// ReadBlocks reads HCL that holds nothing but blocks. Its errors never quote the content.
func ReadBlocks(name string, content []byte) ([]WrittenBlock, error) {
	file, fault := parse(name, content)
	if fault != nil {
		return nil, syntaxError(name, content, fault)
	}
	body, _ := file.Body.(*hclsyntax.Body)
	if len(body.Attributes) > 0 {
		return nil, finding.Errorf(CodeSyntax, "an argument stands outside any block").
			WithHint(`write the whole block, as in provider "aws" { … }`).At(finding.Position{File: name, Line: writtenArguments(body)[0].Line})
	}
	blocks := make([]WrittenBlock, len(body.Blocks))
	for i, b := range body.Blocks {
		blocks[i] = WrittenBlock{b.Type, b.Labels, b.TypeRange.Start.Line, writtenArguments(b.Body)}
	}
	return blocks, nil
}

func writtenArguments(body *hclsyntax.Body) (written []WrittenArgument) {
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		argument := body.Attributes[name]
		written = append(written, WrittenArgument{name, argument.SrcRange.Start.Line, writtenValue(argument.Expr), textsIn(argument)})
	}
	for _, b := range body.Blocks {
		fields := map[string]digest.Value{}
		for _, inner := range writtenArguments(b.Body) {
			if earlier, repeated := fields[inner.Name]; repeated {
				inner.Value = digest.Array(earlier, inner.Value)
			}
			fields[inner.Name] = inner.Value
		}
		written = append(written, WrittenArgument{b.Type, b.TypeRange.Start.Line, digest.Object(fields), textsIn(b)})
	}
	return written
}

// passingFunctions return one of their arguments as it is.
var passingFunctions = []string{"coalesce", "try", "sensitive", "nonsensitive", "merge", "concat"}

func writtenValue(expr hclsyntax.Expression) digest.Value {
	if value, known := expression.FromCty(constants.value(expr)); known {
		return value
	}
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return writtenValue(expr.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return writtenValue(expr.Wrapped)
	case *hclsyntax.TupleConsExpr:
		return writtenList(expr.Exprs...)
	case *hclsyntax.ConditionalExpr:
		return writtenList(expr.TrueResult, expr.FalseResult)
	case *hclsyntax.FunctionCallExpr:
		if slices.Contains(passingFunctions, expr.Name) {
			return writtenList(expr.Args...)
		}
	case *hclsyntax.ObjectConsExpr:
		fields := map[string]digest.Value{}
		for _, item := range expr.Items {
			fields[cmp.Or(textOf(constants.value(item.KeyExpr)), item.KeyExpr.Range().String())] = writtenValue(item.ValueExpr)
		}
		return digest.Object(fields)
	}
	return digest.Bool(false)
}

func writtenList(expressions ...hclsyntax.Expression) digest.Value {
	items := make([]digest.Value, len(expressions))
	for i, expr := range expressions {
		items[i] = writtenValue(expr)
	}
	return digest.Array(items...)
}

func textsIn(root hclsyntax.Node) (texts []string) {
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok {
			texts = append(texts, textOf(literal.Val))
		}
		return nil
	})
	return texts
}
