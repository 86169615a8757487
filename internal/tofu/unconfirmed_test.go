package tofu

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

func TestWhichCreatesAreUnconfirmed(t *testing.T) {
	const (
		address   = `module.m["k"].x_y.timeout["a b"]`
		began     = address + ": Creating...\n"
		completed = began + address + ": Creation complete after 1s [id=new]\n"

		create, replace, createFirst = `"create"`, `"delete", "create"`, `"create", "delete"`
	)
	diagnostic := func(heading, detail string) string {
		return "\n" + heading + "\n\n  with " + address + ",\n  on main.tf line 1, in resource \"x_y\" \"timeout\":\n   1: resource \"x_y\" \"timeout\" {\n\n" + detail + "\n"
	}
	denied := diagnostic("Error: creating Y: StatusCode: 403, AccessDenied", "")
	for name, c := range map[string]struct {
		actions, stdout, stderr, storedID string
		stateLost, want                   bool
	}{
		"never began":               {actions: create},
		"completed":                 {actions: create, stdout: completed},
		"no word of its end":        {actions: create, stdout: began, want: true},
		"tainted":                   {actions: create, stdout: began, storedID: "new"},
		"denied":                    {actions: create, stdout: began, stderr: denied},
		"throttled":                 {actions: create, stdout: began, stderr: diagnostic("Error: StatusCode: 400, Throttling: Rate exceeded", "")},
		"only a warning":            {actions: create, stdout: began, stderr: diagnostic("Warning: deprecated", ""), want: true},
		"another's error":           {actions: create, stdout: began, stderr: strings.Replace(denied, "a b", "c", 1), want: true},
		"denied, but interrupted":   {actions: create, stdout: began + "Interrupt received.\n", stderr: denied, want: true},
		"a wrapped reset":           {actions: create, stdout: began, stderr: diagnostic("Error: creating Y", "read tcp: connection\nreset by peer"), want: true},
		"an EOF, and then a denial": {actions: create, stdout: began, stderr: diagnostic(`Error: Post "/": EOF`, "") + denied, want: true},
		"a server's error":          {actions: create, stdout: began, stderr: diagnostic("Error: StatusCode: 504", ""), want: true},
		"a crashed provider":        {actions: create, stdout: began, stderr: diagnostic("Error: Plugin did not respond", ""), want: true},
		"after an action's output":  {actions: create, stdout: "Outputs:\n" + began, want: true},
		"completed, never saved":    {actions: create, stdout: completed, stateLost: true, want: true},
		"saved before the death":    {actions: create, stdout: completed, storedID: "new", stateLost: true},
		"replaced under its old id": {actions: replace, stdout: began, storedID: "old"},
		"the old one, stale":        {actions: replace, stdout: began, storedID: "old", stateLost: true, want: true},
		"the old one, put back":     {actions: createFirst, stdout: began, storedID: "old", want: true},
		"the new one, tainted":      {actions: createFirst, stdout: began, storedID: "new"},
	} {
		plan, err := native.ParsePlan(fmt.Appendf(nil, `{"format_version": "1.2", "resource_changes": [{"address": %q, "module_address": "module.m[\"k\"]",
			"mode": "managed", "type": "x_y", "name": "timeout", "index": "a b", "change": {"actions": [%s], "before": {"id": "old"}}}]}`, address, c.actions))
		if err != nil {
			t.Fatal(err)
		}
		state := &native.State{}
		if c.storedID != "" {
			if state, err = native.ParseState(fmt.Appendf(nil, `{"version": 4, "lineage": "l", "resources": [{"module": "module.m[\"k\"]", "mode": "managed",
				"type": "x_y", "name": "timeout", "instances": [{"index_key": "a b", "attributes": {"id": %q}}]}]}`, c.storedID)); err != nil {
				t.Fatal(err)
			}
		}
		output := &transcript{log: &strings.Builder{}}
		_, _ = output.Write([]byte(c.stdout))
		ended := failedApply{createProgress: output.creates, stderr: c.stderr, state: state, stateLost: c.stateLost}
		if got := len(ended.unconfirmed(plan.Creates())) > 0; got != c.want {
			t.Errorf("%s: unconfirmed is %v", name, got)
		}
	}
}

// Writing to a named pipe that nobody reads keeps the provider's create in flight.
func TestACreateThatLosesItsProviderIsUnconfirmed(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		pipe := filepath.Join(w.dir, "pipe")
		w.must(syscall.Mkfifo(pipe, 0o600))
		w.must(os.WriteFile(filepath.Join(w.dir, "file"), nil, 0o600))
		w.files["main.tf"] = `
resource "terraform_data" "done" {}
resource "local_file" "a" {
  filename   = "` + w.dir + `/file/below"
  content    = "text"
  depends_on = [terraform_data.done]
}`
		w.lockMainProviders()
		equal(w, "a refused create is unconfirmed", w.fail(CodeFailed).how.Findings.Has(driver.CodeCreateUnconfirmed), false)

		w.edit("/file/below", "/pipe")
		execution, err := w.open()
		w.must(err)
		defer execution.Close()
		_, err = execution.Plan(w.Context())
		w.must(err)
		w.log.onLine = func(line string) {
			if strings.Contains(line, "local_file.a: Creating...") {
				go killProviders(w.Context(), w)
			}
		}
		_, err = execution.Apply(w.Context())
		findings := finding.From(err, finding.Internal)
		last := findings[len(findings)-1]
		equal(w, "code", last.Code, driver.CodeCreateUnconfirmed)
		equal(w, last.Message, strings.HasSuffix(last.Message, ": local_file.a"), true)
	})
}

// killProviders kills the children of the tool that this test has started.
func killProviders(ctx context.Context, w *workbench) {
	script := fmt.Sprintf(`for tool in $(pgrep -P %d -x %s); do kill -KILL $(pgrep -P "$tool"); done`, os.Getpid(), w.kind.Executable)
	_, _ = driver.Run(ctx, driver.Child{Args: []string{"sh", "-c", script}})
}
