package unit

import (
	"cmp"
	"regexp"
	"strconv"
	"time"

	"nyl/internal/unit/exact"
)

// Retry says after which errors an execution is made again, within the same run.
type Retry struct {
	// Errors is regular expressions.
	Errors []string `json:"errors"`
	// Attempts counts the first one too.
	Attempts int      `json:"attempts"`
	Delay    Duration `json:"delay,omitempty"`
}

func (r *report) retry(n exact.Node) *Retry {
	const defaultAttempts, defaultDelay = 3, Duration(10 * time.Second)
	if !n.IsMap() {
		return nil
	}
	for _, pattern := range n.Field("errors").Items() {
		if _, err := regexp.Compile(pattern.Text); err != nil && isKnownText(pattern) {
			r.invalid(pattern, `write a regular expression in Go's syntax, with \ before a bracket that is text`, "a pattern of retry.errors is at fault: %v", err)
		}
	}
	attempts, _ := strconv.Atoi(n.Field("attempts").Value().Text()) // zero if unset
	return &Retry{Errors: n.Field("errors").Texts(), Attempts: cmp.Or(attempts, defaultAttempts), Delay: cmp.Or(r.span(n.Field("delay")), defaultDelay)}
}
