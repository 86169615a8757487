package module

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// HCL's parser and evaluator recurse once for each bracket and operator, and Go
// can't recover from a stack overflow. The sizes bound the memory of the tokens.
const (
	mostLevels      = 500
	mostOperators   = 10_000
	mostNativeBytes = 10 << 20
	mostJSONBytes   = 64 << 20
)

// Parse parses HCL, in the JSON syntax if the name ends in .json. Input past nyl's
// limits gives an error and an empty file. All HCL must be parsed through it.
func Parse(name string, content []byte) (*hcl.File, hcl.Diagnostics) {
	isJSON := strings.HasSuffix(name, ".json")
	var refused *refusal
	if isJSON {
		refused = measureJSON(content)
	} else {
		refused = measureNative(content, hclsyntax.LexConfig)
	}
	switch {
	case refused != nil:
		at := hcl.Pos{Line: refused.line, Column: 1}
		return &hcl.File{Body: &hclsyntax.Body{}}, hcl.Diagnostics{
			{Severity: hcl.DiagError, Summary: refused.reason, Subject: &hcl.Range{Filename: name, Start: at, End: at}},
		}
	case isJSON:
		return hcljson.Parse(content, name)
	default:
		return hclsyntax.ParseConfig(content, name, hcl.InitialPos)
	}
}

// refusal says why a file is not given to the parser.
type refusal struct {
	reason string
	line   int
}

func pastLimit(line, limit int, of string) *refusal {
	return &refusal{fmt.Sprintf("the file is past the limit of %d %s", limit, of), line}
}

// measureJSON also measures each string, which may be parsed as a template. It
// refuses what is not JSON, since HCL's parser goes on after an error.
func measureJSON(content []byte) *refusal {
	if len(content) > mostJSONBytes {
		return pastLimit(1, mostJSONBytes, "bytes")
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	for depth := 0; ; {
		token, err := decoder.Token()
		var refused *refusal
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		switch text, _ := token.(string); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			refused = &refusal{reason: "invalid JSON"}
		case depth > mostLevels:
			refused = pastLimit(0, mostLevels, "levels of nesting")
		case strings.Contains(text, "${") || strings.Contains(text, "%{"):
			refused = measureNative([]byte(text), hclsyntax.LexTemplate)
		}
		if refused != nil {
			refused.line = 1 + bytes.Count(content[:decoder.InputOffset()], []byte("\n"))
			return refused
		}
	}
}

func measureNative(content []byte, lex func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)) *refusal {
	if len(content) > mostNativeBytes {
		return pastLimit(1, mostNativeBytes, "bytes")
	}
	tokens, _ := lex(content, "", hcl.InitialPos) // the parser reports bad tokens
	n := nesting{levels: []level{{endsAtNewline: true}}}
	for _, token := range tokens {
		switch n.take(token); {
		case len(n.levels)-1 > mostLevels:
			return pastLimit(token.Range.Start.Line, mostLevels, "levels of nesting")
		case n.operators > mostOperators:
			return pastLimit(token.Range.Start.Line, mostOperators, "operators in one expression")
		}
	}
	return nil
}

// nesting follows tokens, and bounds from above how deep the syntax tree is at the last one.
type nesting struct {
	levels []level
	// operators is the sum over all levels.
	operators int
	// previous is the last token that is no comment or newline.
	previous hclsyntax.TokenType
}

// level is an open bracket, string or interpolation.
type level struct {
	closer        hclsyntax.TokenType
	endsAtNewline bool
	// operators counts those of the current expression; in a template, its open if and for directives.
	operators int
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace: hclsyntax.TokenCBrace, hclsyntax.TokenOBrack: hclsyntax.TokenCBrack, hclsyntax.TokenOParen: hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote: hclsyntax.TokenCQuote, hclsyntax.TokenOHeredoc: hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp: hclsyntax.TokenTemplateSeqEnd, hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// operatorTokens are those that may add a level to the tree. An index and a splat do so by their [ or their dot.
var operatorTokens = map[hclsyntax.TokenType]bool{
	hclsyntax.TokenBang: true, hclsyntax.TokenQuestion: true, hclsyntax.TokenAnd: true, hclsyntax.TokenOr: true,
	hclsyntax.TokenPlus: true, hclsyntax.TokenMinus: true, hclsyntax.TokenStar: true, hclsyntax.TokenSlash: true, hclsyntax.TokenPercent: true,
	hclsyntax.TokenEqualOp: true, hclsyntax.TokenNotEqual: true, hclsyntax.TokenLessThan: true, hclsyntax.TokenLessThanEq: true,
	hclsyntax.TokenGreaterThan: true, hclsyntax.TokenGreaterThanEq: true, hclsyntax.TokenDot: true, hclsyntax.TokenOBrack: true,
}

func (n *nesting) take(token hclsyntax.Token) {
	top := &n.levels[len(n.levels)-1]
	switch {
	case token.Type == hclsyntax.TokenNewline || token.Type == hclsyntax.TokenComment:
		if top.endsAtNewline && bytes.HasSuffix(token.Bytes, []byte("\n")) {
			n.count(top, -top.operators)
		}
		return
	case token.Type == hclsyntax.TokenComma:
		n.count(top, -top.operators)
	case token.Type == top.closer && len(n.levels) > 1:
		n.count(top, -top.operators)
		n.levels = n.levels[:len(n.levels)-1]
	case token.Type == hclsyntax.TokenIdent:
		n.takeWord(string(token.Bytes))
	case operatorTokens[token.Type]:
		n.count(top, 1)
	}
	if closer, opens := closers[token.Type]; opens {
		n.levels = append(n.levels, level{closer: closer, endsAtNewline: token.Type == hclsyntax.TokenOBrace})
	}
	n.previous = token.Type
}

func (n *nesting) takeWord(word string) {
	last := len(n.levels) - 1
	switch directive := n.previous == hclsyntax.TokenTemplateControl; {
	case n.previous == hclsyntax.TokenOBrace && word == "for":
		n.levels[last].endsAtNewline = false
	case directive && (word == "if" || word == "for"):
		n.count(&n.levels[last-1], 1)
	case directive && (word == "endif" || word == "endfor") && n.levels[last-1].operators > 0:
		n.count(&n.levels[last-1], -1)
	}
}

func (n *nesting) count(l *level, more int) {
	l.operators += more
	n.operators += more
}
