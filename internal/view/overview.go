package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// grid is a table, before it is written as text or as Markdown. The first cell of each row is a name.
type grid struct {
	header []string
	rows   [][]cell
}

// environmentGrid has a row for each environment of a report. A status also says how fresh each one is.
func environmentGrid(r *report.Report) grid {
	g := grid{header: []string{"Environment", "Units", "Last success", "Last verified", "Lag"}}
	for _, part := range r.Parts() {
		var success, verified time.Time
		if r.Command == statusCommand {
			success = latest(part, func(u *report.Unit) time.Time { return u.LastSuccess })
			verified = latest(part, func(u *report.Unit) time.Time { return u.LastVerified })
		} else if len(part.Units) == 0 && !stopped(part) {
			continue
		}
		g.rows = append(g.rows, []cell{{string(part.Environment), plain}, partSummary(part), momentCell(success), momentCell(verified), lagCell(part.Lag)})
	}
	return g
}

const statusCommand = "status"

func latest(part *report.Report, of func(*report.Unit) time.Time) (t time.Time) {
	for _, u := range part.Units {
		if of(u).After(t) {
			t = of(u)
		}
	}
	return t
}

func momentCell(t time.Time) cell {
	if t.IsZero() {
		return cell{}
	}
	return cell{moment(t), plain}
}

// The cells of a unit that an environment does not have, and of one that can't be read.
const absent, unknown = "-", "?"

// stateGrid has a row for each unit and a column for each of some environments. The units that need attention come first.
func stateGrid(parts []*report.Report) grid {
	g, urgency := grid{header: []string{"Unit"}}, map[unit.Name]int{}
	for _, part := range parts {
		g.header = append(g.header, string(part.Environment))
		for name, u := range part.Units {
			urgency[name] = max(urgency[name], slices.Index([]ink{green, dim, yellow, red}, inkOf(u.State)))
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(urgency), func(a, b unit.Name) int { return cmp.Or(urgency[b]-urgency[a], cmp.Compare(a, b)) }) {
		row := []cell{{string(name), plain}}
		for _, part := range parts {
			switch u := part.Units[name]; {
			case u != nil:
				row = append(row, cell{string(u.State), inkOf(u.State)})
			case stopped(part):
				row = append(row, cell{unknown, dim})
			default:
				row = append(row, cell{absent, dim})
			}
		}
		g.rows = append(g.rows, row)
	}
	return g
}

// widestStateGrid is the width, less the units' names, after which the columns go on in a further table.
const widestStateGrid = 96

// stateGrids writes the units by environments.
func (s Style) stateGrids(out *strings.Builder, parts []*report.Report) {
	for len(parts) > 0 {
		fitting := 1
		for width := columnWidth(parts[0]); fitting < len(parts); fitting++ {
			if width += columnWidth(parts[fitting]); width > widestStateGrid {
				break
			}
		}
		if g := stateGrid(parts[:fitting]); len(g.rows) > 0 {
			// The other titles are names, which keep their case.
			g.header[0] = strings.ToUpper(g.header[0])
			s.table(out, g.header, g.rows)
			out.WriteString("\n")
		}
		parts = parts[fitting:]
	}
}

func columnWidth(part *report.Report) int {
	width := max(len(part.Environment), len(lifecycle.StateCurrent))
	for _, u := range part.Units {
		width = max(width, len(u.State))
	}
	return width + 2
}

func (s Style) environmentTable(out *strings.Builder, r *report.Report) {
	if g := environmentGrid(r); len(g.rows) > 0 {
		for i, title := range g.header {
			g.header[i] = strings.ToUpper(title)
		}
		s.table(out, g.header, g.rows)
		out.WriteString("\n")
	}
}

// grid writes a table, less its empty columns and the rows that don't fit. Markdown has no colour, so signs stand in for it.
func (c *comment) grid(g grid, budget int, what string) {
	if len(g.rows) == 0 {
		return
	}
	var columns []int
	for i := range g.header {
		if slices.ContainsFunc(g.rows, func(row []cell) bool { return row[i].text != "" }) {
			columns = append(columns, i)
		}
	}
	line := func(text func(column int) string) string {
		texts := make([]string, len(columns))
		for i, column := range columns {
			texts[i] = text(column)
		}
		return "| " + strings.Join(texts, " | ") + " |\n"
	}
	table := line(func(i int) string { return escapeMarkdown(g.header[i]) }) + line(func(int) string { return "---" })
	if len(table) > budget {
		c.cuts = append(c.cuts, "the table of "+what)
		return
	}
	signs, limit := map[ink]string{green: "✅ ", yellow: "🟡 ", red: "❌ "}, c.Len()+budget
	c.WriteString(table)
	for at, row := range g.rows {
		text := line(func(i int) string {
			if i == 0 {
				return codeSpan(row[i].text)
			}
			return signs[row[i].color] + escapeMarkdown(row[i].text)
		})
		if c.Len()+len(text) > limit {
			c.cuts = append(c.cuts, fmt.Sprintf("the last %d rows of the table of %s", len(g.rows)-at, what))
			break
		}
		c.WriteString(text)
	}
	c.WriteString("\n")
}

// escapeMarkdown keeps text in its cell, and as it is.
func escapeMarkdown(text string) string {
	var escaped strings.Builder
	for _, r := range oneLine(text) {
		if strings.ContainsRune("\\`*_[]<>|&~$@#", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
