package unit

import (
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// maxNameLength keeps a name usable as that of a file or a Git ref.
const maxNameLength = 200

var nameSyntax = lazy.Regexp(`^[a-z0-9][a-z0-9_-]*$`)

// CheckName returns a finding unless name may name a project, an environment or
// a unit. what says which it is, for the message.
func CheckName(what, name string) error {
	if len(name) <= maxNameLength && nameSyntax().MatchString(name) {
		return nil
	}
	return finding.Errorf(CodeName, "%.*q is not a valid %s name", maxNameLength, name, what).
		WithHint("use up to %d lower-case letters, digits, - and _, and start with a letter or a digit", maxNameLength)
}
