package worker

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

func TestSuccessIsMaskedAndSaved(t *testing.T) {
	t.Setenv("UNADMITTED", "1")
	dir := t.TempDir()
	job := newJob("plain", dir)
	job.Admitted.Variables = append(job.Admitted.Variables, "TOKEN=admitted-canary")
	job.Admitted.Sensitive, job.Request.Secrets = []string{"admitted-canary"}, map[string]string{"key": "request-canary"}
	var log []string
	job.Log = func(line string) { log = append(log, line) }
	p := started(t.Context(), t, job)

	plan, _, failure := p.Plan()
	if failure != nil {
		t.Fatal(failure.Failure)
	}
	if plan.Text != "~ ***" || plan.Changes[0].Address != `a.b["***"]` || plan.Warnings[0] != finding.Warnf("W", "***").InField("/files") {
		t.Errorf("plan: %+v", plan)
	}
	ceiling, _ := gitCeiling(job.Request.Folders, nil)
	want, _ := json.Marshal(slices.Concat(job.Admitted.Variables[:2], []string{"TOKEN=***", "TMPDIR=" + p.scratch.temp(), ceiling}))
	if !slices.Equal(log, []string{string(want), "***"}) {
		t.Errorf("log: %q, want the environment %s", log, want)
	}
	for _, folder := range []string{string(p.scratch), job.Folder} {
		if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is not private: %v", folder, err)
		}
	}
	if result := p.Apply(); result.Failure != nil || result.Outcome.ToolVersion != "1.2.3" || p.Close() != "" {
		t.Errorf("result: %+v", result)
	}
	if saved, err := Collect(t.Context(), job.Folder, nil); err != nil || saved == nil || saved.Outcome.ToolVersion != "1.2.3" {
		t.Errorf("collected %+v, %v", saved, err)
	}
	if _, err := Start(t.Context(), job); err == nil {
		t.Error("an attempt's folder was used twice")
	}
	wantCleanEnd(t, dir)
}

func TestFailures(t *testing.T) {
	for behaviour, code := range map[string]finding.Code{"panic": finding.Internal, "crash": CodeWorkerLost, "refused": "E"} {
		t.Run(behaviour, func(t *testing.T) {
			dir := t.TempDir()
			p, _ := planned(t.Context(), t, newJob(behaviour, dir))
			result, refused := p.Apply(), behaviour == "refused"
			f := result.Failure
			if f == nil || !f.Findings.Has(code) || f.Uncertain == refused || f.NonRetryable != refused || strings.Contains(f.Error(), learnt) {
				t.Errorf("failure: %#v", f)
			}
			if exists(result.Rescued) != refused || p.Close() != result.Rescued {
				t.Errorf("rescued %q", result.Rescued)
			}
			wantCleanEnd(t, dir)
		})
	}
}

func TestChecks(t *testing.T) {
	dir := t.TempDir()
	job := newJob("plain", dir)
	job.Checks = []Check{
		{Name: "passes", Command: []string{"test", "-L", "private"}},
		{Name: "objects", Command: []string{"sh", "-c", `cat "$NYL_PLAN_JSON"; exit 1`}},
		{Name: "silent", Command: []string{"false"}},
		{Name: "absent", Command: []string{"./absent"}},
		{Name: "wordy", Command: []string{"seq", "100000"}},
	}
	p := started(t.Context(), t, job)
	_, checks, failure := p.Plan()
	want := []CheckResult{{"passes", true, ""}, {"objects", false, "***"}, {"silent", false, "the check exited with status 1"}}
	if failure != nil || !slices.Equal(checks[:3], want) || checks[3].Passed || len(checks[4].Output) > maxCheckOutput+100 {
		t.Errorf("checks: %.200v, %+v", checks, failure)
	}
	if p.Close(); exists(job.Folder) {
		t.Error("a plan that was not applied left its folder")
	}
	wantCleanEnd(t, dir)
}

func TestPreviewIsNeverApplied(t *testing.T) {
	job := newJob("plain", t.TempDir())
	job.Request.Preview = true
	p, _ := planned(t.Context(), t, job)
	if result := p.Apply(); result.Failure == nil || !result.NotStarted || exists(job.Folder) {
		t.Errorf("result: %+v", result)
	}
}

func TestPrepareRescuesOnClose(t *testing.T) {
	dir := t.TempDir()
	p := started(t.Context(), t, newJob("refused", dir))
	command, sensitive, failure := p.Prepare(driver.Invocation{Args: []string{"state", "list"}})
	if failure != nil || len(command.Args) != 2 || !exists(command.Dir) || !slices.Contains(sensitive, learnt) {
		t.Fatalf("%+v, %q, %+v", command, sensitive, failure)
	}
	if !exists(p.Close()) {
		t.Error("nothing was rescued")
	}
	wantCleanEnd(t, dir)
}

func TestToolsInheritNoPipeOrLock(t *testing.T) {
	job := newJob("plain", t.TempDir())
	lock, err := os.Create(filepath.Join(t.TempDir(), "lock"))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	job.Inherit = []*os.File{lock}
	job.Checks = []Check{{Name: "files", Command: []string{"sh", "-c", `for n in 3 4 5; do if (: >&$n) 2>/dev/null; then echo $n; fi; done`}}}
	if _, checks, _ := started(t.Context(), t, job).Plan(); !slices.Equal(checks, []CheckResult{{"files", true, ""}}) {
		t.Errorf("inherited: %+v", checks)
	}
}

func TestCollectKeepsARescuedState(t *testing.T) {
	folder := attempt(t.TempDir())
	if result, err := Collect(t.Context(), string(folder), nil); result != nil || err != nil {
		t.Errorf("an empty folder gave %+v, %v", result, err)
	}
	for _, file := range []string{folder.rescueFile(), folder.resultFile()} {
		if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if result, err := Collect(t.Context(), string(folder), nil); err != nil || !result.Failure.Uncertain || result.Rescued == "" {
			t.Errorf("with %s: %+v, %v", file, result, err)
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(`{"log":["a"],"progress":{"step":"plan"}}` + "\n" + `{"answer":{"plan":{"warnings":[{}]},"fields":["/a","/b"]}}`))
	f.Add([]byte(`{"answer":{"result":{"failure":{"findings":[{},{}]},"outcome":{"outputs":{"n":1e400}}},"fields":["/a"]}}`))
	f.Add([]byte(`{"answer":{"result":{}}}{"answer":{}}{"ans`))
	f.Fuzz(func(t *testing.T, data []byte) {
		readReplies(bytes.NewReader(data), func(r reply) {
			if a := r.Answer; a != nil && a.answers(verbPlan) && a.Plan == nil && a.Result.Failure == nil {
				t.Errorf("%s passes for a plan", data)
			}
			var again bytes.Buffer
			newOutbox(&again).send(r)
			if !readReplies(&again, func(reply) {}) {
				t.Errorf("%s can be read, but not once it is written again", data)
			}
		})
	})
}

// BenchmarkFlood passes 200 MB through a worker. Its peak memory is in the system's unit.
func BenchmarkFlood(b *testing.B) {
	b.SetBytes(200 << 20)
	for b.Loop() {
		p, _ := planned(b.Context(), b, newJob("flood", b.TempDir()))
		p.Apply()
		p.Close()
		b.ReportMetric(float64(p.command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss), "maxrss")
	}
}
