package secret

import (
	"path"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lazy"
)

var (
	nameSyntax    = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	patternSyntax = lazy.Regexp(`^[A-Za-z0-9_.*?\[\]^-]+$`)
	wordBreak     = lazy.Regexp(`([a-z0-9])([A-Z])`)
)

// reserved lists the variables that no unit may have, each with what to do instead.
var reserved = []struct{ pattern, remedy string }{
	{"TF_CLI_ARGS*", "nyl chooses the tool's arguments: use the unit's fields, or nyl exec"},
	{"TF_DATA_DIR", "nyl gives each run a private data directory"},
	{"TF_WORKSPACE", "set spec.workspace instead"},
	{"TF_LOG", debugLogs},
	{"TF_LOG_*", debugLogs},
	{"TF_TEMP_LOG_PATH", debugLogs},
	{"TF_REATTACH_PROVIDERS", lockedProviders},
	{"TF_SKIP_PROVIDER_VERIFY", lockedProviders},
	{"TF_DISABLE_PLUGIN_TLS", lockedProviders},
	{"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", lockedProviders},
	{"NYL_INPUTS", setByNyl},
	{"NYL_OUTPUTS", setByNyl},
	{"NYL_PLAN_JSON", setByNyl},
	{"TMPDIR", "nyl gives each run a private temporary folder"},
}

const (
	debugLogs       = "the tool's debug logs hold secrets in clear"
	lockedProviders = "providers run only as the lock file has them"
	setByNyl        = "nyl sets it"
)

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // a malformed pattern matches nothing
	return ok
}

func reservation(name string) (remedy string, isReserved bool) {
	for _, r := range reserved {
		if matches(r.pattern, name) {
			return r.remedy, true
		}
	}
	return "", false
}

// CheckVariable refuses a name that is malformed, or that would change what nyl
// asked a tool to do.
func CheckVariable(name string) error {
	if !nameSyntax().MatchString(name) {
		// What follows an equals sign may be a secret.
		shown, _, _ := strings.Cut(name, "=")
		return finding.Errorf(CodeVariable, "the name of the environment variable %q is malformed", shown).
			WithHint("use letters, digits and underscores, and start with a letter")
	}
	if remedy, isReserved := reservation(name); isReserved {
		return finding.Errorf(CodeVariable, "a unit may not have the environment variable %s", name).
			WithHint("remove it; %s", remedy)
	}
	return nil
}

// CheckPassthrough checks a name or a glob. A glob may cover reserved names,
// which it never matches, but may not ask for those alone.
func CheckPassthrough(pattern string) error {
	fixed := strings.IndexAny(pattern, "*?[")
	if fixed < 0 {
		return CheckVariable(pattern)
	}
	if _, err := path.Match(pattern, ""); err != nil || !patternSyntax().MatchString(pattern) {
		return finding.Errorf(CodeVariable, "%q is not a glob of variable names", pattern).
			WithHint("write a name, or a glob such as AWS_*")
	}
	if _, isReserved := reservation(pattern[:fixed] + "_"); isReserved {
		return CheckVariable(pattern[:fixed])
	}
	return nil
}

var (
	// credentialEndings mark a word, also when it is run together as in PGPASSWORD.
	credentialEndings = []string{
		"secret", "secrets", "token", "tokens", "password", "passwords", "passwd", "passphrase",
		"credential", "credentials", "apikey", "accesskey", "secretkey", "privatekey", "passcode",
		"authkey", "accountkey", "masterkey", "licensekey", "signingkey", "encryptionkey", "sshkey",
	}
	credentialWords = []string{"pass", "pwd", "pat", "jwt", "creds", "auth", "authorization", "cookie"}
	// shortEndings mark only a name's last word, as in SSHPASS, unless that is one of lookalikes.
	shortEndings = []string{"pass", "pwd", "pw", "psk"}
	lookalikes   = []string{"askpass", "bypass", "compass", "multipass", "keepass", "lastpass", "gopass", "oldpwd"}
	// secretIDOwners call a credential a secret id. Elsewhere that is the id of a stored secret.
	secretIDOwners = []string{"vault", "bao", "openbao", "approle", "role", "consul", "nomad"}
	// describingWords end the name of something that is about a credential, and is not one.
	describingWords = []string{
		"file", "files", "filename", "path", "dir", "directory", "id", "ids", "name", "names", "arn", "suffix", "prefix",
		"url", "uri", "endpoint", "host", "address", "sock", "type", "method", "mode", "version", "region", "namespace",
		"length", "ttl", "duration", "expiration", "timeout", "enabled", "validation", "helper", "source", "user", "username",
	}
	// plainKeys are the words before "key" in the name of a key that is no secret.
	plainKeys = []string{"public", "pub", "kms", "state", "object", "cache", "partition", "sort", "hash", "range", "tag", "label"}
	// switchWords start the name of a switch, such as use_azuread_auth.
	switchWords = []string{"use", "skip", "enable", "disable"}
)

// IsCredentialName reports whether the name of a variable or of a backend setting
// marks its value as a credential. The name of a credential's file, path or id does not.
func IsCredentialName(name string) bool {
	switch upper := strings.ToUpper(name); {
	case upper == "TF_ENCRYPTION", upper == "AWS_ACCESS_KEY_ID",
		strings.HasPrefix(upper, "TF_TOKEN_"), strings.HasPrefix(upper, "OP_SESSION_"):
		return true
	case upper == "GOOGLE_APPLICATION_CREDENTIALS", upper == "PWD":
		return false
	}
	words := wordsOf(name)
	if isSecretID(words) {
		return true
	}
	if len(words) == 0 || slices.Contains(describingWords, words[len(words)-1]) || slices.Contains(switchWords, words[0]) {
		return false
	}
	words = unnumbered(words)
	for i, word := range words {
		if slices.Contains(credentialWords, word) || endsWithAny(word, credentialEndings) ||
			word == "key" && i > 0 && !slices.Contains(plainKeys, words[i-1]) ||
			i == len(words)-1 && endsWithAny(word, shortEndings) && !slices.Contains(lookalikes, word) {
			return true
		}
	}
	return false
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(wordBreak().ReplaceAllString(name, "${1}_${2}")), func(r rune) bool { return !isWordRune(r) })
}

// unnumbered drops the counters of names such as DB_PASSWORD1 and SSHPASS_2. Auth0 is a company.
func unnumbered(words []string) []string {
	var kept []string
	for _, word := range words {
		if word != "auth0" {
			word = strings.TrimRight(word, "0123456789")
		}
		if word != "" {
			kept = append(kept, word)
		}
	}
	return kept
}

func isSecretID(words []string) bool {
	owner, ok := strings.CutSuffix(strings.Join(unnumbered(words), ""), "secretid")
	return ok && !strings.Contains(owner, "keyvault") &&
		(owner == "" || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretIDOwners, word) }))
}

func endsWithAny(word string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}
