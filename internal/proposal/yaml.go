package proposal

import (
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/lazy"
)

// widestFlow is the longest list or map that is written on one line.
const widestFlow = 100

// yamlText is a manifest's text. It is written line by line, for its comments.
type yamlText struct{ strings.Builder }

func (y *yamlText) line(depth int, text string) {
	y.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

func (y *yamlText) comment(depth int, text string) {
	if text != "" {
		y.line(depth, "# "+strings.Map(printable, text))
	}
}

// printable keeps a user's text from ending the line that quotes it.
func printable(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return ' '
}

// field writes a value with each of its members on a line of its own.
func (y *yamlText) field(depth int, name string, value digest.Value) {
	y.value(depth, scalar(name)+":", value, false)
}

func (y *yamlText) value(depth int, lead string, value digest.Value, mayFlow bool) {
	switch short := flow(value); {
	case isBlockText(value):
		y.block(depth, lead, value.Text())
	case value.Len() == 0 || value.Type() == digest.TypeString || mayFlow && len(short) <= widestFlow && !strings.Contains(short, `\n`):
		y.line(depth, lead+" "+short)
	default:
		y.members(depth, lead, value)
	}
}

func (y *yamlText) members(depth int, lead string, value digest.Value) {
	var inner yamlText
	for _, item := range value.Items() {
		inner.value(depth+1, "-", item, true)
	}
	for _, name := range ordered(value) {
		inner.value(depth+1, scalar(name)+":", value.Field(name), true)
	}
	if lead == "-" {
		y.WriteString(strings.Repeat("  ", depth) + "- " + strings.TrimLeft(inner.String(), " "))
		return
	}
	y.line(depth, lead)
	y.WriteString(inner.String())
}

// isBlockText reports whether a literal block gives back exactly this text.
func isBlockText(value digest.Value) bool {
	if value.Type() != digest.TypeString {
		return false
	}
	text := value.Text()
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	return strings.Contains(text, "\n") && lines[0] != "" && lines[0][0] != ' ' && lines[len(lines)-1] != "" &&
		!slices.ContainsFunc(lines, func(line string) bool {
			return strings.Map(printable, line) != line || line != "" && strings.TrimSpace(line) == ""
		})
}

func (y *yamlText) block(depth int, lead, text string) {
	body, endsLine := strings.CutSuffix(text, "\n")
	if endsLine {
		y.line(depth, lead+" |")
	} else {
		y.line(depth, lead+" |-")
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line == "" {
			y.line(0, "")
		} else {
			y.line(depth+1, line)
		}
	}
}

// ordered sorts a map's keys, with those first that say what it is.
func ordered(value digest.Value) []string {
	rank := func(name string) int { return slices.Index([]string{"type", "unit"}, name) }
	return slices.SortedStableFunc(slices.Values(value.Names()), func(a, b string) int { return rank(b) - rank(a) })
}

func flow(value digest.Value) string {
	var parts []string
	switch value.Type() {
	case digest.TypeString:
		return scalar(value.Text())
	case digest.TypeArray:
		for _, item := range value.Items() {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case digest.TypeObject:
		for _, name := range ordered(value) {
			parts = append(parts, scalar(name)+": "+flow(value.Field(name)))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return value.String()
	}
}

var (
	plainText = lazy.Regexp(`^[A-Za-z_/][\w./-]*$`)
	// keyword is what some reader of YAML takes for a boolean or null.
	keyword = lazy.Regexp(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
)

// scalar writes text so that YAML makes nothing else of it.
func scalar(text string) string {
	switch {
	case plainText().MatchString(text) && !keyword().MatchString(text):
		return text
	case strings.Map(printable, text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
}
