package view

import (
	"fmt"
	"strings"

	"nyl/internal/review"
	"nyl/internal/unit"
)

// pages is a post that goes on in further comments, so that none of its tables and lists is cut.
type pages struct {
	title string
	// budget is the size of one comment.
	budget int
	all    []*comment
}

// markRoom is left on each page for its mark, its title and the note of what was cut.
const markRoom = 1_500

func newPages(title string, limit int) *pages {
	p := &pages{title: title, budget: min(limit, commentBudget) - markRoom}
	p.turn()
	return p
}

func (p *pages) last() *comment { return p.all[len(p.all)-1] }

func (p *pages) turn() { p.all = append(p.all, &comment{budget: p.budget}) }

// need starts another page unless this one has room for so many bytes.
func (p *pages) need(bytes int) {
	if page := p.last(); page.Len() > 0 && page.Len()+bytes > p.budget {
		p.turn()
	}
}

func (p *pages) paragraph(text string) {
	p.need(len(text) + 2)
	p.last().WriteString(text + "\n\n")
}

// flow writes lines between an opening and a closing, and repeats those on each page. opening is given the first line that follows it.
func (p *pages) flow(opening func(next int) string, lines []string, closing string) {
	for i := 0; i < len(lines); {
		p.need(len(opening(i)) + len(lines[i]) + 1 + len(closing))
		page := p.last()
		page.WriteString(opening(i))
		for first := i; i < len(lines) && (i == first || page.Len()+len(lines[i])+1+len(closing) <= p.budget); i++ {
			page.WriteString(lines[i] + "\n")
		}
		page.WriteString(closing)
	}
}

func (p *pages) table(header []string, rows [][]string) {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = line(row)
	}
	p.flow(func(int) string { return line(header) + "\n" + strings.Repeat("|---", len(header)) + "|\n" }, lines, "\n")
}

// listings writes what review.ReadListings reads. No line can close the block, since each starts with a sign.
func (p *pages) listings(listings []review.Listing) {
	// resumed holds, for each line, the heading to repeat if a page starts there.
	var lines, resumed []string
	for _, l := range listings {
		lines, resumed = append(lines, l.Heading()), append(resumed, "")
		for _, action := range l.Actions {
			lines, resumed = append(lines, action), append(resumed, l.Heading()+"\n")
		}
	}
	p.flow(func(next int) string { return "```" + review.ListLanguage + "\n" + resumed[next] }, lines, "```\n\n")
}

func (p *pages) block(language, text string, budget int, what string) {
	p.need(min(len(fenced(language, text)), budget))
	p.last().block(language, text, budget, what)
}

// bodies returns the comments, each under the mark.
func (p *pages) bodies(mark review.Mark) []string {
	bodies := make([]string, len(p.all))
	for i, page := range p.all {
		title := p.title
		if mark.Part, mark.Parts = i+1, len(p.all); mark.Parts > 1 {
			title += fmt.Sprintf(" (part %d of %d)", mark.Part, mark.Parts)
		}
		page.noteCuts()
		bodies[i] = fmt.Sprintf("%s\n\n## %s\n\n%s", mark, title, page)
	}
	return bodies
}

// Surplus is the text for a comment that a post which has become shorter no longer needs.
func Surplus(mark review.Mark) string {
	return mark.String() + "\n\nThis was part of an earlier plan. The current one is above.\n"
}

// PreviewDown is the text for the comment of a preview that has been taken down.
func PreviewDown(mark review.Mark, name unit.EnvironmentName) string {
	return fmt.Sprintf("%s\n\nThe preview %s has been taken down.\n", mark, codeSpan(string(name)))
}
