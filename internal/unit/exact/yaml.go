package exact

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// Document is one document of a YAML file. Its Faults matter only to a reader
// whom it is meant for: another tool may well allow them.
type Document struct {
	Root   Node
	Faults finding.List
}

// ParseYAML reads a file's documents, with aliases and merge keys resolved. If
// the file is broken, it returns those before the break, and why.
func ParseYAML(file, text string) ([]Document, finding.List) {
	if faults := checkText(file, text); faults != nil {
		return nil, faults
	}
	var documents []Document
	c := converter{file: file, anchors: map[*yaml.Node]*measured{}}
	err := eachRoot(text, func(root *yaml.Node) {
		c.faults = nil
		documents = append(documents, Document{Root: c.convert(root, 0).Node})
		documents[len(documents)-1].Faults = c.faults
	})
	if err != nil {
		return documents, finding.List{syntaxFault(file, text, err)}
	}
	return documents, nil
}

// tolerated evens out what the library refuses though YAML allows it: a mark
// before a later document, as files joined with cat have, and the 1.2 directive.
var tolerated = strings.NewReplacer("\n"+byteOrderMark, "\n", "\n%YAML 1.2", "\n%YAML 1.1")

func eachRoot(text string, visit func(root *yaml.Node)) error {
	if strings.Contains(text, byteOrderMark) || strings.Contains(text, "%YAML") {
		text = tolerated.Replace("\n" + text)[1:]
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(document.Content[0])
	}
}

var (
	libraryError  = lazy.Regexp(`(?s)^(?:yaml: )?(?:line ([0-9]+): )?(.*)$`)
	unknownAnchor = lazy.Regexp(`^unknown anchor '(.*)' referenced`)
	tabIndent     = lazy.Regexp(`(?m)^ *\t`)
)

const hintPlaceholder = "put quotes around a value that starts with a placeholder: '{{ values.name }}'"

func syntaxFault(file, text string, err error) finding.Finding {
	parts := libraryError().FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	at, problem := finding.Position{File: file, Line: max(line, 1)}, parts[2]
	hint := "check the indentation, quotes and brackets on this line and those near it"
	switch anchor := unknownAnchor().FindStringSubmatch(problem); {
	case strings.Contains(problem, "exceeded max depth"):
		return tooDeep(at)
	case anchor != nil:
		before, _, _ := strings.Cut(text, "*"+anchor[1])
		at.Line, hint = 1+strings.Count(before, "\n"), "define the anchor above its alias, or put quotes around text that starts with *"
	case pasteHint(text) != "":
		hint = pasteHint(text)
	case tabIndent().MatchString(text):
		hint = "indent with spaces: YAML allows no tabs there"
	case strings.Contains(text, ": {{"):
		hint = hintPlaceholder
	}
	return finding.Errorf(CodeSyntax, "invalid YAML: %s", problem).WithHint("%s", hint).At(at)
}

func tooDeep(at finding.Position) finding.Finding {
	return finding.Errorf(CodeLimit, "values are nested deeper than the limit of %d levels", MaxDepth).
		WithHint("flatten them, or move them into a file of their own").At(at)
}

// measured is a node with the size and height that it has once its aliases are
// expanded. An alias shares its anchor's nodes, so nothing is expanded to learn them.
type measured struct {
	Node
	size, height int
}

type converter struct {
	file string
	// anchors holds nil for one that is still being read.
	anchors  map[*yaml.Node]*measured
	expanded int
	faults   finding.List
}

func (c *converter) at(n *yaml.Node) finding.Position {
	return finding.Position{File: c.file, Line: n.Line}
}

// refuse records a fault, and returns a null to stand for the value.
func (c *converter) refuse(n *yaml.Node, fault finding.Finding) measured {
	if fault.Code != CodeLimit || !c.faults.Has(CodeLimit) {
		c.faults = append(c.faults, fault.At(c.at(n)))
	}
	return measured{Node: Node{Position: c.at(n)}}
}

func (c *converter) convert(n *yaml.Node, depth int) (m measured) {
	if depth > MaxDepth {
		return c.refuse(n, tooDeep(c.at(n)))
	}
	if n.Anchor != "" {
		c.anchors[n] = nil
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return c.alias(n, depth)
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, n.Tag):
		m = c.refuse(n, finding.Errorf(CodeSyntax, "the tag %s is not supported", n.Tag).
			WithHint("remove it, or put quotes around text that starts with !"))
	case n.Kind == yaml.ScalarNode:
		m = c.scalar(n)
	case n.Kind == yaml.SequenceNode:
		m.Type, m.Children = digest.TypeArray, make([]Node, 0, len(n.Content))
		for _, item := range n.Content {
			m.add(c.convert(item, depth+1))
		}
	default:
		m = c.mapping(n, depth)
	}
	m.Position = c.at(n)
	m.size += m.OwnSize()
	if n.Anchor != "" {
		c.anchors[n] = new(m)
	}
	return m
}

var knownTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}

func (m *measured) add(child measured) {
	m.Children = append(m.Children, child.Node)
	m.count(child)
}

func (m *measured) count(child measured) {
	m.size += child.size + len(child.Name)/32
	m.height = max(m.height, child.height+1)
}

func (c *converter) alias(n *yaml.Node, depth int) measured {
	anchor := c.anchors[n.Alias]
	if anchor == nil {
		return c.refuse(n, finding.Errorf(CodeSyntax, "the alias *%s stands inside its own anchor", n.Value).
			WithHint("a value can't hold itself: write it out"))
	}
	if depth+anchor.height > MaxDepth {
		return c.refuse(n, tooDeep(c.at(n)))
	}
	if c.expanded += anchor.size; c.expanded > MaxExpansion {
		return c.refuse(n, finding.Errorf(CodeLimit, "the file's aliases expand beyond the limit of %d values", MaxExpansion).
			WithHint("use fewer aliases of aliases, or share the values through nyl.toml's defaults"))
	}
	m := *anchor
	m.Position = c.at(n)
	return m
}

func (c *converter) scalar(n *yaml.Node) measured {
	tagged := n.Style&yaml.TaggedStyle != 0
	if tagged && n.Tag == "!!str" || !tagged && n.Style != 0 {
		return measured{Node: Node{Type: digest.TypeString, Text: n.Value}}
	}
	found, err := plainType(n.Value)
	switch {
	case err != nil:
		return c.refuse(n, finding.Errorf(CodeSyntax, "%v", err).WithHint("put quotes around it if it is text"))
	case tagged && found == digest.TypeString:
		return c.refuse(n, finding.Errorf(CodeSyntax, "the value does not fit its tag %s", n.Tag).WithHint("remove the tag"))
	case found == digest.TypeNull:
		return measured{}
	}
	return measured{Node: Node{Type: found, Text: n.Value}}
}

func (c *converter) mapping(n *yaml.Node, depth int) measured {
	m := measured{Node: Node{Type: digest.TypeObject, Children: make([]Node, 0, len(n.Content)/2)}}
	var merged []Node
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if key.Anchor != "" {
			c.convert(key, depth+1)
		}
		value := c.convert(pair[1], depth+1)
		switch name := resolved(key); {
		case name.Kind != yaml.ScalarNode:
			c.refuse(key, finding.Errorf(CodeSyntax, "a map's key must be text").WithHint(hintPlaceholder))
		case name.Style == 0 && strings.HasPrefix(name.Value, "\u00A0"):
			// It looks indented, and so would silently belong to another map than it seems to.
			c.refuse(key, finding.Errorf(CodeSyntax, "the line is indented with a no-break space (U+00A0)").WithHint("use ordinary spaces"))
		case name.Tag == "!!merge":
			merged = append(merged, c.mergedFields(key, value.Node)...)
			m.count(value)
		default:
			value.Name, value.Position = name.Value, c.at(key)
			m.add(value)
		}
	}
	slices.SortStableFunc(m.Children, byName)
	c.refuseDuplicates(m.Children)
	// The sort is stable and Compact keeps the first, so own fields win over merged
	// ones, and earlier merges over later.
	m.Children = append(m.Children, merged...)
	slices.SortStableFunc(m.Children, byName)
	m.Children = slices.CompactFunc(m.Children, func(a, b Node) bool { return a.Name == b.Name })
	return m
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (c *converter) refuseDuplicates(sorted []Node) {
	for i := 1; i < len(sorted); i++ {
		if first, again := sorted[i-1], sorted[i]; first.Name == again.Name {
			c.faults = append(c.faults, finding.Errorf(CodeSyntax, "duplicate key %q: it is on line %d and on line %d",
				again.Name, first.Position.Line, again.Position.Line).
				WithHint("remove one; if a new document starts here, put --- before it").At(again.Position))
		}
	}
}

func (c *converter) mergedFields(key *yaml.Node, value Node) []Node {
	sources := []Node{value}
	if value.IsList() {
		sources = value.Children
	}
	var fields []Node
	for _, source := range sources {
		if source.Exists() && !source.IsMap() {
			c.refuse(key, finding.Errorf(CodeSyntax, "the merge key << takes a map, or a list of maps").WithHint("give it an alias of a map"))
		}
		fields = append(fields, source.Fields()...)
	}
	return fields
}
