package secret

import (
	"net/url"
	"slices"
	"strings"

	"nyl/internal/lazy"
)

// passwordEndings end the name of a setting or of a field that holds a password.
const passwordEndings = `password|passwd|pwd|passphrase|pass|pw|psk|secret|token|` +
	`api[_-]?key|account[_-]?key|access[_-]?key|secret[_-]?key|private[_-]?key|sharedaccesssignature`

const spacedSettingEnd = `\s+[\w.-]+\s*=|\s+-|;\s*$|[\r\n]`

var (
	// userinfos capture the password that stands before an @.
	userinfos = []lazy.Pattern{
		lazy.Regexp(`(?:://[^\s/:]*|^[^\s/:@]*):([^\s/]+)@`),
		// A URL's password may hold a slash that nobody escaped. Digits before the slash are a port.
		lazy.Regexp(`://[\w.%+-]*:((?:\d*[A-Za-z+=_!*~%-][^\s/@]*)?/[^\s@]*)@[\w\[]`),
		// A token may take the place of the user.
		lazy.Regexp(`https?://([^\s/:@]{20,})@`),
		// Go's MySQL driver escapes nothing: user:password@tcp(host)/database.
		lazy.Regexp(`^(?:\w+://)?[\w.@-]*:(.+)@(?:[\w-]+\(.*\))?/[\w-]*(?:\?|$)`),
		// Oracle has user/password@host:port/service.
		lazy.Regexp(`jdbc:oracle:\w+:\w+/"?([^@"]+)"?@`),
		lazy.Regexp(`^\w+/"?([^\s@"]+)"?@(?://|\(|[\w.-]+:\d+[/:])`),
	}
	// mongoToken is one of MongoDB's authMechanismProperties.
	mongoToken = lazy.Regexp(`AWS_SESSION_TOKEN(?::|%3A)([^\s,&]+)`)

	// passwordSetting captures the separator before a setting, and its name.
	passwordSetting = lazy.Regexp(`(?i)(^|[?&,(:/{="']|;\s*|\s)([\w.-]*(?:` + passwordEndings + `)|sig)[ \t]*=[ \t]*`)
	passwordName    = lazy.Regexp(`(?i)^[\w.-]*(?:` + passwordEndings + `)$`)
	// plainPassword matches the names that count after any separator. Others may be a part of a path or of a label.
	plainPassword = lazy.Regexp(`(?i)password|passwd|pwd`)

	// quotedValues capture a value in each way of quoting it, and undo its escapes.
	quotedValues = []struct {
		syntax  lazy.Pattern
		unquote *strings.Replacer
	}{
		{lazy.Regexp(`^'((?:[^'\\]|\\.)*)'`), strings.NewReplacer(`\'`, `'`, `\\`, `\`)},
		{lazy.Regexp(`^"((?:[^"\\]|\\.)*)"`), strings.NewReplacer(`\"`, `"`, `\\`, `\`)},
		{lazy.Regexp(`^'((?:[^']|'')*)'`), strings.NewReplacer(`''`, `'`)},
		{lazy.Regexp(`^"((?:[^"]|"")*)"`), strings.NewReplacer(`""`, `"`)},
		{lazy.Regexp(`^\{((?:[^}]|\}\})*)\}`), strings.NewReplacer(`}}`, `}`)},
	}

	anySeparator   = lazy.Regexp(`[\s&;]`)
	querySeparator = lazy.Regexp(`[\s&]`)
	listSeparator  = lazy.Regexp(`[;\r\n]`)
	spacedSetting  = lazy.Regexp(spacedSettingEnd)
	anySetting     = lazy.Regexp(spacedSettingEnd + `|;\s*[\w ]+=`)
	commaSetting   = lazy.Regexp(`,\s*[\w.-]+\s*=|,$`)
	// enclosedSetting ends a value where the next setting starts, or where a bracket or a quote closes.
	enclosedSetting = lazy.Regexp(`[,;]\s*[\w .-]+=|[)}"']+(?:[\s(,/]|$)|;\s*$|[\r\n]`)
)

// connectionPasswords returns the passwords in URLs, connection strings and documents, both as
// written and decoded. Most values, such as PATH, lack the signs that each search asks for first.
func connectionPasswords(value string) []string {
	found := append(userinfoPasswords(value), documentPasswords(value)...)
	if strings.Contains(value, "AWS_SESSION_TOKEN") {
		for _, match := range mongoToken().FindAllStringSubmatch(value, -1) {
			found = append(found, match[1])
		}
	}
	for _, setting := range passwordSettings(value) {
		found = append(found, setting.passwords...)
	}
	for _, written := range found {
		if decoded, err := url.PathUnescape(written); err == nil && decoded != written {
			found = append(found, decoded)
		}
	}
	return found
}

func userinfoPasswords(value string) (found []string) {
	if !strings.Contains(value, "@") {
		return nil
	}
	for _, userinfo := range userinfos {
		for _, match := range userinfo().FindAllStringSubmatch(value, -1) {
			// In an image's name:tag@digest, the tag is no password.
			if !strings.Contains(value, match[1]+"@sha256:") {
				found = append(found, match[1])
			}
		}
	}
	return found
}

// isPasswordName is narrower than IsCredentialName, since it judges text that nobody called a secret.
func isPasswordName(name string) bool {
	if !passwordName().MatchString(name) {
		return false
	}
	words := wordsOf(name)
	return !slices.Contains(switchWords, words[0]) && !endsWithAny(words[len(words)-1], lookalikes)
}

// shortPasswordSettings returns, name and all, the settings whose password is too short to be masked alone.
func shortPasswordSettings(value string) []string {
	var found []string
	for _, setting := range passwordSettings(value) {
		if !slices.ContainsFunc(setting.passwords, func(p string) bool { return len(squeeze(p)) >= shortestWord }) {
			found = append(found, setting.written)
		}
	}
	return found
}

// HasPasswordSetting reports whether text is a connection string with a
// password in it. A shell's reference to a variable is none.
func HasPasswordSetting(text string) bool {
	return slices.ContainsFunc(passwordSettings(text), func(s setting) bool {
		return !strings.HasPrefix(s.passwords[0], "$") && s.passwords[0] != "true" && s.passwords[0] != "false"
	})
}

// setting is one NAME=password of a connection string.
type setting struct {
	written string
	// passwords is what the drivers may take its value for. There is at least one.
	passwords []string
}

func passwordSettings(text string) []setting {
	if !strings.Contains(text, "=") {
		return nil
	}
	var settings []setting
	for _, at := range passwordSetting().FindAllStringSubmatchIndex(text, -1) {
		separator, name, rest := text[at[2]:at[3]], text[at[4]:at[5]], text[at[1]:]
		if !isPasswordName(name) && !strings.EqualFold(name, "sig") || strings.ContainsAny(separator, `(:/{="'`) && !plainPassword().MatchString(name) {
			continue
		}
		passwords, length := quotedPasswords(rest)
		if length == 0 {
			passwords, length = barePasswords(separator, rest)
		}
		passwords = slices.DeleteFunc(passwords, func(p string) bool { return p == "" })
		if len(passwords) > 0 {
			settings = append(settings, setting{text[at[4] : at[1]+length], passwords})
		}
	}
	return settings
}

func quotedPasswords(text string) (passwords []string, length int) {
	for _, quoting := range quotedValues {
		if match := quoting.syntax().FindStringSubmatch(text); match != nil {
			passwords, length = append(passwords, match[1], quoting.unquote.Replace(match[1])), max(length, len(match[0]))
		}
	}
	return passwords, length
}

// barePasswords tells where a value ends by what came before its name: a URL's
// query parts its settings with &, ODBC and .NET with ;, PostgreSQL with spaces, and Redis with commas.
func barePasswords(separator, text string) (passwords []string, length int) {
	end := spacedSetting
	switch {
	case separator == "":
		end = anySetting
	case separator == "?" || separator == "&":
		end = querySeparator
	case separator[0] == ';':
		end = listSeparator
	case strings.TrimSpace(separator) != "":
		end = enclosedSetting
	}
	whole := strings.TrimSpace(end().Split(text, 2)[0])
	return []string{whole, anySeparator().Split(whole, 2)[0], commaSetting().Split(whole, 2)[0]}, len(whole)
}
