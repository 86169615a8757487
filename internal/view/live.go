package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/unit"
)

// redraw returns what puts lines where the live view is, and a view below them.
//
// The cursor rests on an empty line above the view, so erasing needs no count of
// its lines, which a resized window or an echoed key would make wrong.
func (c *Console) redraw(lines, view string) string {
	if lines == "" && view == c.drawn {
		return ""
	}
	if c.drawn != "" {
		lines = "\r\x1b[J" + lines
	}
	if c.drawn = view; view != "" {
		lines += fmt.Sprintf("%s\r\x1b[%dA", view, strings.Count(view, "\n"))
	}
	return lines
}

// view returns the live view, with a newline before each line. No line may wrap,
// nor the view outgrow the window, or the cursor would not find its way back.
func (c *Console) view() string {
	if c.Size == nil || c.total == 0 {
		return ""
	}
	columns, rows := c.Size()
	if rows < 2 {
		return ""
	}
	running := slices.SortedFunc(maps.Keys(c.active), unit.ID.Compare)
	shown := running[:min(len(running), rows/2-1)]
	nameWidth := 0
	for _, id := range shown {
		nameWidth = min(max(nameWidth, len(c.label(id))), max(columns/3, 4))
	}
	var view strings.Builder
	view.WriteString("\n" + c.Style.paint(bold, clip(fmt.Sprintf("%d of %d done, %d running", c.done, c.total, len(running)), columns-1)))
	for _, id := range shown {
		view.WriteString("\n" + clip(fmt.Sprintf("  %-*s  %s", nameWidth, clip(string(c.label(id)), nameWidth), c.describe(c.active[id])), columns-1))
	}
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
	for _, id := range slices.SortedFunc(maps.Keys(c.active), unit.ID.Compare) {
		if a := c.active[id]; c.Now().Sub(a.lastShown) >= silence {
			a.lastShown = c.Now()
			c.say(c.label(id), "still running: "+c.describe(a))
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
