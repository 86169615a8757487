package tofu

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
)

// workbench runs one unit as a worker would: each time in a fresh checkout, with a fresh masker.
type workbench struct {
	*testing.T
	kind    kind
	dir     string
	files   map[string]string
	fields  digest.Value
	request driver.Request
	secrets []string

	// These are of the last execution. The log is as the driver wrote it, masked as it came.
	log      *maskedLog
	progress []driver.Progress
}

type maskedLog struct {
	mu     sync.Mutex
	masker *secret.Masker
	text   strings.Builder
	onLine func(string)
}

func (l *maskedLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.WriteString(l.masker.Mask(string(data)))
	if l.onLine != nil {
		l.onLine(string(data))
	}
	return len(data), nil
}

const localBlock = "terraform {\n  backend \"local\" {}\n}\n"

func newWorkbench(t *testing.T, tool config.Tool) *workbench {
	testenv.Use(t)
	w := &workbench{T: t, kind: kind{tool}, dir: testenv.TempDir(t), files: map[string]string{".terraform.lock.hcl": "", "backend.tf": localBlock}}
	w.request = driver.Request{Kind: tool.Kind, Unit: "app", Environment: "prod", Operation: driver.OperationApply}
	w.set("source", `{"path": "app"}`)
	w.set("backend", `{"path": `+quoted(w.stateFile())+`}`)
	return w
}

// newWorkbenchWith takes the tool from a folder of .tools: "oldest" or "newest".
func newWorkbenchWith(t *testing.T, tool config.Tool, age string) *workbench {
	w := newWorkbench(t, tool)
	program := testenv.Tool(t, filepath.Join(testenv.Root(t), ".tools", age, tool.Executable))
	t.Setenv("PATH", filepath.Dir(program)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return w
}

// withBothTools lets the tools take turns in a quick run.
func withBothTools(t *testing.T, test func(*workbench)) {
	for _, tool := range testenv.OneOrAll(t, []config.Tool{config.Terraform, config.OpenTofu}) {
		t.Run(tool.Executable, func(t *testing.T) { test(newWorkbench(t, tool)) })
	}
}

func quoted(text string) string { return digest.String(text).String() }

// stateFile has text in its path that a template or a shell would alter.
func (w *workbench) stateFile() string { return filepath.Join(w.dir, "state ${x}", "app.tfstate") }

func (w *workbench) set(field, text string) {
	w.Helper()
	value, err := digest.Parse([]byte(text))
	w.must(err)
	w.fields = w.fields.With(field, value)
}

// giveSecret does what env.secrets does, in place of any secret before.
func (w *workbench) giveSecret(variable, value string) {
	w.Setenv(variable, value)
	w.secrets = []string{value}
}

func (w *workbench) declare(outputs string) {
	w.Helper()
	w.request.Outputs = nil
	w.must(json.Unmarshal([]byte(outputs), &w.request.Outputs))
}

func (w *workbench) must(err error) {
	w.Helper()
	if err != nil && w.log != nil {
		w.Fatalf("%v\nlog:\n%s", err, w.log.text.String())
	} else if err != nil {
		w.Fatal(err)
	}
}

func (w *workbench) checkOut() driver.Folders {
	w.Helper()
	checkout, private := filepath.Join(w.dir, "checkout"), filepath.Join(w.dir, "it's private")
	for _, folder := range []string{checkout, private} {
		w.must(os.RemoveAll(folder))
		w.must(os.Mkdir(folder, 0o700))
	}
	for name, content := range w.files {
		file := filepath.Join(checkout, "app", name)
		w.must(os.MkdirAll(filepath.Dir(file), 0o700))
		w.must(os.WriteFile(file, []byte(content), 0o600))
	}
	return driver.Folders{
		Worktree: checkout, Source: checkout, Project: ".", Private: private,
		Cache: filepath.Join(w.dir, "cache"), RescueFile: filepath.Join(w.dir, "attempt", "rescued"),
	}
}

func (w *workbench) open() (driver.Execution, error) {
	w.request.Fields, w.request.Folders = w.fields, w.checkOut()
	w.log, w.progress = &maskedLog{masker: secret.NewMasker()}, nil
	w.log.masker.Add(w.secrets...)
	return w.kind.Open(w.Context(), w.request, driver.Host{
		Log: w.log, Masker: w.log.masker, Report: func(p driver.Progress) { w.progress = append(w.progress, p) },
	})
}

// run plans, and applies unless the request is a preview.
func (w *workbench) run() (plan driver.Plan, outcome driver.Outcome, err error) {
	execution, err := w.open()
	if err != nil {
		return plan, outcome, err
	}
	defer func() { w.must(execution.Close()) }()
	if plan, err = execution.Plan(w.Context()); err == nil && !w.request.Preview {
		outcome, err = execution.Apply(w.Context())
	}
	return plan, outcome, err
}

func (w *workbench) succeed() (driver.Plan, driver.Outcome) {
	w.Helper()
	plan, outcome, err := w.run()
	w.must(err)
	return plan, outcome
}

// failure is how a run went wrong.
type failure struct {
	how     driver.Failure
	outcome driver.Outcome
	text    string
}

func (w *workbench) fail(code finding.Code) failure {
	w.Helper()
	_, outcome, err := w.run()
	if !finding.From(err, finding.Internal).Has(code) {
		w.Fatalf("got %v, want %s\nlog:\n%s", err, code, w.log.text.String())
	}
	failed := failure{outcome: outcome, text: err.Error()}
	if told, ok := errors.AsType[*driver.Failure](err); ok {
		failed.how = *told
	}
	return failed
}

// exec runs the tool as `nyl exec` does.
func (w *workbench) exec(invocation driver.Invocation) string {
	w.Helper()
	execution, err := w.open()
	w.must(err)
	defer func() { w.must(execution.Close()) }()
	command, err := execution.(driver.Preparer).Prepare(w.Context(), invocation)
	w.must(err)
	var output bytes.Buffer
	child := exec.CommandContext(w.Context(), command.Path, command.Args...)
	child.Dir, child.Env, child.Stdout, child.Stderr = command.Dir, command.Env, &output, &output
	if err := child.Run(); err != nil {
		w.Fatalf("%v: %v\n%s", invocation.Args, err, output.String())
	}
	return output.String()
}

func (w *workbench) contains(text string, wanted ...string) {
	w.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// hides checks that the log and the texts have none of the parts.
func (w *workbench) hides(text string, parts ...string) {
	w.Helper()
	text += w.log.text.String()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Errorf("%q shows in:\n%s", part, text)
		}
	}
}

func equal[T comparable](w *workbench, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %v, want %v\nlog:\n%s", what, got, want, w.log.text.String())
	}
}

func actions(plan driver.Plan) string {
	var all []string
	for _, change := range plan.Changes {
		all = append(all, string(change.Action)+" "+change.Address)
	}
	return strings.Join(all, ", ")
}
