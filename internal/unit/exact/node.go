// Package exact reads YAML and TOML into trees that keep what the usual
// decoders lose: every digit of a number, its spelling, and the line that each
// value was written on. Input beyond its limits is refused before it is expanded.
package exact

import (
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

const (
	// CodeSyntax marks a file that is not well-formed text, YAML or TOML, or a
	// value that JSON can't hold. Correct the line that the finding names.
	CodeSyntax finding.Code = "NYL-MANIFEST-SYNTAX"
	// CodeLimit marks input beyond a limit on size, nesting, expansion or the number
	// of units. Split the file or the project, or move bulky data into a file of its own.
	CodeLimit finding.Code = "NYL-MANIFEST-LIMIT"
)

// The limits on one file.
const (
	MaxBytes = 16 << 20
	MaxDepth = 100
	// MaxExpansion bounds the Size that aliases, or placeholders, may add.
	MaxExpansion = 1_000_000
)

// Node is a value and where it was written. The zero Node stands for one that
// was not written. Nodes share their Children, so nobody changes those in place.
type Node struct {
	// Position is that of the key, for a map's field.
	Position finding.Position
	// Name is the key, for a map's field.
	Name string
	// Text is a scalar as it was spelt: 1.10 stays 1.10.
	Text string
	// Children is a list's items, or a map's fields in the order of their names.
	Children []Node
	// Fault, if set, says why the value could not be worked out.
	Fault *finding.Finding
	Type  digest.Type
	// Final says that the value's placeholders have been filled.
	Final bool
	// Substituted says that a placeholder gave the value, so quotes could not choose its type.
	Substituted bool
}

// Exists reports whether the node holds a value other than null.
func (n Node) Exists() bool { return n.Type != digest.TypeNull }

// IsMap reports whether the node is a map.
func (n Node) IsMap() bool { return n.Type == digest.TypeObject }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.Type == digest.TypeArray }

// IsScalar reports whether the node is text, a number or a boolean.
func (n Node) IsScalar() bool { return n.Exists() && !n.IsMap() && !n.IsList() }

// IsTrue reports whether the node is the boolean true.
func (n Node) IsTrue() bool { return n.Type == digest.TypeBool && strings.EqualFold(n.Text, "true") }

// IsFalse reports whether the node is the boolean false.
func (n Node) IsFalse() bool { return n.Type == digest.TypeBool && !n.IsTrue() }

// Items returns a list's items; nothing for any other node.
func (n Node) Items() []Node {
	if !n.IsList() {
		return nil
	}
	return n.Children
}

// Fields returns a map's fields; nothing for any other node.
func (n Node) Fields() []Node {
	if !n.IsMap() {
		return nil
	}
	return n.Children
}

// Names returns a map's keys in order.
func (n Node) Names() []string {
	var names []string
	for _, field := range n.Fields() {
		names = append(names, field.Name)
	}
	return names
}

// Texts returns the Text of each of a list's items.
func (n Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Text)
	}
	return texts
}

// Lookup returns a map's field, even one that is null.
func (n Node) Lookup(name string) (Node, bool) {
	i, ok := slices.BinarySearchFunc(n.Fields(), Node{Name: name}, byName)
	if !ok {
		return Node{}, false
	}
	return n.Children[i], true
}

func byName(a, b Node) int { return strings.Compare(a.Name, b.Name) }

// Field returns the field at the end of a path of keys, or the zero Node.
func (n Node) Field(path ...string) Node {
	for _, name := range path {
		n, _ = n.Lookup(name)
	}
	return n
}

// Child returns a map's field by its key, or a list's item by its index.
func (n Node) Child(segment string) (Node, bool) {
	if !n.IsList() {
		return n.Lookup(segment)
	}
	i, err := strconv.Atoi(segment)
	if err != nil || i < 0 || i >= len(n.Children) {
		return Node{}, false
	}
	return n.Children[i], true
}

// Nearest returns the node that p points at, or else the last one on the way there.
func (n Node) Nearest(p digest.Pointer) Node {
	for _, segment := range p.Segments() {
		child, ok := n.Child(segment)
		if !ok {
			break
		}
		n = child
	}
	return n
}

// With returns the map with one field set.
func (n Node) With(name string, field Node) Node {
	field.Name = name
	i, found := slices.BinarySearchFunc(n.Fields(), field, byName)
	after := n.Fields()[i:]
	if found {
		after = after[1:]
	}
	n.Type, n.Children = digest.TypeObject, slices.Concat(n.Fields()[:i], []Node{field}, after)
	return n
}

// Without returns the map less the named fields.
func (n Node) Without(names ...string) Node {
	return n.drop(func(field Node) bool { return slices.Contains(names, field.Name) })
}

// WithoutNulls returns the map less the fields that were left empty.
func (n Node) WithoutNulls() Node {
	return n.drop(func(field Node) bool { return !field.Exists() && field.Fault == nil })
}

func (n Node) drop(unwanted func(Node) bool) Node {
	if slices.ContainsFunc(n.Fields(), unwanted) {
		n.Children = slices.DeleteFunc(slices.Clone(n.Children), unwanted)
	}
	return n
}

// Walk visits the node and, while visit says so, those below it. The path of keys
// and indexes is valid during the call alone.
func (n Node) Walk(visit func(path []string, n Node) bool) { n.walk(make([]string, 0, 8), visit) }

func (n Node) walk(path []string, visit func([]string, Node) bool) {
	if !visit(path, n) {
		return
	}
	for i, child := range n.Children {
		segment := child.Name
		if n.IsList() {
			segment = strconv.Itoa(i)
		}
		child.walk(append(path, segment), visit)
	}
}

// Size measures the tree: one for each value, and one for each 32 bytes of text.
func (n Node) Size() int {
	size := n.OwnSize()
	for _, child := range n.Children {
		size += child.Size()
	}
	return size
}

// OwnSize is the Size of the node without its children.
func (n Node) OwnSize() int { return 1 + (len(n.Name)+len(n.Text))/32 }

// Value returns the tree without its positions and spellings.
func (n Node) Value() digest.Value {
	switch n.Type {
	case digest.TypeString:
		return digest.String(n.Text)
	case digest.TypeBool:
		return digest.Bool(n.IsTrue())
	case digest.TypeNumber:
		value, _ := number(n.Text) // checked when the node was read
		return value
	case digest.TypeArray:
		items := make([]digest.Value, len(n.Children))
		for i, item := range n.Children {
			items[i] = item.Value()
		}
		return digest.Array(items...)
	case digest.TypeObject:
		fields := make(map[string]digest.Value, len(n.Children))
		for _, field := range n.Children {
			fields[field.Name] = field.Value()
		}
		return digest.Object(fields)
	default:
		return digest.Value{}
	}
}
