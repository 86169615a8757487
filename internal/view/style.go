package view

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"nyl/internal/lifecycle"
	"nyl/internal/secret"
)

// Style says how text may be dressed.
type Style struct{ Color bool }

// ink is the parameter of a terminal's "select graphic rendition".
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	dim    ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	cyan   ink = "36"
)

func (s Style) paint(color ink, text string) string {
	if !s.Color || color == plain || text == "" {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}

func inkOf(state lifecycle.State) ink {
	switch state {
	case lifecycle.StateCurrent, lifecycle.StateRemoved:
		return green
	case lifecycle.StateFailed, lifecycle.StateUncertain, lifecycle.StatePendingTeardown:
		return red
	case lifecycle.StateDeferred, lifecycle.StateRetained:
		return dim
	default:
		return yellow
	}
}

// indent makes text safe for a terminal, and sets its later lines under its first.
func indent(text, margin string) string {
	return strings.ReplaceAll(secret.Printable(strings.TrimRight(text, "\n")), "\n", "\n"+margin)
}

// oneLine makes text safe for a terminal's or a table's single line.
func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(secret.Printable(text))
}

// cell is one field of a table.
type cell struct {
	text  string
	color ink
}

// table aligns rows under a header, and leaves out the columns that are empty.
func (s Style) table(out *strings.Builder, header []string, rows [][]cell) {
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text))
		}
	}
	titles := make([]cell, len(header))
	for i, title := range header {
		if titles[i] = (cell{title, bold}); widths[i] > 0 {
			widths[i] = max(widths[i], len(title))
		}
	}
	for _, row := range append([][]cell{titles}, rows...) {
		var line strings.Builder
		for i, c := range row {
			if widths[i] > 0 {
				line.WriteString(s.paint(c.color, c.text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)+2))
			}
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}
