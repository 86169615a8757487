package digest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/lazy"
)

// Pointer is a JSON pointer (RFC 6901). The empty one means the whole value.
type Pointer string

var (
	pointerSyntax   = lazy.Regexp(`^(/([^/~]|~[01])*)*$`)
	escapeSegment   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeSegment = strings.NewReplacer("~1", "/", "~0", "~")
)

// ParsePointer checks a pointer's syntax.
func ParsePointer(text string) (Pointer, error) {
	if !pointerSyntax().MatchString(text) {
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

// Replace is ReplaceAll for one part.
func (v Value) Replace(p Pointer, part Value) Value { return v.ReplaceAll(map[Pointer]Value{p: part}) }

// ReplaceAll returns the value with the part at each pointer replaced. One that
// points at nothing, or into a part that is replaced, is passed over.
func (v Value) ReplaceAll(parts map[Pointer]Value) Value {
	if whole, ok := parts[""]; ok {
		return whole
	}
	if len(parts) == 0 {
		return v
	}
	// Going by the first segment copies each map and list once, however many of its parts change.
	below := map[string]map[Pointer]Value{}
	for p, part := range parts {
		rest := strings.TrimPrefix(string(p), "/")
		first, _, _ := strings.Cut(rest, "/")
		segment := unescapeSegment.Replace(first)
		if below[segment] == nil {
			below[segment] = map[Pointer]Value{}
		}
		below[segment][Pointer(rest[len(first):])] = part
	}
	v.items, v.fields = slices.Clone(v.items), slices.Clone(v.fields)
	for segment, inner := range below {
		if i, ok := v.index(segment); ok {
			v.items[i] = v.items[i].ReplaceAll(inner)
		} else if i, ok := v.find(segment); ok {
			v.fields[i].value = v.fields[i].value.ReplaceAll(inner)
		}
	}
	return v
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
