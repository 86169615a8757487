package query

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// History returns the audit trail, newest first: of one unit, or of all if name is empty.
func History(ctx context.Context, e *engine.Engine, o engine.Options, name unit.Name, limit int) *report.Report {
	return e.InEnvironment(ctx, "history", o, func(env *engine.Environment) error {
		entries, err := env.Store.History(ctx, env.Name, name, limit)
		if err == nil && len(entries) == 0 && name != "" {
			err = env.RequireKnown(name)
		}
		if err == nil && len(entries) == 0 {
			env.Command.Report.Sayf("nothing is recorded yet")
		}
		for _, entry := range entries {
			env.Command.Report.History = append(env.Command.Report.History, historyEntry(entry))
		}
		return err
	})
}

func historyEntry(e receipt.Entry) report.HistoryEntry {
	return report.HistoryEntry{Commit: e.Commit, At: e.At.UTC(), By: e.Who, Units: append([]unit.Name{}, e.Units...), Summary: e.Subject, Details: e.Body}
}
