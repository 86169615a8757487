package exact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"nyl/internal/digest"
)

// Addition puts one item into a list, which is made if the map lacks it.
type Addition struct {
	// Document is an index into what ParseYAML returns. Path leads to a map, and Key names the list there.
	Document int
	Path     []string
	Key      string
	// Item is YAML on one line.
	Item string
}

// AddItem makes the addition, unless the list has that item, and leaves every other
// byte of the file alone. It reads the result back, and fails if anything else has changed.
func AddItem(content []byte, addition Addition) ([]byte, error) {
	e := newEditor(Decode(content))
	before, faults := ParseYAML("", e.text)
	parsed, itemFaults := ParseYAML("", addition.Item)
	if faults = append(faults, itemFaults...); faults != nil {
		return nil, faults
	}
	item := parsed[0].Root.Value()
	isItem := func(n Node) bool { return n.Value().Equal(item) }
	if slices.ContainsFunc(addition.list(before).Items(), isItem) {
		return content, nil
	}
	roots, err := e.roots()
	if err != nil {
		return nil, err
	}
	parent, err := follow(roots[addition.Document], addition.Path)
	if err != nil {
		return nil, err
	}
	at, text := e.planAddition(parent, addition)
	edited := e.text[:at] + text + e.text[at:]

	after, faults := ParseYAML("", edited)
	if faults != nil || len(after) != len(before) || !slices.ContainsFunc(addition.list(after).Items(), isItem) ||
		!addition.rest(after, isItem).Equal(addition.rest(before, isItem)) {
		return nil, errors.New("it is shared through an anchor, or is laid out in a way that nyl can't edit")
	}
	return encodeLike(content, edited)
}

func (a Addition) list(documents []Document) Node {
	return documents[a.Document].Root.Field(a.Path...).Field(a.Key)
}

// rest returns all that the documents hold but the added item.
func (a Addition) rest(documents []Document, isItem func(Node) bool) digest.Value {
	others := Node{Type: digest.TypeArray, Children: slices.DeleteFunc(slices.Clone(a.list(documents).Items()), isItem)}
	values := make([]digest.Value, len(documents))
	for i, d := range documents {
		if i == a.Document {
			d.Root = d.Root.withAt(append(slices.Clone(a.Path), a.Key), others)
		}
		values[i] = d.Root.Value()
	}
	return digest.Array(values...)
}

func (n Node) withAt(path []string, field Node) Node {
	if len(path) == 0 {
		return field
	}
	return n.With(path[0], n.Field(path[0]).withAt(path[1:], field))
}

// planAddition returns the text to insert, and where. It goes last in a block, and first between brackets.
func (e editor) planAddition(parent *yaml.Node, a Addition) (at int, text string) {
	key, list := findField(parent, a.Key)
	switch {
	case key == nil && isFlow(parent):
		return e.firstIn(parent, fmt.Sprintf("%s: [%s]", a.Key, a.Item))
	case key == nil:
		at, indent := e.endOfBlock(parent)
		return at, e.newline + indent + a.Key + ":" + e.newline + indent + "  - " + a.Item
	case list.Kind != yaml.SequenceNode:
		return e.afterColon(key), " [" + a.Item + "]"
	case isFlow(list):
		return e.firstIn(list, a.Item)
	}
	at, indent := e.endOfBlock(list)
	return at, e.newline + indent + "- " + a.Item
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// start finds a node's own first character, after any anchor or tag.
func (e editor) start(n *yaml.Node) int {
	offset := e.offset(n)
	return offset + len(properties().FindString(e.text[offset:]))
}

func (e editor) firstIn(flow *yaml.Node, text string) (int, string) {
	if len(flow.Content) > 0 {
		text += ", "
	}
	return min(e.start(flow)+len("["), len(e.text)), text
}

// endOfBlock finds the end of the last line that belongs to a block map or list, and the block's indentation.
func (e editor) endOfBlock(block *yaml.Node) (end int, indent string) {
	start := e.start(block)
	first, exact := slices.BinarySearch(e.lineStarts, start)
	if !exact {
		first--
	}
	width := start - e.lineStarts[first]
	for _, lineStart := range e.lineStarts[first:] {
		line := e.text[lineStart:]
		if found := lineBreak().FindStringIndex(line); found != nil {
			line = line[:found[0]]
		}
		words := strings.TrimLeft(line, " ")
		depth := len(line) - len(words)
		switch {
		case words == "", depth <= width && words[0] == '#':
		case lineStart <= start, depth > width, depth == width && (block.Kind == yaml.MappingNode || words[0] == '-'):
			end = lineStart + len(line)
		default:
			return end, strings.Repeat(" ", width)
		}
	}
	return end, strings.Repeat(" ", width)
}
