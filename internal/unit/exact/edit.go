package exact

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"nyl/internal/digest"
	"nyl/internal/lazy"
)

// Edit sets one field of a map to a word that needs no escapes.
type Edit struct {
	// Document is an index into what ParseYAML returns, and Path leads to the map.
	Document int
	Path     []string
	Key      string
	Word     string
	// After names the field that a new one follows, if the map has it.
	After string
}

// splice replaces the bytes from start to end.
type splice struct {
	start, end int
	text       string
}

// EditYAML makes the edits and leaves every other byte of the file alone. It
// reads the result back, and fails rather than return one that lacks an edit.
func EditYAML(content []byte, edits []Edit) ([]byte, error) {
	e := newEditor(Decode(content))
	roots, err := e.roots()
	if err != nil {
		return nil, err
	}
	splices := map[int]splice{} // by start: through an anchor, two edits may be one
	for _, edit := range edits {
		parent, err := follow(roots[edit.Document], edit.Path)
		if err != nil {
			return nil, err
		}
		s := e.plan(parent, edit)
		splices[s.start] = s
	}
	var edited strings.Builder
	done := 0
	for _, start := range slices.Sorted(maps.Keys(splices)) {
		edited.WriteString(e.text[done:max(start, done)] + splices[start].text)
		done = max(splices[start].end, done)
	}
	edited.WriteString(e.text[done:])
	if !holds(edited.String(), edits) {
		return nil, errors.New("the field is shared through an anchor, or is not written on one line")
	}
	return encodeLike(content, edited.String())
}

func holds(text string, edits []Edit) bool {
	documents, faults := ParseYAML("", text)
	return faults == nil && !slices.ContainsFunc(edits, func(edit Edit) bool {
		field := documents[edit.Document].Root.Field(edit.Path...).Field(edit.Key)
		return field.Type != digest.TypeString || field.Text != edit.Word
	})
}

// follow returns the field at the end of a path of keys.
func follow(n *yaml.Node, path []string) (*yaml.Node, error) {
	for _, name := range path {
		if _, n = findField(n, name); n == nil {
			return nil, fmt.Errorf("the field %s is not in the file", name)
		}
	}
	return n, nil
}

// findField looks through aliases and merge keys.
func findField(parent *yaml.Node, name string) (key, value *yaml.Node) {
	if parent.Kind != yaml.MappingNode {
		return nil, nil
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(parent.Content, 2) {
		switch value := resolved(pair[1]); {
		case pair[0].Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case pair[0].Tag == "!!merge":
			merged = append(merged, value)
		case pair[0].Value == name:
			return pair[0], value
		}
	}
	for _, source := range merged {
		if key, value = findField(resolved(source), name); key != nil {
			break
		}
	}
	return key, value
}

// lineBreak is what the library counts as one.
var lineBreak = lazy.Regexp(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

type editor struct {
	text       string
	lineStarts []int
	newline    string
}

func newEditor(text string) editor {
	e := editor{text: text, lineStarts: []int{0}, newline: lineBreak().FindString(text)}
	for _, found := range lineBreak().FindAllStringIndex(text, -1) {
		e.lineStarts = append(e.lineStarts, found[1])
	}
	return e
}

func (e editor) roots() (roots []*yaml.Node, err error) {
	err = eachRoot(e.text, func(root *yaml.Node) { roots = append(roots, root) })
	return roots, err
}

// afterColon finds where the value of a key starts, or would.
func (e editor) afterColon(key *yaml.Node) int {
	_, end := e.span(key)
	return end + strings.Index(e.text[end:], ":") + 1
}

func (e editor) offset(n *yaml.Node) int {
	offset := e.lineStarts[min(n.Line, len(e.lineStarts))-1]
	for range n.Column - 1 {
		_, width := utf8.DecodeRuneInString(e.text[offset:])
		offset += width
	}
	return offset
}

// span finds a scalar's own characters: after any anchor or tag, and inside any quotes.
func (e editor) span(n *yaml.Node) (start, end int) {
	start = e.offset(n)
	start += len(properties().FindString(e.text[start:]))
	if quoteOf(n) != "" {
		start++
	}
	start += max(strings.Index(e.text[start:], n.Value), 0)
	return start, min(start+len(n.Value), len(e.text))
}

var properties = lazy.Regexp(`^(?:[&!]\S*\s+)*`)

func quoteOf(n *yaml.Node) string {
	switch {
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return `"`
	case n.Style&yaml.SingleQuotedStyle != 0:
		return `'`
	default:
		return ""
	}
}

// spell writes a word in the given quotes, or in some if it would not be text without.
func spell(word, quote string) string {
	if found, err := plainType(word); quote == "" && (err != nil || found != digest.TypeString) {
		quote = `"`
	}
	return quote + word + quote
}

func (e editor) plan(parent *yaml.Node, edit Edit) splice {
	key, value := findField(parent, edit.Key)
	switch {
	case key == nil:
		return e.insert(parent, edit)
	case value.Value == "" && value.Style == 0:
		end := e.afterColon(key)
		return splice{end, end, " " + spell(edit.Word, "")}
	}
	start, end := e.span(value)
	if value.Style != 0 {
		return splice{start, end, edit.Word}
	}
	return splice{start, end, spell(edit.Word, "")}
}

// insert adds the field after edit.After, in its style, or else as the map's first.
func (e editor) insert(parent *yaml.Node, edit Edit) splice {
	if len(parent.Content) == 0 {
		start := e.offset(parent) + len("{")
		return splice{start, start, edit.Key + ": " + spell(edit.Word, "")}
	}
	flow := parent.Style&yaml.FlowStyle != 0
	separator := ", "
	if !flow {
		separator = e.newline + strings.Repeat(" ", parent.Content[0].Column-1)
	}
	for pair := range slices.Chunk(parent.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Value != edit.After || value.Kind != yaml.ScalarNode || value.Value == "" {
			continue
		}
		_, end := e.span(value)
		if end += len(quoteOf(value)); !flow {
			end += strings.IndexAny(e.text[end:]+"\n", "\r\n") // past any comment
		}
		return splice{end, end, separator + spell(edit.Key, quoteOf(key)) + ": " + spell(edit.Word, quoteOf(value))}
	}
	start := e.offset(parent.Content[0])
	return splice{start, start, edit.Key + ": " + spell(edit.Word, "") + separator}
}
