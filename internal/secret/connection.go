package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	urlUserinfo = regexp.MustCompile(`(?:://|^)[^\s/:@]*:([^\s/]+)@`)
	urlToken    = regexp.MustCompile(`https?://([^\s/:@]{20,})@`)
	// passwordSetting captures the separator before a setting, and its name.
	passwordSetting = regexp.MustCompile(`(?i)(^|[?&]|;\s*|\s)([\w.-]*` +
		`(?:password|passwd|pwd|passphrase|secret|token|api[_-]?key|accountkey|accesskey|sharedaccesssignature)|sig)[ \t]*=[ \t]*`)

	// quotedValues capture a value in each way of quoting it, and undo its escapes.
	quotedValues = []struct {
		syntax  *regexp.Regexp
		unquote *strings.Replacer
	}{
		{regexp.MustCompile(`^'((?:[^'\\]|\\.)*)'`), strings.NewReplacer(`\'`, `'`, `\\`, `\`)},
		{regexp.MustCompile(`^"((?:[^"\\]|\\.)*)"`), strings.NewReplacer(`\"`, `"`, `\\`, `\`)},
		{regexp.MustCompile(`^'((?:[^']|'')*)'`), strings.NewReplacer(`''`, `'`)},
		{regexp.MustCompile(`^"((?:[^"]|"")*)"`), strings.NewReplacer(`""`, `"`)},
		{regexp.MustCompile(`^\{((?:[^}]|\}\})*)\}`), strings.NewReplacer(`}}`, `}`)},
	}

	anySeparator   = regexp.MustCompile(`[\s&;]`)
	querySeparator = regexp.MustCompile(`[\s&]`)
	listSeparator  = regexp.MustCompile(`[;\r\n]`)
	spacedSetting  = regexp.MustCompile(`\s+[\w.-]+\s*=|\s+-|;\s*$|[\r\n]`)
	anySetting     = regexp.MustCompile(spacedSetting.String() + `|;\s*[\w ]+=`)
)

// connectionPasswords returns the passwords in URLs and connection strings,
// both as written and decoded.
func connectionPasswords(value string) []string {
	var found []string
	for _, match := range urlUserinfo.FindAllStringSubmatch(value, -1) {
		// In an image's name:tag@digest, the tag is no password.
		if !strings.Contains(value, match[0]+"sha256:") {
			found = append(found, match[1])
		}
	}
	for _, match := range urlToken.FindAllStringSubmatch(value, -1) {
		found = append(found, match[1])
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
	var settings []setting
	for _, at := range passwordSetting.FindAllStringSubmatchIndex(text, -1) {
		separator, name, rest := text[at[2]:at[3]], text[at[4]:at[5]], text[at[1]:]
		passwords, length := quotedPasswords(rest)
		if length == 0 {
			passwords, length = barePasswords(separator, rest)
		}
		passwords = slices.DeleteFunc(passwords, func(p string) bool { return p == "" })
		if len(passwords) > 0 && !slices.Contains(switchWords, wordsOf(name)[0]) {
			settings = append(settings, setting{text[at[4] : at[1]+length], passwords})
		}
	}
	return settings
}

func quotedPasswords(text string) (passwords []string, length int) {
	for _, quoting := range quotedValues {
		if match := quoting.syntax.FindStringSubmatch(text); match != nil {
			passwords, length = append(passwords, match[1], quoting.unquote.Replace(match[1])), max(length, len(match[0]))
		}
	}
	return passwords, length
}

// barePasswords tells where a value ends by what came before its name: a URL's
// query parts its settings with &, ODBC and .NET with ;, and PostgreSQL with spaces.
func barePasswords(separator, text string) (passwords []string, length int) {
	end := spacedSetting
	switch {
	case separator == "":
		end = anySetting
	case separator == "?" || separator == "&":
		end = querySeparator
	case separator[0] == ';':
		end = listSeparator
	}
	whole := strings.TrimSpace(end.Split(text, 2)[0])
	return []string{whole, anySeparator.Split(text, 2)[0]}, len(whole)
}
