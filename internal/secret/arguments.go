package secret

import (
	"slices"
	"strings"

	"nyl/internal/lazy"
)

var plainWord = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// ShellWords joins words so that a user can paste them into a shell, whatever they hold.
func ShellWords(words ...string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if !plainWord().MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// MaskArguments returns a command line that may be recorded. Beside the known
// secrets it hides the value of every -var, since nothing marks those, and of
// each NAME=value whose name is a credential's.
func (m *Masker) MaskArguments(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		prefix, setting := "", arg
		if flag, rest, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(flag, "-") && strings.Contains(rest, "=") {
			prefix, setting = flag+"=", rest
		}
		isVariable := strings.Trim(prefix, "-=") == "var" || i > 0 && strings.TrimLeft(args[i-1], "-") == "var"
		if name, _, ok := strings.Cut(setting, "="); ok && (isVariable || IsCredentialName(strings.TrimLeft(name, "-"))) {
			arg = prefix + name + "=" + Hidden
		}
		masked[i] = hidePasswords(m.Mask(arg), connectionPasswords(arg))
	}
	return masked
}

// hidePasswords comes after masking: a short password would break up a known
// secret that holds it. One that masking has altered is found anew.
func hidePasswords(masked string, passwords []string) string {
	passwords = append(connectionPasswords(masked), passwords...)
	slices.SortStableFunc(passwords, func(a, b string) int { return len(b) - len(a) })
	for _, password := range passwords {
		if password != "" {
			masked = strings.ReplaceAll(masked, password, Hidden)
		}
	}
	return masked
}
