package worker

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/secret"
)

// maxCheckOutput bounds what a check can put into a report.
const maxCheckOutput = 16 << 10

// Check is a program that judges a plan. It finds the tool's own JSON in the
// file that NYL_PLAN_JSON names, and passes by exiting with status 0.
type Check struct {
	Name    string   `json:"name"`
	Command []string `json:"command"`
	// Dir is where it runs. Empty means the project's folder in the job's checkout.
	Dir string `json:"dir,omitempty"`
}

// CheckResult is a check's verdict, with the start of its masked output.
type CheckResult struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Output string `json:"output,omitempty"`
}

func (c Check) run(ctx context.Context, folders driver.Folders, planFile string, masker *secret.Masker) CheckResult {
	var kept excerpt
	output := masker.Lines(kept.add)
	exit, err := driver.Run(ctx, driver.Child{
		Args:   c.Command,
		Dir:    cmp.Or(c.Dir, filepath.Join(folders.Worktree, folders.Project)),
		Env:    []string{"NYL_PLAN_JSON=" + planFile},
		Output: output,
	})
	_ = output.Close() // it only flushes
	result := CheckResult{Name: c.Name, Passed: err == nil && exit.Success(), Output: kept.String()}
	switch {
	case err != nil:
		result.Output = masker.Mask("the check could not start: " + err.Error())
	case !result.Passed && result.Output == "":
		result.Output = "the check " + exit.String()
	}
	return result
}

// excerpt keeps the start of some output.
type excerpt struct {
	text    strings.Builder
	dropped int
}

func (e *excerpt) add(line string) {
	line += "\n"
	kept := min(len(line), maxCheckOutput-e.text.Len())
	e.text.WriteString(line[:kept])
	e.dropped += len(line) - kept
}

func (e *excerpt) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(e.text.String(), ""))
	if e.dropped > 0 {
		text += fmt.Sprintf("\n… and %d more bytes", e.dropped)
	}
	return text
}
