package relay

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"nyl/internal/testenv"
)

const fixtureSource = testenv.FixtureSource

// fixtureMirror is a filesystem mirror with the provider of test/provider, built on first use.
var fixtureMirror struct {
	dir, executable string
	once            sync.Once
	err             error
}

func TestMain(m *testing.M) {
	if config := os.Getenv(doomedVariable); config != "" {
		runDoomedWorker(config)
	}
	fixtureMirror.dir, fixtureMirror.err = os.MkdirTemp("", "nyl-mirror")
	defer os.RemoveAll(fixtureMirror.dir)
	m.Run()
}

func fixtureExecutable(t *testing.T) string {
	t.Helper()
	must(t, fixtureMirror.err)
	fixtureMirror.once.Do(func() { fixtureMirror.executable = testenv.InstallFixture(t, fixtureMirror.dir) })
	return fixtureMirror.executable
}

// bench is the folders and the environment of a relay for the fixture.
type bench struct {
	t       *testing.T
	config  Config
	journal string
}

func newBench(t *testing.T, env ...string) *bench {
	t.Helper()
	root := testenv.TempDir(t)
	b := &bench{t: t, journal: filepath.Join(root, "journal")}
	b.config = Config{
		Providers: []Provider{{Source: fixtureSource, Executable: fixtureExecutable(t), Hash: "h1:fixture"}},
		Dir:       filepath.Join(root, "module"), SocketDir: root, CacheDir: filepath.Join(root, "schemas"),
		Env: append(append(testenv.Environ(t), "TMPDIR="+root, "FIXTURE_JOURNAL="+b.journal), env...),
	}
	must(t, os.Mkdir(b.config.Dir, 0o700))
	return b
}

// start returns a relay that is closed with the test, and must then have left nothing.
func (b *bench) start(types Types) *Relay {
	b.t.Helper()
	b.config.Types = types
	r, err := Start(b.t.Context(), b.config)
	must(b.t, err)
	b.t.Cleanup(func() {
		must(b.t, r.Close())
		if left := living(b.pids("start")); len(left) > 0 {
			b.t.Errorf("the processes %v outlived the relay", left)
		}
		if _, err := os.Stat(r.socketDir); err == nil {
			b.t.Error("the sockets outlived the relay")
		}
	})
	return r
}

// pids returns the process of each event in the journal that starts with the prefix.
func (b *bench) pids(prefix string) []int {
	journal, _ := os.ReadFile(b.journal) // there is none until a process starts
	var pids []int
	for line := range strings.Lines(string(journal)) {
		if number, event, _ := strings.Cut(line, " "); strings.HasPrefix(event, prefix) {
			pid, _ := strconv.Atoi(number)
			pids = append(pids, pid)
		}
	}
	return pids
}

func (b *bench) wantEvents(prefix string, want int) {
	b.t.Helper()
	if got := b.pids(prefix); len(got) != want {
		b.t.Fatalf("%q happened in the processes %v, want it %d times", prefix, got, want)
	}
}

func (b *bench) awaitEvent(prefix string) {
	b.t.Helper()
	waitFor(b.t, prefix, func() bool { return len(b.pids(prefix)) > 0 })
}

func living(pids []int) []int {
	var alive []int
	for _, pid := range pids {
		if syscall.Kill(pid, 0) == nil {
			alive = append(alive, pid)
		}
	}
	return alive
}

func waitFor(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(strings.Join(strings.Fields(err.Error()), " "), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}

func wantQuiet(t *testing.T, report Report) {
	t.Helper()
	if len(report.Crashes)+len(report.Refusals)+len(report.Warnings) > 0 {
		t.Fatalf("got the report %+v, want an empty one", report)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
