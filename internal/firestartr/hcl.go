package firestartr

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"nyl/internal/digest"
	"nyl/internal/tofu/config"
)

// escapeQuoted escapes what a quoted string can't hold, and leaves a template's markers alone.
func escapeQuoted(text string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(text)
}

// escapeLiteral returns what stands for a text between HCL's quotes.
func escapeLiteral(text string) string {
	return escapeQuoted(config.EscapeTemplates(digest.String(text)).Text())
}

// beforeInterpolation also keeps a last dollar sign from escaping the ${ that follows.
func beforeInterpolation(text string) string {
	rest := strings.TrimRight(text, "$")
	return escapeLiteral(rest) + strings.Repeat(`${"$"}`, len(text)-len(rest))
}

func attribute(name string) string {
	if hclsyntax.ValidIdentifier(name) {
		return "." + name
	}
	return `["` + escapeLiteral(name) + `"]`
}

// quoteTemplate turns a string of a .tf.json file, which is a template, into native syntax.
func quoteTemplate(text string) string {
	tokens, _ := hclsyntax.LexTemplate([]byte(text), "", hcl.InitialPos) // what is malformed does not parse later either
	var quoted strings.Builder
	depth, end := 0, 0
	for _, token := range tokens {
		piece := text[end:token.Range.End.Byte]
		if end = token.Range.End.Byte; depth == 0 && token.Type == hclsyntax.TokenStringLit {
			piece = escapeQuoted(piece)
		}
		quoted.WriteString(piece)
		switch token.Type {
		case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenTemplateSeqEnd:
			depth--
		default:
		}
	}
	return `"` + quoted.String() + `"`
}

// blockWriter writes a provider's JSON settings in native syntax. Only the provider's
// schema tells a nested block from a map, so it has to guess for names that it does not know.
type blockWriter struct {
	strings.Builder
	guessed map[string]bool
}

func (b *blockWriter) guesses() []string { return slices.Sorted(maps.Keys(b.guessed)) }

func (b *blockWriter) block(indent, head string, settings digest.Value) {
	if settings.Len() == 0 {
		b.WriteString(indent + head + " {}\n")
		return
	}
	b.WriteString(indent + head + " {\n")
	for name, value := range settings.Fields() {
		blocks := b.blocksOf(name, value)
		for _, inner := range blocks {
			b.block(indent+"  ", name, inner)
		}
		if blocks == nil {
			b.WriteString(indent + "  " + name + " = " + expressionOf(value) + "\n")
		}
	}
	b.WriteString(indent + "}\n")
}

// blocksOf returns nil for a setting that is an argument.
func (b *blockWriter) blocksOf(name string, value digest.Value) []digest.Value {
	blocks := value.Items()
	if value.Type() == digest.TypeObject {
		blocks = []digest.Value{value}
	}
	isNoBlock := func(v digest.Value) bool {
		return v.Type() != digest.TypeObject || slices.ContainsFunc(v.Names(), func(key string) bool { return !hclsyntax.ValidIdentifier(key) })
	}
	lastWord := name[strings.LastIndex(name, "_")+1:]
	switch {
	case len(blocks) == 0 || slices.ContainsFunc(blocks, isNoBlock):
		return nil
	case slices.Contains([]string{"features", "default_tags", "ignore_tags", "assume_role", "assume_role_with_web_identity", "endpoints", "app_auth", "exec"}, name):
		return blocks
	case value.Type() == digest.TypeObject && slices.Contains([]string{"tags", "labels", "annotations", "env", "headers", "params", "parameters"}, lastWord):
		return nil
	}
	b.guessed[name] = true
	return blocks
}

func expressionOf(value digest.Value) string {
	var parts []string
	switch value.Type() {
	case digest.TypeString:
		quoted := quoteTemplate(value.Text())
		if name := strings.TrimSuffix(strings.TrimPrefix(quoted, `"${var.`), `}"`); hclsyntax.ValidIdentifier(name) {
			return "var." + name
		}
		return quoted
	case digest.TypeArray:
		for _, item := range value.Items() {
			parts = append(parts, expressionOf(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case digest.TypeObject:
		for name, field := range value.Fields() {
			parts = append(parts, quoteTemplate(name)+" = "+expressionOf(field))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	default:
		return value.String()
	}
}
