package view

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/secret"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// GitHub takes 65,536 characters in a comment. The budgets are in bytes, which
// are never fewer, and leave room for the note of what was cut.
const (
	commentBudget      = 64_000
	findingsBudget     = 6_000
	environmentsBudget = 6_000
	tableBudget        = 20_000
	commandBudget      = 10_000
	graphBudget        = 8_000
	// leastDetails is the smallest share in which a unit's details are worth showing.
	leastDetails = 600
)

// comment is a pull-request comment in the making.
type comment struct {
	strings.Builder
	cuts []string
}

// Markdown writes a report as a pull-request comment that GitHub will take, and says what it cut.
func Markdown(w io.Writer, r *report.Report) error {
	var c comment
	fmt.Fprintf(&c, "## nyl %s", r.Command)
	if r = merged(r); r.Divided() {
		fmt.Fprintf(&c, ": %s, %s", codeSpan(string(r.Project)), words.Count(len(r.Environments), "environment"))
	} else if r.Environment != "" {
		fmt.Fprintf(&c, ": %s / %s", codeSpan(string(r.Project)), codeSpan(string(r.Environment)))
	}
	c.WriteString("\n\n")
	var general strings.Builder
	Style{}.findings(&general, r.Findings, "")
	c.block("text", general.String()+strings.Join(slices.Concat(r.Messages, lagLine(r)), "\n"), findingsBudget, "the findings")
	if r.Divided() {
		c.grid(environmentGrid(r), environmentsBudget, "environments")
	}
	switch names := notable(r); {
	case len(r.Units) == 0:
	case r.Divided() && r.Command == statusCommand:
		c.grid(stateGrid(r.Parts()), tableBudget+commandBudget, "units")
		c.details(r, names)
	default:
		c.summary(r, names)
		c.command(r.Next)
		c.graph(r, names)
		c.details(r, names)
	}
	if len(c.cuts) > 0 {
		fmt.Fprintf(&c, "> Cut to fit a comment: %s. The job's log and `-o json` have all of it.\n", strings.Join(c.cuts, "; "))
	}
	_, err := io.WriteString(w, c.String())
	return err
}

// notable returns the units that there is something to say of: destructive ones first, then those at fault.
func notable(r *report.Report) []unit.Name {
	rank := func(u *report.Unit) int {
		return slices.Index([]bool{destructive(u), u.Findings.HasErrors(), u.Changes != nil, true}, true)
	}
	names := slices.DeleteFunc(unitNames(r), func(name unit.Name) bool { return quiet(r.Units[name]) })
	slices.SortStableFunc(names, func(a, b unit.Name) int { return cmp.Compare(rank(r.Units[a]), rank(r.Units[b])) })
	return names
}

func destructive(u *report.Unit) bool {
	return u.State == lifecycle.StatePendingTeardown || u.Operation == driver.OperationDestroy || u.Changes != nil && u.Changes.Destructive()
}

func (c *comment) summary(r *report.Report, names []unit.Name) {
	fmt.Fprintf(c, "%s.\n\n", tally(r))
	if len(names) == 0 {
		return
	}
	c.WriteString("| Unit | State | Changes |\n|---|---|---|\n")
	limit := c.Len() + tableBudget
	for i, name := range names {
		u := r.Units[name]
		changes := changesOf(u)
		if destructive(u) {
			changes = "⚠️ **" + cmp.Or(changes, "teardown") + "**"
		}
		row := fmt.Sprintf("| %s | %s | %s |\n", codeSpan(string(name)), outcome(u), changes)
		if c.Len()+len(row) > limit {
			c.cuts = append(c.cuts, cutRows(r, names[i:]))
			break
		}
		c.WriteString(row)
	}
	c.WriteString("\n")
}

func cutRows(r *report.Report, names []unit.Name) string {
	text := fmt.Sprintf("%d rows of the table", len(names))
	harmless := slices.DeleteFunc(slices.Clone(names), func(name unit.Name) bool { return destructive(r.Units[name]) })
	if harmful := len(names) - len(harmless); harmful > 0 {
		text += fmt.Sprintf(", **%d of them destructive**", harmful)
	}
	return text
}

// command is shown whole or not at all: half of it would approve something else.
func (c *comment) command(next string) {
	switch block := fenced("sh", next); {
	case next == "":
	case len(block) > commandBudget:
		c.cuts = append(c.cuts, "the approving command (use `nyl plan -o json > review.json` and `nyl reconcile --approve-plan review.json`)")
	default:
		c.WriteString("To approve and apply:\n\n" + block)
	}
}

// graph shows all units or, if they are too many, the notable ones.
func (c *comment) graph(r *report.Report, notable []unit.Name) {
	if block := fenced("mermaid", mermaid(r)); len(block) <= graphBudget {
		c.WriteString(block)
		return
	}
	part := &report.Report{Units: map[unit.Name]*report.Unit{}}
	for _, name := range notable {
		part.Units[name] = r.Units[name]
	}
	block := fenced("mermaid", mermaid(part))
	if len(notable) == 0 || len(block) > graphBudget {
		c.cuts = append(c.cuts, "the graph")
		return
	}
	c.WriteString(block)
	c.cuts = append(c.cuts, fmt.Sprintf("%d current units of the graph", len(r.Units)-len(notable)))
}

// details shares what room is left among the units; a short one leaves more for the long.
func (c *comment) details(r *report.Report, names []unit.Name) {
	room := commentBudget - c.Len()
	texts, frames := map[unit.Name]string{}, map[unit.Name]string{}
	for i, name := range names {
		u := r.Units[name]
		frame := fmt.Sprintf("<details><summary><code>%s</code>: %s</summary>\n\n", html.EscapeString(string(name)), cmp.Or(changesOf(u), outcome(u)))
		if room -= len(frame) + len(detailsEnd); room < (i+1)*leastDetails {
			room += len(frame) + len(detailsEnd)
			c.cuts = append(c.cuts, fmt.Sprintf("the details of %d units", len(names)-i))
			names = names[:i]
			break
		}
		texts[name], frames[name] = detailsOf(name, u, r.Next), frame
	}
	blocks, shortened := map[unit.Name]string{}, 0
	for i, name := range slices.SortedStableFunc(slices.Values(names), func(a, b unit.Name) int { return cmp.Compare(len(texts[a]), len(texts[b])) }) {
		block, cut := fitted("text", texts[name], room/(len(names)-i))
		if blocks[name], room = block, room-len(block); cut {
			shortened++
		}
	}
	for _, name := range names {
		c.WriteString(frames[name] + blocks[name] + detailsEnd)
	}
	if shortened > 0 {
		c.cuts = append(c.cuts, fmt.Sprintf("the end of the diff of %d of the units", shortened))
	}
}

// detailsOf puts the long parts last, so that a cut spares the reasons, the digest and the findings.
func detailsOf(name unit.Name, u *report.Unit, runNext string) string {
	var text strings.Builder
	brief := *u
	brief.Resources = nil
	Style{}.unitDetails(&text, name, &brief, runNext)
	if len(u.Resources) > 0 {
		Style{}.plan(&text, &report.Unit{Resources: u.Resources})
		text.WriteString("\n")
	}
	return text.String() + u.Diff
}

const detailsEnd = "</details>\n\n"

func (c *comment) block(language, text string, budget int, what string) {
	if text == "" {
		return
	}
	block, cut := fitted(language, text, budget)
	if c.WriteString(block); cut {
		c.cuts = append(c.cuts, "the end of "+what)
	}
}

// fitted returns text as a code block of at most budget bytes, and whether it had to be cut.
func fitted(language, text string, budget int) (block string, cut bool) {
	block = fenced(language, text)
	for keep := min(len(text), budget); len(block) > budget && keep > 0; cut = true {
		keep = max(0, keep-max(16, min(len(block)-budget, keep/8)))
		head := strings.ToValidUTF8(text[:keep], "")
		block = fenced(language, fmt.Sprintf("%s\n… %d more lines cut", head, strings.Count(text[keep:], "\n")+1))
	}
	return block, cut
}

// fenced puts text in a code block whose fence nothing in the text can close.
func fenced(language, text string) string {
	text = strings.TrimRight(secret.Printable(text), "\n")
	fence := strings.Repeat("`", max(3, longestBacktickRun(text)+1))
	return fence + language + "\n" + text + "\n" + fence + "\n\n"
}

// codeSpan is for names, which hold no backtick or bar, but may hold an underscore.
func codeSpan(name string) string { return "`" + name + "`" }

func longestBacktickRun(text string) (longest int) {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}
