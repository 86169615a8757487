package relay

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"nyl/internal/tofu/relay/plugin"
)

// Report says what the tool's own output does not. None of its text is masked.
type Report struct {
	// Crashes are the processes that failed to start, or ended before they were
	// asked to. Their calls failed, and may have had effects that no state records.
	Crashes []Crash
	// Refusals say why the relay itself failed calls. Without the relay, they might have worked.
	Refusals []string
	// Warnings changed no result.
	Warnings []string
}

// Crash is the failure of one provider process.
type Crash struct {
	Source string
	plugin.Crash
}

// incidents collects the next Report.
type incidents struct {
	mu     sync.Mutex
	report Report
}

func (i *incidents) crashed(source string, err error) {
	crash, ok := errors.AsType[*plugin.Crash](err)
	if !ok {
		crash = &plugin.Crash{Cause: err.Error()}
	}
	note(i, &i.report.Crashes, Crash{source, *crash})
}

func (i *incidents) refused(reason string) { note(i, &i.report.Refusals, reason) }

func (i *incidents) cacheUnwritable(err error) {
	note(i, &i.report.Warnings, fmt.Sprintf("a provider's schema could not be added to the cache: %v", err))
}

// note adds to one of the report's lists, unless that already says the same.
func note[T comparable](i *incidents, list *[]T, incident T) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !slices.Contains(*list, incident) {
		*list = append(*list, incident)
	}
}

func (i *incidents) take() Report {
	i.mu.Lock()
	defer i.mu.Unlock()
	report := i.report
	i.report = Report{}
	return report
}
