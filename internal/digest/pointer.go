package digest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Pointer is a JSON pointer (RFC 6901). The empty one means the whole value.
type Pointer string

var (
	pointerSyntax   = regexp.MustCompile(`^(/([^/~]|~[01])*)*$`)
	escapeSegment   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeSegment = strings.NewReplacer("~1", "/", "~0", "~")
)

// ParsePointer checks a pointer's syntax.
func ParsePointer(text string) (Pointer, error) {
	if !pointerSyntax.MatchString(text) {
		return "", fmt.Errorf("%q is not a JSON pointer: it starts with /, and writes ~ as ~0 and / as ~1", text)
	}
	return Pointer(text), nil
}

// Child points at a field or element below p.
func (p Pointer) Child(segment string) Pointer {
	return p + "/" + Pointer(escapeSegment.Replace(segment))
}

// Segments returns the keys and indexes that p is made of.
func (p Pointer) Segments() []string {
	segments := strings.Split(string(p), "/")[1:]
	for i, segment := range segments {
		segments[i] = unescapeSegment.Replace(segment)
	}
	return segments
}

// At returns the part of the value that p points at.
func (v Value) At(p Pointer) (Value, bool) {
	for _, segment := range p.Segments() {
		var ok bool
		if v, ok = v.child(segment); !ok {
			return Value{}, false
		}
	}
	return v, true
}

// Replace returns the value with the part at p replaced. If p points at
// nothing, the value is returned as it is.
func (v Value) Replace(p Pointer, part Value) Value { return v.replace(p.Segments(), part) }

func (v Value) replace(segments []string, part Value) Value {
	if len(segments) == 0 {
		return part
	}
	child, ok := v.child(segments[0])
	if !ok {
		return v
	}
	child = child.replace(segments[1:], part)
	if i, isElement := v.index(segments[0]); isElement {
		items := slices.Clone(v.items)
		items[i] = child
		return Array(items...)
	}
	return v.With(segments[0], child)
}

func (v Value) child(segment string) (Value, bool) {
	if i, ok := v.index(segment); ok {
		return v.items[i], true
	}
	return v.Lookup(segment)
}

func (v Value) index(segment string) (int, bool) {
	if v.kind != TypeArray {
		return 0, false
	}
	i, err := strconv.Atoi(segment)
	return i, err == nil && i >= 0 && i < len(v.items) && strconv.Itoa(i) == segment
}
