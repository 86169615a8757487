package tofu

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/tofu/native"
)

// idle returns an execution that has started no tool.
func idle(t *testing.T, tool config.Tool, backendType string) *execution {
	folder := t.TempDir()
	masker := secret.NewMasker()
	return newExecution(&unitRun{
		kind: kind{tool}, masks: masksFor(masker, nil), host: driver.Host{Log: io.Discard, Masker: masker},
		root:    config.Root{Dir: folder, Module: &module.Module{Backend: &module.Backend{Type: backendType}}},
		request: driver.Request{Operation: driver.OperationApply, Folders: driver.Folders{Private: folder, Source: folder, Worktree: folder, RescueFile: filepath.Join(folder, "rescued")}},
	}, nil)
}

func TestTranscript(t *testing.T) {
	const output = `module.m["a: b"].x.y[0]: Refreshing state... [id=secret]
x.y (deposed object 1a2b): Destroying... [id=secret]
x.y: Still destroying... [id=secret, 10s elapsed]
x.y (local-exec): Creating... [their own text]
x.y: Creation complete after 1m2s [id=secret
more secret]

Warning: held
Apply complete! Resources: 1 added, 0 changed, 0 destroyed.

Outputs:

o = <<EOT
x.y (local-exec): secret
EOT`
	const streamed = `module.m["a: b"].x.y[0]: Refreshing state...
x.y (deposed object 1a2b): Destroying...
x.y: Still destroying... [10s elapsed]
x.y (local-exec): Creating... [their own text]
x.y: Creation complete after 1m2s
`
	var log strings.Builder
	var done []string
	sorter := &transcript{
		log: &log, stepDone: func(address string) { done = append(done, address) },
		provisioners: &provisioners{log: &log, masker: secret.NewMasker()},
	}
	for piece := range slices.Chunk([]byte(output), 7) {
		_, _ = sorter.Write(piece)
	}
	held := sorter.rest()
	if log.String() != streamed || !slices.Equal(done, []string{"x.y"}) {
		t.Errorf("done: %q; streamed:\n%s", done, log.String())
	}
	if !strings.HasPrefix(held, "Warning: held") || strings.Contains(held, "secret") || !sorter.finished {
		t.Errorf("held:\n%s", held)
	}
}

func TestASecretThatTheToolCutsInTwoIsMasked(t *testing.T) {
	for _, waiting := range []bool{false, true} {
		var log strings.Builder
		p := &provisioners{log: &log, masker: secret.NewMasker(), waiting: waiting}
		p.masker.Add("before-and-after")
		for _, line := range []string{"x.a (local-exec): is before-", "x.b (local-exec): other", "x.a (local-exec): and-after."} {
			p.take(line)
		}
		p.release()
		if !strings.HasSuffix(log.String(), "x.a (local-exec): is ***\nx.b (local-exec): other\nx.a (local-exec): ***.\n") {
			t.Errorf("waiting %v:\n%s", waiting, log.String())
		}
	}
}

func TestOnlyTheModulesLinesStayQuoted(t *testing.T) {
	for file, kept := range map[string]bool{
		"main.tf": true, "../m/a.tofu.json": true, "a.tfvars": false, "/vars/prod.json": false, "main.tf.vars": false, "TF_ENCRYPTION": false,
	} {
		got := dropExcerpts("Error: one\n\n  on " + file + " line 9, in x:\n   9: a = [\n  10: quoted\n\nWhy.\n")
		if strings.Contains(got, "quoted") != kept || !strings.Contains(got, file+" line 9") || !strings.HasSuffix(got, "\n\nWhy.\n") {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

func TestASecondInterruptIsUncertain(t *testing.T) {
	exit, _ := errors.AsType[*exec.ExitError](exec.Command("false").Run())
	failed := &callError{exit: exit, cause: exit, stderr: "Two interrupts received. Exiting immediately."}
	if !idle(t, config.OpenTofu, "http").applier.applyFailure(failed, nil).Uncertain {
		t.Error("a tool that left its work in flight counts as an ordinary failure")
	}
}

func TestAPrintedStateIsRescuedAndNeverShown(t *testing.T) {
	const state = "{\n  \"version\": 4,\n  \"lineage\": \"secret \u0085\u202e\"\n}"
	if rest, _ := cutRawState("Error: one\n" + state[:len(state)-1]); strings.Contains(rest, "secret") {
		t.Errorf("a broken state shows: %s", rest)
	}
	e, failed := idle(t, config.OpenTofu, "http"), &callError{cause: errors.New("exit status 1")}
	failed.stderr, failed.state = cutRawState("Error: one\n" + state + "\nError: two\n")
	text := e.applier.applyFailure(failed, e.rescuer.keepUnsavedState(failed)).Error()
	if rescued, _ := os.ReadFile(e.unit.request.Folders.RescueFile); string(rescued) != state {
		t.Errorf("rescued %q", rescued)
	}
	if strings.Contains(text, "secret") || !strings.Contains(text, "Error: two") {
		t.Errorf("got %s", text)
	}
}

func TestAPrintedStateThatCannotBeRescuedIsUncertain(t *testing.T) {
	e := idle(t, config.OpenTofu, "http")
	e.unit.request.Folders.RescueFile = os.DevNull + "/rescued"
	failure := e.rescuer.keepUnsavedState(&callError{state: []byte(`{"version": 4}`)})
	if hint := failure.Findings[0].Hint; !failure.Uncertain || !failure.NonRetryable || !strings.Contains(hint, "import ADDRESS ID") {
		t.Errorf("got %+v", failure)
	}
}

func TestDiagnosticsGetTheirCodes(t *testing.T) {
	const heading = "Error: Error acquiring the state lock\n\nError message: "
	const details = "\nLock Info:\n  ID:        17\n  Who:       ada@build\n"
	for _, test := range []struct {
		backend, stderr string
		want            finding.Code
	}{
		{"local", heading + "resource temporarily unavailable" + details, CodeStateLocked},
		{"http", heading + "HTTP remote state endpoint invalid auth", CodeFailed},
		{"pg", heading + "Workspace is already\nlocked: default" + details, CodeStateLocked},
		{"pg", heading + "driver: bad connection" + details, CodeFailed},
		{"kubernetes", "Error loading state: unexpected EOF", CodeStateChunked},
		{"kubernetes", "Error: Error loading the state: unexpected\nEOF", CodeStateChunked},
		{"s3", "Error loading state: unexpected EOF", CodeFailed},
	} {
		failure := idle(t, config.OpenTofu, test.backend).planner.explainer.explain(&callError{stderr: test.stderr, cause: errors.New("exit status 1")})
		if !failure.Findings.Has(test.want) || failure.NonRetryable != (test.want == CodeStateLocked) {
			t.Errorf("%s, %q: got %v", test.backend, test.stderr, failure)
		}
	}
}

func TestKubernetesLimit(t *testing.T) {
	noise := func(kibibytes int) string {
		data := make([]byte, kibibytes<<10)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		return base64.StdEncoding.EncodeToString(data)
	}
	for name, test := range map[string]struct {
		tool          config.Tool
		before, after string
		want          finding.Severity
	}{
		"compressible":     {config.OpenTofu, "", strings.Repeat("a", 2<<20), ""},
		"near":             {config.OpenTofu, "", noise(950), finding.SeverityWarning},
		"past":             {config.OpenTofu, "", noise(1100), finding.SeverityError},
		"shrinking":        {config.OpenTofu, noise(1200), noise(1100), finding.SeverityWarning},
		"Terraform splits": {config.Terraform, "", noise(1100), finding.SeverityWarning},
	} {
		saved, err := native.ParsePlan(fmt.Appendf(nil,
			`{"format_version": "1.2", "resource_changes": [{"mode": "managed", "change": {"before": %q, "after": %q}}]}`, test.before, test.after))
		if err != nil {
			t.Fatal(err)
		}
		var got finding.Severity
		for _, found := range idle(t, test.tool, "kubernetes").planner.size.checkPlan(saved, driver.Plan{Opaque: true, State: &driver.NativeState{}}) {
			got = found.Severity
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestUsersPaths(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "mine"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"state push -force backup":               "state push -force DIR/backup",
		"state push -":                           "state push -",
		"state push":                             "state push",
		"state rm mine":                          "state rm mine",
		"show mine":                              "show DIR/mine",
		"plan -out p -var-file=mine":             "plan -out DIR/p -var-file=DIR/mine",
		"import -var-file=modules.tfvars a mine": "import -var-file=modules.tfvars a mine",
	} {
		args, _ := usersPaths(driver.Invocation{Args: strings.Fields(given), Dir: dir})
		if got := strings.Join(args, " "); got != strings.ReplaceAll(want, "DIR", dir) {
			t.Errorf("%s: got %s", given, got)
		}
	}
}
