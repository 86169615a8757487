package evaluate

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
)

var (
	issuedToken = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{20}|xox[abpr]-[\w-]{10}|A[KS]IA[0-9A-Z]{16}\b|sk_live_\w{10}|hv[sb]\.[\w-]{20})|hooks\.slack\.com/services/\w`)
	})
	// secretEnding is narrower than nyl's usual test of a name, which takes billing_tag_key or http_tokens for credentials.
	secretEnding = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|psk|secret|token|(api|app|application|access|secret|private|license|account|master|signing|encryption|auth|client)[_-]?key)[_-]?\d*$`)
	})
	// pointer matches text that says where a secret is.
	pointer = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(true$|false$|arn:|alias/|projects/|(\.\.?|~)/|/[\w.-]+/|\$\{|\{\{|\w+://)`)
	})
)

// IsSecretText reports whether a text is a credential by its form alone.
func IsSecretText(text string) bool {
	return issuedToken().MatchString(text) || config.IsCredential("", "value", digest.String(text))
}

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
		text := v.AsString()
		return IsSecretText(text) || text != "" && NamesSecret(name) && !pointer().MatchString(text)
	}
	template, ok := SymbolOf(v).(*Template)
	return ok && slices.ContainsFunc(template.Parts, func(part cty.Value) bool { return HoldsSecret("", part) })
}

// NamesSecret reports whether a name leaves little doubt that its value is a credential.
func NamesSecret(name string) bool {
	return secretEnding().MatchString(name) && secret.IsCredentialName(name)
}

func isText(v cty.Value) bool { return v.Type() == cty.String && !v.IsNull() }

func isSecretVariable(name string) bool {
	return config.IsCredential("", name, digest.String("text"))
}

// mayBeSecret judges text that Git does not have yet, so a long random word is enough.
func mayBeSecret(text string) bool {
	const shortest = 20
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' })
	return IsSecretText(text) || slices.ContainsFunc(words, func(word string) bool {
		return len(word) >= shortest && strings.ContainsFunc(word, unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower) && strings.ContainsFunc(word, unicode.IsDigit)
	})
}
