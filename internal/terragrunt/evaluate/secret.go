package evaluate

import (
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/lazy"
	"nyl/internal/tofu/config"
)

// HoldsSecret reports whether a named value spells out a credential, at any depth.
func HoldsSecret(name string, v cty.Value) bool {
	switch {
	case IsList(v):
		return slices.ContainsFunc(v.AsValueSlice(), func(item cty.Value) bool { return HoldsSecret(name, item) })
	case IsMap(v):
		fields := v.AsValueMap()
		// An environment variable or a header is often a pair.
		if label, value := fields["name"], fields["value"]; label != cty.NilVal && value != cty.NilVal && isText(label) && HoldsSecret(label.AsString(), value) {
			return true
		}
		return slices.ContainsFunc(sortedKeys(fields), func(key string) bool { return HoldsSecret(key, fields[key]) })
	case isText(v):
		return config.SpellsSecret(name, v.AsString())
	}
	template, ok := SymbolOf(v).(*Template)
	return ok && slices.ContainsFunc(template.Parts, func(part cty.Value) bool { return HoldsSecret("", part) })
}

func isText(v cty.Value) bool { return v.Type() == cty.String && !v.IsNull() }

func isSecretVariable(name string) bool {
	return config.IsCredential("", name, digest.String("text"))
}

// mayBeSecret judges text that Git does not have yet, so a long random word is enough.
func mayBeSecret(text string) bool {
	const shortest = 20
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' })
	return config.HasSecretForm(text) || slices.ContainsFunc(words, func(word string) bool {
		return len(word) >= shortest && strings.ContainsFunc(word, unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower) && strings.ContainsFunc(word, unicode.IsDigit)
	})
}

var (
	longHex = lazy.Regexp(`(?i)[0-9a-f]{32}`)
	// namesIdentifier matches a variable whose long hexadecimal value is public.
	namesIdentifier = lazy.Regexp(`(?i)(^|_)(ids?|sha\d*|commit|ref|rev|revision|tag|version|hash|digest|image|account|zone|bucket|dir|path)(_|$)`)
)

// variableMayBeSecret judges what the shell gives to a variable whose name does not say that it is a secret.
func variableMayBeSecret(name, text string) bool {
	isWebhook := strings.Contains(strings.ToUpper(name), "WEBHOOK") && strings.Contains(text, "://")
	return mayBeSecret(text) || isWebhook || longHex().MatchString(text) && !namesIdentifier().MatchString(name)
}
