package terragrunt

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// hole is a part of a generated file that no manifest can spell out, so that a variable stands for it.
type hole struct {
	variable   string
	value      cty.Value
	start, end int
	// functions are applied to the variable, the outermost first.
	functions []string
	// spelling is what takes its place.
	spelling string
}

// splicer finds the holes of one file.
type splicer struct {
	destination string
	text        string
	holes       []hole
}

// splice returns generated HCL that reads a variable for each symbol and each credential in it.
func splice(destination string, contents evaluate.Setting) (string, []hole, *finding.Finding) {
	s := splicer{destination: destination}
	if fault := s.join(contents); fault != nil {
		return "", nil, fault
	}
	file, faults := module.Parse(destination, []byte(s.text))
	if faults.HasErrors() {
		return "", nil, new(evaluate.Faultf(contents.At, "the generated file %s does not parse: %s", destination, strings.ToLower(faults[0].Summary)))
	}
	body := file.Body.(*hclsyntax.Body) // the name does not end in .json
	tokens, _ := hclsyntax.LexConfig([]byte(s.text), destination, hcl.InitialPos)
	for i := range s.holes {
		s.holes[i].spelling = spellSymbol(s.holes[i], tokens)
	}
	for _, b := range body.Blocks {
		s.findSecrets(b)
	}
	slices.SortFunc(s.holes, func(a, b hole) int { return cmp.Compare(a.start, b.start) })
	text := s.text
	for _, h := range slices.Backward(s.holes) {
		switch {
		case h.spelling != "" && takesVariables(body, h.start):
			text = text[:h.start] + h.spelling + text[h.end:]
		case evaluate.SymbolOf(h.value) == nil:
			return "", nil, new(secretInFile(destination, contents.At))
		default:
			return "", nil, new(evaluate.Faultf(contents.At, "the generated file %s has a value that only a run can know, in a place where no variable may stand", destination))
		}
	}
	if stillHoldsSecret(destination, text) {
		return "", nil, new(secretInFile(destination, contents.At))
	}
	return text, s.holes, nil
}

// stillHoldsSecret looks where no variable can stand for a secret: in comments, and in the pieces of templates.
func stillHoldsSecret(destination, text string) bool {
	tokens, _ := hclsyntax.LexConfig([]byte(text), destination, hcl.InitialPos) // splice has parsed it
	return slices.ContainsFunc(tokens, func(token hclsyntax.Token) bool { return config.PieceHasSecretForm(string(token.Bytes)) })
}

// join writes the text with each symbol's variable as a bare name, which parses wherever a value does.
func (s *splicer) join(contents evaluate.Setting) *finding.Finding {
	parts := []cty.Value{contents.Value}
	if template, ok := evaluate.SymbolOf(contents.Value).(*evaluate.Template); ok {
		parts = template.Parts
	}
	for _, part := range parts {
		var functions []string
		for unknown, _ := evaluate.SymbolOf(part).(*evaluate.Unknown); unknown != nil; unknown, _ = evaluate.SymbolOf(part).(*evaluate.Unknown) {
			if unknown.Function == "" {
				return &unknown.Reason
			}
			functions, part = append(functions, unknown.Function), unknown.Argument
		}
		switch {
		case part.Type() == cty.String:
			s.text += part.AsString()
		case len(parts) == 1:
			return new(evaluate.Faultf(contents.At, "the text of the generated file %s is not known before a run", s.destination))
		default:
			name := s.nextVariable()
			s.holes = append(s.holes, hole{variable: name, value: part, functions: functions, start: len(s.text), end: len(s.text) + len(name)})
			s.text += name
		}
	}
	return nil
}

func (s *splicer) nextVariable() string {
	stem := strings.ReplaceAll(proposal.Name(strings.TrimSuffix(s.destination, path.Ext(s.destination))), "-", "_")
	return "generated_" + stem + "_" + strconv.Itoa(len(s.holes)+1)
}

// spellSymbol returns how a variable is read in the symbol's place, or "" if it can't be.
func spellSymbol(h hole, tokens hclsyntax.Tokens) string {
	read := "var." + h.variable
	for _, function := range slices.Backward(h.functions) {
		read = function + "(" + read + ")"
	}
	for _, token := range tokens {
		switch {
		case !token.Range.ContainsOffset(h.start):
		case token.Type == hclsyntax.TokenQuotedLit, token.Type == hclsyntax.TokenStringLit, token.Type == hclsyntax.TokenComment:
			return "${" + read + "}"
		case string(token.Bytes) == h.variable:
			// Outside quotes the text was read as HCL, so it is a number, a boolean or the result of jsonencode.
			return "jsondecode(" + read + ")"
		}
	}
	return ""
}

func takesVariables(body *hclsyntax.Body, offset int) bool {
	return slices.ContainsFunc(body.Blocks, func(b *hclsyntax.Block) bool {
		return b.Body.SrcRange.ContainsOffset(offset) && slices.Contains([]string{"provider", "locals", "resource", "data", "module", "output"}, b.Type)
	})
}

func (s *splicer) findSecrets(b *hclsyntax.Block) {
	for _, name := range sortedKeys(b.Body.Attributes) {
		expr := b.Body.Attributes[name].Expr
		if b.Type == "variable" && name == "description" {
			continue
		}
		if b.Type == "variable" && name == "default" {
			name = cmp.Or(b.Labels...)
		}
		s.findSecret(name, expr)
	}
	for _, nested := range b.Body.Blocks {
		s.findSecrets(nested)
	}
}

func (s *splicer) findSecret(name string, expr hclsyntax.Expression) {
	switch e := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			if key, faults := item.KeyExpr.Value(nil); !faults.HasErrors() && key.Type() == cty.String && !key.IsNull() {
				name = key.AsString()
			}
			s.findSecret(name, item.ValueExpr)
		}
	case *hclsyntax.TupleConsExpr:
		for _, item := range e.Exprs {
			s.findSecret(name, item)
		}
	case *hclsyntax.FunctionCallExpr:
		if slices.Contains([]string{"base64decode", "base64encode", "sensitive", "jsonencode", "yamlencode", "merge", "trimspace", "chomp"}, e.Name) {
			for _, argument := range e.Args {
				s.findSecret(name, argument)
			}
		}
	case *hclsyntax.TemplateExpr:
		start, end := e.SrcRange.Start.Byte, e.SrcRange.End.Byte
		value, faults := e.Value(nil)
		hasSymbol := slices.ContainsFunc(s.holes, func(h hole) bool { return start <= h.start && h.start < end })
		if !faults.HasErrors() && !hasSymbol && evaluate.HoldsSecret(name, value) {
			variable := s.nextVariable()
			s.holes = append(s.holes, hole{variable: variable, value: value, start: start, end: end, spelling: "var." + variable})
		}
	}
}
