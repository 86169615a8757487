package worker

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"nyl/internal/driver"
)

// recentBytes is how much of a step's transcript is searched for the errors that may be retried.
const recentBytes = 64 << 10

// recent keeps the end of what the current step has logged, which is masked.
type recent struct {
	mu   sync.Mutex
	text []byte
}

func (r *recent) add(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.text = append(append(r.text, line...), '\n'); len(r.text) > 2*recentBytes {
		r.text = slices.Clone(r.text[len(r.text)-recentBytes:])
	}
}

// take returns the text, and begins the next step.
func (r *recent) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := string(r.text[max(0, len(r.text)-recentBytes):])
	r.text = nil
	return text
}

// transientMatch returns the pattern by which a failure may be retried, or "". No pattern
// counts after a failure that may have left something which the state does not know.
func transientMatch(result *Result, transcript string, patterns []string) string {
	failure := result.Failure
	if failure.NonRetryable || failure.Uncertain || result.Interrupted || result.Rescued != "" ||
		failure.Findings.Has(driver.CodeCreateUnconfirmed) || failure.Findings.Has(CodeTimeout) {
		return ""
	}
	for _, f := range failure.Findings {
		transcript += f.Message + "\n"
	}
	unwrapped := strings.Join(strings.Fields(transcript), " ") // the tools wrap their diagnostics
	for _, pattern := range patterns {
		if compiled, err := regexp.Compile(pattern); err == nil && (compiled.MatchString(transcript) || compiled.MatchString(unwrapped)) {
			return pattern
		}
	}
	return ""
}
