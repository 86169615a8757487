package command_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/command"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

// run is an execution whose command, verify and teardown are one shell script.
type run struct {
	driver.Execution
	log    strings.Builder
	logged func()
}

func open(t *testing.T, request driver.Request, script string) *run {
	t.Helper()
	request.Folders = driver.Folders{Worktree: t.TempDir(), Project: ".", Private: t.TempDir()}
	if !strings.HasPrefix(script, "#!") {
		script = "#!/bin/sh\n" + script
	}
	if err := os.WriteFile(filepath.Join(request.Folders.Worktree, "run.sh"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	request.Fields = parse(t, `{"command":["./run.sh","$HOME *"],"verify":["./run.sh","verify"],"teardown":["./run.sh","teardown"]}`).
		Merge(digest.Object(request.Fields.Map()))
	r, masker := &run{logged: func() {}}, secret.NewMasker()
	lines := masker.Lines(func(line string) {
		r.log.WriteString(line + "\n")
		r.logged()
	})
	var err error
	if r.Execution, err = command.Driver().Open(t.Context(), request, driver.Host{Log: lines, Masker: masker, Report: func(driver.Progress) {}}); err != nil {
		t.Fatal(err)
	}
	return r
}

func applying(outputs driver.Outputs) driver.Request {
	return driver.Request{Operation: driver.OperationApply, Outputs: outputs}
}

func TestValuesStayExact(t *testing.T) {
	const values = `{"n":9007199254740993,"text":"${x} \"a\"\n"}`
	request := applying(driver.Outputs{"n": {Type: driver.OutputInteger}, "unwritten": {Type: driver.OutputString, Nullable: true}})
	request.Fields = parse(t, `{"values":`+values+`}`)
	r := open(t, request, `echo "$1"; tee "$NYL_OUTPUTS" <"$NYL_INPUTS"; echo`)
	if plan, err := r.Plan(t.Context()); err != nil || !plan.Opaque || r.log.Len() > 0 {
		t.Fatalf("plan: %+v, %v, %q", plan, err, &r.log)
	}
	outcome, err := r.Apply(t.Context())
	if got := digest.Object(outcome.Outputs).String(); err != nil || got != `{"n":9007199254740993,"unwritten":null}` {
		t.Errorf("outputs: %s, %v", got, err)
	}
	if want := "$HOME *\n" + values + "\n"; r.log.String() != want {
		t.Errorf("the command saw %q, want %q", &r.log, want)
	}
}

func TestBadOutputsAreRefusedAndNeverQuoted(t *testing.T) {
	for content, want := range map[string]string{
		``:                                   `wrote no output "a"`,
		`a=hunter2`:                          "not one JSON document",
		`{"a":"hunter2"}\n{}`:                "the fault is in line 2",
		`{"a":"hunter2"`:                     "not one JSON document",
		`["hunter2"]`:                        "holds a JSON array",
		`{"a":"hunter2\377"}`:                "not UTF-8",
		`{"a":"","hunter2":1,\n"hunter2":2}`: "a second time, in line 2",
		`{"a":1e99999}`:                      "exponent",
		`{"a":["hunter2"]}`:                  "has type array",
	} {
		r := open(t, applying(driver.Outputs{"a": {Type: driver.OutputString}}), `printf '`+content+`' >"$NYL_OUTPUTS"`)
		_, err := r.Apply(t.Context())
		failure, ok := errors.AsType[*driver.Failure](err)
		if !ok || !failure.NonRetryable || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want a non-retryable %q", content, err, want)
		}
	}
}

func TestSensitiveOutputsAreMaskedThoughPrintedFirst(t *testing.T) {
	outputs := driver.Outputs{"token": {Type: driver.OutputString, Sensitive: true}, "url": {Type: driver.OutputString}}
	for ending, code := range map[string]finding.Code{"exit 0": driver.CodeOutputSensitive, "exit 1": command.CodeFailed} {
		r := open(t, applying(outputs), `echo made s3cr3t-t0ken; echo '{"token":"s3cr3t-t0ken","url":"x?s3cr3t-t0ken"}' >"$NYL_OUTPUTS"; `+ending)
		_, err := r.Apply(t.Context())
		if log := r.log.String(); !finding.From(err, "").Has(code) || !strings.Contains(log, "made ") || strings.Contains(log, "s3cr3t") {
			t.Errorf("%s: got %v and %q", ending, err, log)
		}
	}
}

func TestATranscriptIsWithheldIfItsSensitiveOutputsCannotBeRead(t *testing.T) {
	outputs := driver.Outputs{"token": {Type: driver.OutputString, Sensitive: true}}
	r := open(t, applying(outputs), `echo '{"token":s3cr3t-t0ken}' | tee "$NYL_OUTPUTS"`)
	_, err := r.Apply(t.Context())
	if log := r.log.String(); !finding.From(err, "").Has(command.CodeOutputs) || !strings.Contains(log, "withheld") || strings.Contains(log, "s3cr3t") {
		t.Errorf("got %v and %q", err, log)
	}
}

func TestOnlyAnIdempotentRunIsRetried(t *testing.T) {
	const obeys = `trap 'exit 0' INT; echo ready; while :; do sleep 0.05; done`
	for script, uncertain := range map[string]bool{"exit 2": false, obeys: false, "kill -9 $$": true} {
		for _, idempotent := range []bool{false, true} {
			request := applying(nil)
			request.Fields = parse(t, fmt.Sprintf(`{"idempotent":%t}`, idempotent))
			r := open(t, request, script)
			ctx, cancel := context.WithCancel(t.Context())
			r.logged = cancel
			_, err := r.Apply(ctx)
			cancel()
			if failure, ok := errors.AsType[*driver.Failure](err); !ok || failure.NonRetryable == idempotent || failure.Uncertain != uncertain {
				t.Errorf("%s, idempotent %t: got %#v", script, idempotent, err)
			}
		}
	}
}

func TestAProgramThatNeverStartedIsRetried(t *testing.T) {
	absent := applying(nil)
	absent.Fields = parse(t, `{"command":["no-such-program"]}`)
	_, inPlan := open(t, absent, "").Plan(t.Context())
	_, inApply := open(t, applying(nil), "#!/no/such/interpreter\n").Apply(t.Context())
	for _, err := range []error{inPlan, inApply} {
		if _, final := errors.AsType[*driver.Failure](err); final || !finding.From(err, "").Has(command.CodeProgram) {
			t.Errorf("got %#v", err)
		}
	}
}

func TestVerify(t *testing.T) {
	for status := range 4 {
		r := open(t, driver.Request{Operation: driver.OperationVerify}, fmt.Sprintf(`echo "$1" $(cat "$NYL_LAST_OUTPUTS" "$NYL_INPUTS"); exit %d`, status))
		plan, err := r.Plan(t.Context())
		if plan.Opaque != (status == 2) || (err != nil) != (status%2 == 1) || r.log.String() != "verify {}{}\n" {
			t.Errorf("status %d: got %+v, %v, %q", status, plan, err, &r.log)
		}
	}
}

func TestTeardownReadsTheLastOutputsAndWritesNone(t *testing.T) {
	r := open(t, driver.Request{
		Operation: driver.OperationDestroy,
		Outputs:   driver.Outputs{"id": {Type: driver.OutputInteger}},
		Last:      driver.Published{Outputs: parse(t, `{"id":7}`).Map()},
	}, `echo "$1" $(cat "$NYL_LAST_OUTPUTS")`)
	if _, err := r.Apply(t.Context()); err != nil || r.log.String() != "teardown {\"id\":7}\n" {
		t.Errorf("got %v, %q", err, &r.log)
	}
}
