package tofu

import (
	"fmt"
	"slices"
	"strings"

	"nyl/internal/lazy"
)

var (
	sshDenied = lazy.Regexp(`Permission denied \(|Permission denied, please|Host key verification failed|Could not read from remote repository`)
	// A registry may answer that a private module doesn't exist.
	registryDenied = lazy.Regexp(`(?i)\b40[13]\b|unauthorized|forbidden|requires authentication|rejected the given authentication|module not found`)
	registryWork   = lazy.Regexp(`(?i)registry|(?:install|query available) provider`)
)

// withheldHint names the variables that might have let a denied init in, and
// that nyl has but the unit does not admit. It is empty if there are none.
func withheldHint(diagnostics string, withheld []string) string {
	overSSH := sshDenied().MatchString(diagnostics)
	byRegistry := registryDenied().MatchString(diagnostics) && registryWork().MatchString(diagnostics)
	names := slices.DeleteFunc(slices.Sorted(slices.Values(withheld)), func(name string) bool {
		if strings.HasPrefix(name, "TF_TOKEN_") {
			return !byRegistry
		}
		return !overSSH || !slices.Contains([]string{"SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSH"}, name)
	})
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("access was denied, and the tool did not get %s from nyl's environment; list what it needs under the unit's env.passthrough",
		strings.Join(names, ", "))
}
