package review

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"nyl/internal/digest"
	"nyl/internal/unit"
)

// Comment is one comment on a pull request.
type Comment struct {
	Body             string
	Created, Updated time.Time
}

// Topic is what one of nyl's comments is about.
type Topic string

// The topics.
const (
	TopicPlan    Topic = "plan"
	TopicReport  Topic = "report"
	TopicPreview Topic = "preview"
)

// Subject tells apart the posts that nyl keeps on one pull request. A post is one comment, or several if it is long.
type Subject struct {
	Topic   Topic
	Project unit.ProjectName
	// Scope names the environments that were asked for, in one word.
	Scope string
}

// Mark is the first line of each of nyl's comments.
type Mark struct {
	Subject
	// Version changes with what the post says.
	Version     string
	Part, Parts int
}

const markFormat = "<!-- nyl %s project=%s scope=%s version=%s part=%d/%d -->"

func (m Mark) String() string {
	return fmt.Sprintf(markFormat, m.Topic, m.Project, m.Scope, m.Version, m.Part, m.Parts)
}

// ReadMark returns a comment's mark, if it has one.
func ReadMark(body string) (m Mark, ok bool) {
	first, _, _ := strings.Cut(body, "\n")
	first = strings.TrimSuffix(first, "\r")
	_, err := fmt.Sscanf(first, markFormat, &m.Topic, &m.Project, &m.Scope, &m.Version, &m.Part, &m.Parts)
	return m, err == nil && m.String() == first
}

// linesOf splits a text as Markdown does.
func linesOf(body string) []string {
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body), "\n")
}

// Listing is what a reviewer is shown of one plan, outside any fold.
type Listing struct {
	Unit   unit.ID
	Digest digest.Digest
	// Actions has a line for each action and address. Each starts with one of the signs and a space.
	Actions []string
}

// ListLanguage is that of the code blocks which hold listings. Forges colour its lines by their signs.
const ListLanguage = "diff"

const signs = "-!+~"

// Heading returns the line that stands before a listing's actions, also where they go on in another comment.
func (l Listing) Heading() string { return fmt.Sprintf("@@ %s %s @@", l.Unit.Qualified(), l.Digest) }

func readHeading(line string) (l Listing, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 4 {
		return l, false
	}
	environment, name, _ := strings.Cut(fields[1], "/")
	l = Listing{Unit: unit.ID{Environment: unit.EnvironmentName(environment), Unit: unit.Name(name)}, Digest: digest.Digest(fields[2])}
	return l, l.Heading() == line
}

// ReadListings returns the listings that one of nyl's comments has in plain sight. Others can edit
// a comment, so it reads from the top, and stops at the first line that could hide what follows.
func ReadListings(body string) (listings []Listing) {
	lines, fence, open := linesOf(body), "", false
	for i := 1; i < len(lines); i++ {
		line := lines[i]
		heading, isHeading := readHeading(line)
		switch {
		case fence == "" && lines[i-1] == "" && opensList(line):
			fence, open = strings.TrimSuffix(line, ListLanguage), false
		case fence == "" && isPlain(line):
		case fence == "":
			return listings
		case line == fence:
			fence = ""
		case isHeading:
			listings, open = append(listings, heading), true
		case open && len(line) > 2 && line[1] == ' ' && strings.Contains(signs, line[:1]):
			last := &listings[len(listings)-1]
			last.Actions = append(last.Actions, line)
		default:
			return listings
		}
	}
	return listings
}

func opensList(line string) bool {
	fence, ok := strings.CutSuffix(line, ListLanguage)
	return ok && len(fence) >= 3 && strings.Trim(fence, "`") == ""
}

// isPlain reports whether a line is text, a heading or a table's row, and opens no HTML.
func isPlain(line string) bool {
	first, _ := utf8.DecodeRuneInString(line)
	return line == "" || (unicode.IsLetter(first) || first == '#' || first == '|') && !strings.Contains(line, "<")
}

// Shown returns since when nyl's comments have shown a plan, with each of its actions and no other.
// It is zero if they don't. Of several posts that show it, the oldest counts.
func Shown(comments []Comment, plan Listing) (since time.Time) {
	type post struct {
		Subject
		version string
	}
	actions, updated := map[post][]string{}, map[post]time.Time{}
	for _, comment := range comments {
		mark, ok := ReadMark(comment.Body)
		if !ok || mark.Topic == TopicPreview || !strings.Contains(comment.Body, plan.Heading()) {
			continue
		}
		for _, l := range ReadListings(comment.Body) {
			if p := (post{mark.Subject, mark.Version}); l.Unit == plan.Unit && l.Digest == plan.Digest {
				actions[p] = append(actions[p], l.Actions...)
				updated[p] = slices.MaxFunc([]time.Time{updated[p], comment.Created, comment.Updated}, time.Time.Compare)
			}
		}
	}
	for p, shown := range actions {
		if slices.Equal(distinct(shown), distinct(plan.Actions)) && (since.IsZero() || updated[p].Before(since)) {
			since = updated[p]
		}
	}
	return since
}

func distinct(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

// ApproveCommand starts the line with which a comment approves digests.
const ApproveCommand = "nyl approve"

// ReadApproval returns the digests that a comment approves. Only the lines that it starts
// with count, so that a quotation or a question approves nothing. Nor does an edited comment.
func ReadApproval(c Comment) (digests []digest.Digest) {
	if c.Updated.After(c.Created) {
		return nil
	}
	for _, line := range linesOf(strings.TrimSpace(c.Body)) {
		rest, ok := strings.CutPrefix(strings.Trim(line, " \t`"), ApproveCommand+" ")
		var named []digest.Digest
		for word := range strings.FieldsSeq(rest) {
			parsed, err := digest.ParseDigest(word)
			named, ok = append(named, parsed), ok && err == nil
		}
		if !ok && line != "" {
			break
		}
		digests = append(digests, named...)
	}
	return digests
}
