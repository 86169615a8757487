package reconcile

import (
	"context"

	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// History returns the audit trail, newest first: of one unit, or of all if name is empty.
func (e *Engine) History(ctx context.Context, o Options, name unit.Name, limit int) *Report {
	return e.inEnvironment(ctx, "history", o, func(env *environment) error {
		entries, err := env.store.History(ctx, env.name, name, limit)
		if err == nil && len(entries) == 0 && name != "" {
			err = env.requireKnown(name)
		}
		if err == nil && len(entries) == 0 {
			env.report.Sayf("nothing is recorded yet")
		}
		for _, entry := range entries {
			env.report.History = append(env.report.History, historyEntry(entry))
		}
		return err
	})
}

func historyEntry(e receipt.Entry) HistoryEntry {
	return HistoryEntry{Commit: e.Commit, At: e.At.UTC(), By: e.Who, Units: append([]unit.Name{}, e.Units...), Summary: e.Subject, Details: e.Body}
}
