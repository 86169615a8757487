package view

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/parallel"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Confirm shows a plan and asks whether to apply it. Until the answer, other
// units' output and other questions wait.
func (c *Console) Confirm(ctx context.Context, id unit.ID, plan *report.Unit) bool {
	select {
	case c.asking <- struct{}{}:
		defer func() { <-c.asking }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return false
	}
	c.beginPrompt(c.question(c.label(id), plan))
	defer c.endPrompt()
	answer := make(chan string, 1)
	parallel.Go(func() { answer <- readLine(c.Answers) })
	select {
	case text := <-answer:
		text = strings.ToLower(strings.TrimSpace(text))
		return text == "y" || text == "yes"
	case <-ctx.Done():
		return false
	}
}

func (c *Console) question(name unit.Name, plan *report.Unit) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n%s\n", c.Style.paint(bold, fmt.Sprintf("Plan for %s: %s", name, changesOf(plan))))
	if plan.Diff != "" {
		fmt.Fprintf(&out, "%s\n\n", indent(plan.Diff, ""))
	}
	for _, reason := range plan.Reasons {
		fmt.Fprintf(&out, "  %s\n", indent(reason, "    "))
	}
	c.Style.plan(&out, plan)
	c.Style.findings(&out, plan.Findings, "  ")
	verb := "Apply this plan to"
	if plan.Operation == driver.OperationDestroy {
		verb = "Destroy"
	}
	return out.String() + c.Style.paint(bold, fmt.Sprintf("%s %s? [y/N] ", verb, name))
}

func (c *Console) beginPrompt(question string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flush()
	// What was typed before the plan was on the screen is no answer to it.
	if file, ok := c.Answers.(*os.File); ok {
		_ = flushInput(int(file.Fd())) // it fails only where there is no terminal
	}
	c.write(c.redraw(question, ""))
	c.prompting = true
}

func (c *Console) endPrompt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompting = false
	c.write("\n")
	if c.dropped > 0 {
		c.say("nyl", fmt.Sprintf("%d lines were dropped during the question; --unit-log-dir keeps them all", c.dropped))
		c.dropped = 0
	}
	c.flush()
}

// readLine reads no further than one line, which leaves the next for the next
// question. An answer that no newline ends is none.
func readLine(r io.Reader) string {
	var line []byte
	for one := make([]byte, 1); ; line = append(line, one[0]) {
		if _, err := io.ReadFull(r, one); err != nil {
			return ""
		}
		if one[0] == '\n' {
			return string(line)
		}
	}
}
