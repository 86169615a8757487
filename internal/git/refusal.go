package git

import (
	"errors"
	"slices"
	"strings"

	"nyl/internal/lazy"
)

var (
	// refusedRef matches the reasons that hooks and hosts give for a rule. A lock
	// or a full disk on the server is reported in the same form, but may pass.
	refusedRef = lazy.Regexp(`(?m)^ ! \[remote rejected\] .* \((.*(?i:declin|denied|deny|prohibit|protected|refus|not allowed|not permitted|violation).*)\)$`)
	// refusedAccount matches a host that takes no push at all from this account.
	refusedAccount = lazy.Regexp(`The requested URL returned error: 403|Permission to \S+ denied.*|You are not allowed to push.*`)
	hostLine       = lazy.Regexp(`(?m)^remote: +(\S.*?) *$`)
)

// Refusal returns the words with which a host refused a push, and false for any
// other failure, such as one of the network.
func Refusal(err error) (said string, refused bool) {
	failed, ok := errors.AsType[*Error](err)
	if !ok {
		return "", false
	}
	reason := refusedAccount().FindString(failed.Stderr)
	if match := refusedRef().FindStringSubmatch(failed.Stderr); match != nil {
		reason = match[1]
	}
	if reason == "" {
		return "", false
	}
	var lines []string
	for _, match := range hostLine().FindAllStringSubmatch(failed.Stderr, -1) {
		if !slices.Contains(lines, match[1]) {
			lines = append(lines, match[1])
		}
	}
	if lines == nil {
		return reason, true
	}
	return strings.Join(lines, " "), true
}
