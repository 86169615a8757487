package reconcile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nyl/internal/command"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/lifecycle"
	"nyl/internal/project"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/runner/local"
	"nyl/internal/testenv"
	"nyl/internal/unit"
	"nyl/internal/worker"
)

// TestMain lets the test binary serve as the engine's worker.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == worker.Argument {
		os.Exit(worker.Serve(driver.Set{command.Driver()}))
	}
	m.Run()
}

type unobserved struct{}

func (unobserved) RunStarted(int)                        {}
func (unobserved) RunEnded()                             {}
func (unobserved) UnitStarted(unit.ID)                   {}
func (unobserved) UnitProgress(unit.ID, driver.Progress) {}
func (unobserved) UnitLine(unit.ID, string)              {}
func (unobserved) UnitEnded(unit.ID, *report.Unit)       {}
func (unobserved) Notice(string)                         {}

// syncedProject is a reconciled project, whose engine reads the clock that the test sets.
type syncedProject struct {
	t       *testing.T
	engine  *engine.Engine
	options engine.Options
	now     time.Time
	// checks is a file that gets a line for each check.
	checks string
}

func newSyncedProject(t *testing.T, sync string, start time.Time) *syncedProject {
	repo, scratch := testenv.NewRepo(t), testenv.TempDir(t)
	p := &syncedProject{t: t, options: engine.Options{Dir: repo.Dir}, now: start, checks: filepath.Join(scratch, "checks")}
	repo.Write("nyl.toml", "")
	repo.Write("app.yaml", fmt.Sprintf(`
apiVersion: units.gitops.nyl/v1
kind: Command
metadata: {name: app}
spec:
  command: ["true"]
  verify: [sh, -c, 'echo >>"$0"', %q]
  env: {values: {GORACE: atexit_sleep_ms=0}} # or each worker of a race build lingers for a second
  sync: %s
`, p.checks, sync))
	repo.Commit("Add app")
	p.engine = &engine.Engine{
		Drivers: driver.Set{command.Driver()}, Observer: unobserved{}, Now: func() time.Time { return p.now },
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "NYL_RUN_DIR=" + filepath.Join(scratch, "run"), "NYL_CACHE_DIR=" + filepath.Join(scratch, "cache")},
	}
	p.engine.NewRunner = func(opened *project.Project) runner.Runner {
		return local.New(local.Project{Name: opened.Config.Name, Drivers: opened.Drivers, Folders: opened.Folders, Objects: opened.Repo}, local.Host{Environ: p.engine.Environ, Observer: unobserved{}})
	}
	p.want(reconcile.Reconcile(t.Context(), p.engine, reconcile.Options{Common: p.options}))
	return p
}

func (p *syncedProject) want(result *report.Report) *report.Report {
	p.t.Helper()
	if result.ExitCode != report.ExitDone {
		p.t.Fatalf("%s exits %d: %v %+v", result.Command, result.ExitCode, result.Findings, result.Units["app"])
	}
	return result
}

// syncAt returns whether a sync at that time ran the unit's check.
func (p *syncedProject) syncAt(now time.Time) bool {
	p.t.Helper()
	p.now = now
	before, _ := os.ReadFile(p.checks) // absent before the first
	result := p.want(reconcile.Sync(p.t.Context(), p.engine, p.options))
	after, _ := os.ReadFile(p.checks)
	if len(after) == len(before) {
		return false
	}
	entry := result.Units["app"]
	if len(after) != len(before)+1 || entry.State != lifecycle.StateCurrent || entry.Executed || !entry.LastVerified.Equal(now) {
		p.t.Fatalf("%d checks at %s left %+v", len(after)-len(before), now, entry)
	}
	return true
}

// Berlin's clocks go from 02:00 to 03:00 at 01:00 UTC on 29 March 2026, and
// from 03:00 back to 02:00 at 01:00 UTC on 25 October.
func TestSyncFollowsItsSchedule(t *testing.T) {
	testenv.Use(t)
	for name, c := range map[string]struct {
		sync string
		// times is when sync runs, in UTC. A star marks those that must check the unit.
		times []string
	}{
		"a period starts at the last check": {`{period: 30m}`,
			[]string{"06-01 10:00:00*", "06-01 10:29:59", "06-01 10:40:00*", "06-01 11:00:00", "06-01 11:10:00*"}},
		"missed periods run once": {`{period: 1d}`,
			[]string{"06-01 10:00:00*", "06-09 12:00:00*", "06-09 12:00:01"}},
		"six fields start with seconds": {`{schedule: "15 0 6 * * *"}`,
			[]string{"06-01 05:00:00*", "06-01 06:00:14", "06-01 06:00:15*", "06-01 06:00:16"}},
		"a local hour moves with the clocks": {`{schedule: "0 6 * * *", timezone: Europe/Berlin}`,
			[]string{"03-28 05:00:00*", "03-29 03:59:59", "03-29 04:00:00*", "03-29 05:00:00"}},
		"a skipped time is due at the jump": {`{schedule: "30 2 * * *", timezone: Europe/Berlin}`,
			[]string{"03-28 01:30:00*", "03-29 00:59:59", "03-29 01:00:00*", "03-29 01:30:00", "03-30 00:30:00*"}},
		"a repeated time is due once": {`{schedule: "30 2 * * *", timezone: Europe/Berlin}`,
			[]string{"10-24 00:30:00*", "10-25 00:30:00*", "10-25 01:30:00", "10-26 00:30:00", "10-26 01:30:00*"}},
		"an hourly schedule keeps the repeated hour": {`{schedule: "30 * * * *", timezone: Europe/Berlin}`,
			[]string{"10-25 00:30:00*", "10-25 01:29:59", "10-25 01:30:00*"}},
		"a disabled schedule never runs": {`{enabled: false, period: 1m}`,
			[]string{"06-01 10:00:00", "06-02 10:00:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newSyncedProject(t, c.sync, time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC))
			var got []string
			for _, written := range c.times {
				written = strings.TrimSuffix(written, "*")
				now, err := time.Parse(time.DateTime, "2026-"+written)
				if err != nil {
					t.Fatal(err)
				}
				if p.syncAt(now) {
					written += "*"
				}
				got = append(got, written)
			}
			if !slices.Equal(got, c.times) {
				t.Errorf("got %q, want %q", got, c.times)
			}
		})
	}
}
