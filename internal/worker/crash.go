package worker

import (
	"strings"

	"nyl/internal/lazy"
)

const (
	maxCrashBytes = 16 << 10
	maxCrashLines = 12
)

// safeCrashLine matches the runtime's own words, and places in the code.
var safeCrashLine = lazy.Regexp(`(?m)^(fatal error: [a-z :]+|panic: runtime error: [a-z ]+|\t\S+\.go:\d+)`)

// crashReport is the start of a worker's standard error. Only the runtime writes
// there, past the masker, so no value in it may be shown.
type crashReport struct{ start []byte }

func (c *crashReport) Write(data []byte) (int, error) {
	c.start = append(c.start, data[:min(len(data), maxCrashBytes-len(c.start))]...)
	return len(data), nil
}

func (c *crashReport) String() string {
	return strings.Join(safeCrashLine().FindAllString(string(c.start), maxCrashLines), "\n")
}
