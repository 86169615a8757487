package harness

import (
	"path/filepath"
	"testing"

	"nyl/internal/testenv"
)

// raceSettings makes nyl and its workers write the race detector's reports to
// files, each of which fails the test. Exit statuses and output would not do: a
// worker's are seen only if it crashes, and tests kill nyl on purpose.
func raceSettings(t testing.TB) []string {
	t.Helper()
	if !withRace {
		return nil
	}
	prefix := filepath.Join(testenv.TempDir(t), "race")
	t.Cleanup(func() {
		reports, err := filepath.Glob(prefix + ".*")
		must(t, err)
		for _, report := range reports {
			t.Errorf("the race detector reported:\n%s", readFile(t, report))
		}
	})
	// By default each process sleeps for a second before it exits.
	return []string{"GORACE=atexit_sleep_ms=0 log_path=" + prefix}
}
