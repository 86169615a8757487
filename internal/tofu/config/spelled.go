package config

import (
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/lazy"
)

var (
	issuedToken   = lazy.Regexp(`\b(gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{20}|xox[abpr]-[\w-]{10}|A[KS]IA[0-9A-Z]{16}\b|sk_live_\w{10}|hv[sb]\.[\w-]{20})|hooks\.slack\.com/services/\w`)
	authorization = lazy.Regexp(`(?i)authorization"?\s*:\s*["']?(bearer|basic|token) +[\w+/]`)
	// secretEnding is narrower than a provider's test of a name, which takes billing_tag_key or http_tokens for credentials.
	secretEnding = lazy.Regexp(`(?i)(pass(words?|wd|phrase)?|pwd?|psk|pat|secret|token|credentials?|` +
		`(api|app|application|access|secret|private|license|account|master|signing|encryption|auth|client|shared)[_-]?key)[_-]?\d*$`)
	// secretLine captures the value of a line of YAML. It leaves out secret and secretKey, by which Helm's charts name a Secret.
	secretLine = lazy.Regexp(`(?im)^[ \t-]*["']?[\w.-]*(?:password|passphrase|token|api[_-]?key|client[_-]?secret|secret[_-]?access[_-]?key)["']?:[ \t]+["']?([^\s"',]*)`)
	// secretPointer matches text that says where a secret is.
	secretPointer = lazy.Regexp(`^(true$|false$|arn:|alias/|projects/|(\.\.?|~)/|/[\w.-]+/|\$\{|\{\{|\w+://)`)
)

// SpellsSecret reports whether a text among a module's own values is a credential, by its name or its form.
// It is narrower than IsCredential, which is made for the settings of providers.
func SpellsSecret(name, text string) bool {
	return HasSecretForm(text) || authorization().MatchString(name+": "+text) ||
		secretEnding().MatchString(name) && !secretPointer().MatchString(text) && IsCredential("", name, digest.String(text))
}

// NamesSecret reports whether the name of a module's variable or output leaves little doubt that it is a credential.
func NamesSecret(name string) bool { return SpellsSecret(name, "text") }

// HasSecretForm reports whether a text is a credential, or a document with one, whatever it is called.
func HasSecretForm(text string) bool {
	return PieceHasSecretForm(text) || IsCredential("", "value", digest.String(text))
}

// PieceHasSecretForm judges a piece of a template, which may end where a variable gives the credential.
func PieceHasSecretForm(text string) bool {
	return issuedToken().MatchString(text) || authorization().MatchString(text) || pemPrivateKey().MatchString(text) ||
		strings.Contains(text, "://") && strings.Contains(text, "@") && IsCredential("", "", digest.String(text)) ||
		slices.ContainsFunc(secretLine().FindAllStringSubmatch(text, -1), func(line []string) bool {
			value := line[1]
			return value != "" && value != "null" && !strings.ContainsAny(value[:1], "$#<{[~") && !secretPointer().MatchString(value)
		})
}
