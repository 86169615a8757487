package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// erase returns what takes the live view off the screen.
func (c *Console) erase() string {
	if c.drawn == 0 {
		return ""
	}
	lines := c.drawn
	c.drawn = 0
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", lines)
}

// draw returns the live view. No line of it may wrap, nor the view scroll, or
// erase would lose count.
func (c *Console) draw() string {
	if c.Size == nil || c.total == 0 {
		return ""
	}
	columns, rows := c.Size()
	names := slices.Sorted(maps.Keys(c.active))
	shown := names[:min(len(names), max(rows/2-1, 0))]
	nameWidth := 0
	for _, name := range shown {
		nameWidth = min(max(nameWidth, len(name)), max(columns/3, 4))
	}
	var view strings.Builder
	view.WriteString(c.Style.paint(bold, clip(fmt.Sprintf("%d of %d done, %d running", c.done, c.total, len(names)), columns-1)) + "\n")
	for _, name := range shown {
		view.WriteString(clip(fmt.Sprintf("  %-*s  %s", nameWidth, clip(string(name), nameWidth), c.describe(c.active[name])), columns-1) + "\n")
	}
	c.drawn = len(shown) + 1
	return view.String()
}

func (c *Console) describe(a *activity) string {
	text := fmt.Sprintf("%s  %s", oneLine(a.Step), span(c.Now().Sub(a.started)))
	if a.Total > 0 {
		text += fmt.Sprintf("  %d/%d resources", a.Done, a.Total)
	}
	return text
}

// signsOfLife keeps a log, and a CI system that watches it, aware of silent units.
func (c *Console) signsOfLife() {
	for _, name := range slices.Sorted(maps.Keys(c.active)) {
		if a := c.active[name]; c.Now().Sub(a.lastShown) >= silence {
			a.lastShown = c.Now()
			c.say(name, "still running: "+c.describe(a))
		}
	}
}

// clip cuts text of one-column characters to a width.
func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:max(width-1, 0)]) + "…"
	}
	return text
}
