package view

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// transcript is an output that a test may read while the console writes.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// during plays a run of three units on a clock that only pass moves.
func during(t *testing.T, o ConsoleOptions, play func(*testing.T, *Console)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		o.Now = time.Now
		c := NewConsole(o)
		c.RunStarted(3)
		defer c.RunEnded()
		play(t, c)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func wantText(t *testing.T, got fmt.Stringer, want string) {
	t.Helper()
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func succeeded(after time.Duration) *report.Unit {
	return &report.Unit{State: lifecycle.StateCurrent, Executed: true, Elapsed: after}
}

func TestOnlyASilentUnitGivesASignOfLife(t *testing.T) {
	var out transcript
	during(t, ConsoleOptions{Out: &out}, func(_ *testing.T, c *Console) {
		c.UnitStarted(inProd("db"))
		c.UnitStarted(inProd("web"))
		c.UnitProgress(inProd("db"), driver.Progress{Step: "apply", Done: 2, Total: 5})
		for range 3 {
			pass(21 * time.Second)
			c.UnitLine(inProd("web"), "working")
		}
		c.UnitEnded(inProd("db"), succeeded(63*time.Second))
		c.UnitEnded(inProd("web"), succeeded(1500*time.Millisecond))
		c.UnitEnded(inProd("never-started"), &report.Unit{State: lifecycle.StateBlocked})
		pass(time.Hour)
	})
	wantText(t, &out, `[web] working
[db] still running: apply  30s  2/5 resources
[web] working
[db] still running: apply  1m0s  2/5 resources
[web] working
[db] applied after 1m3s
[web] applied after 1.5s
`)
}

func TestAQuietUnitShowsItsLastLinesOnlyIfItFails(t *testing.T) {
	var out transcript
	during(t, ConsoleOptions{Out: &out, Quiet: true}, func(_ *testing.T, c *Console) {
		c.UnitStarted(inProd("db"))
		c.UnitStarted(inProd("web"))
		for i := range 100 {
			c.UnitLine(inProd("db"), fmt.Sprint("line ", i))
			c.UnitLine(inProd("web"), "chatter")
		}
		pass(silence)
		c.UnitEnded(inProd("web"), succeeded(time.Second))
		c.UnitEnded(inProd("db"), &report.Unit{State: lifecycle.StateFailed, Findings: finding.List{finding.Errorf("NYL-X", "no quota")}})
	})
	var want strings.Builder
	want.WriteString("[db] still running: starting  30s\n[web] still running: starting  30s\n[web] applied after 1.0s\n")
	for i := 100 - tailLines; i < 100; i++ {
		fmt.Fprintf(&want, "[db] line %d\n", i)
	}
	wantText(t, &out, want.String()+"[db] error NYL-X: no quota\n[db] failed after 0.0s\n")
}

func TestAUnitLogIsPrivateWholeAndReplacesALink(t *testing.T) {
	dir, other := t.TempDir(), filepath.Join(t.TempDir(), "other")
	log := filepath.Join(dir, "production", "db.log")
	for _, err := range []error{os.Mkdir(filepath.Dir(log), 0o700), os.WriteFile(other, []byte("mine"), 0o644), os.Symlink(other, log)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	during(t, ConsoleOptions{Out: io.Discard, Quiet: true, LogDir: dir}, func(_ *testing.T, c *Console) {
		for _, job := range []string{"verify", "repair"} {
			c.UnitStarted(inProd("db"))
			c.UnitLine(inProd("db"), job)
			c.UnitEnded(inProd("db"), succeeded(0))
		}
	})
	for file, want := range map[string]string{log: "verify\nrepair\n", other: "mine"} {
		if got, err := os.ReadFile(file); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", file, got, err, want)
		}
	}
	if info, err := os.Lstat(log); err != nil || info.Mode() != 0o600 {
		t.Errorf("the log is %v (%v)", info, err)
	}
}

func TestOnlyAWholeYesApproves(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "n\n": false, "yeah\n": false, "y": false, "": false} {
		c := NewConsole(ConsoleOptions{Out: io.Discard, Answers: strings.NewReader(answer)})
		if got := c.Confirm(t.Context(), inProd("db"), &report.Unit{}); got != want {
			t.Errorf("the answer %q gave %t", answer, got)
		}
	}
}

func TestOutputAndOtherQuestionsWaitForAnAnswer(t *testing.T) {
	var out transcript
	during(t, ConsoleOptions{Out: &out}, func(t *testing.T, c *Console) {
		answers, keyboard := io.Pipe()
		defer keyboard.Close()
		c.Answers = answers
		ctx, interrupt := context.WithCancel(t.Context())
		approved := make(chan bool, 2)
		c.UnitStarted(inProd("web"))
		go func() { approved <- c.Confirm(ctx, inProd("db"), &report.Unit{}) }()
		synctest.Wait()
		go func() { approved <- c.Confirm(ctx, inProd("old"), &report.Unit{Operation: driver.OperationDestroy}) }()
		c.UnitLine(inProd("web"), "meanwhile")
		pass(time.Second)
		if !strings.HasSuffix(out.String(), "Apply this plan to db? [y/N] ") {
			t.Errorf("the question is not the last word:\n%s", &out)
		}

		fmt.Fprintln(keyboard, "y")
		pass(time.Second)
		if !<-approved || !strings.Contains(out.String(), "[web] meanwhile\n") || !strings.HasSuffix(out.String(), "Destroy old? [y/N] ") {
			t.Errorf("after the first answer:\n%s", &out)
		}
		if interrupt(); <-approved {
			t.Error("an interrupt approved a plan")
		}
	})
}

func inProd(name unit.Name) unit.ID { return unit.ID{Environment: "production", Unit: name} }
