// Package digest holds exact values, their canonical JSON, and digests of it.
// No number passes through a float, and equal values have equal bytes.
package digest

import (
	"iter"
	"maps"
	"slices"
	"strconv"
)

// Type is the JSON type of a Value.
type Type uint8

// The JSON types.
const (
	TypeNull Type = iota
	TypeBool
	TypeNumber
	TypeString
	TypeArray
	TypeObject
)

func (t Type) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object"}[t]
}

// Value is an immutable, exact JSON value. The zero Value is null.
type Value struct {
	kind   Type
	text   string
	items  []Value
	fields map[string]Value
}

// String makes a text value.
func String(text string) Value { return Value{kind: TypeString, text: text} }

// Bool makes a boolean value.
func Bool(b bool) Value { return Value{kind: TypeBool, text: strconv.FormatBool(b)} }

// Int makes a number.
func Int(n int) Value { return Value{kind: TypeNumber, text: strconv.Itoa(n)} }

// Array makes a list. It keeps the slice, which the caller must not change.
func Array(items ...Value) Value { return Value{kind: TypeArray, items: items} }

// Strings makes a list of text values.
func Strings[S ~string](texts []S) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = String(string(text))
	}
	return Array(items...)
}

// Object makes a map. It keeps fields, which the caller must not change.
func Object(fields map[string]Value) Value { return Value{kind: TypeObject, fields: fields} }

// Type returns the value's JSON type.
func (v Value) Type() Type { return v.kind }

// IsZero reports whether the value is null.
func (v Value) IsZero() bool { return v.kind == TypeNull }

// Text returns a string's own text, and any other value as canonical JSON.
func (v Value) Text() string {
	if v.kind == TypeString {
		return v.text
	}
	return v.String()
}

// IsTrue reports whether the value is the boolean true.
func (v Value) IsTrue() bool { return v.kind == TypeBool && v.text == "true" }

// Items returns a list's elements, which the caller must not change.
func (v Value) Items() []Value { return v.items }

// Len returns the number of a list's elements or of a map's fields.
func (v Value) Len() int { return len(v.items) + len(v.fields) }

// Lookup returns a map's field.
func (v Value) Lookup(name string) (Value, bool) {
	field, ok := v.fields[name]
	return field, ok
}

// Field returns a map's field, or null.
func (v Value) Field(name string) Value { return v.fields[name] }

// Names returns a map's keys in order.
func (v Value) Names() []string { return slices.Sorted(maps.Keys(v.fields)) }

// Fields yields a map's fields in the order of their keys.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, name := range v.Names() {
			if !yield(name, v.fields[name]) {
				return
			}
		}
	}
}

// Map returns a copy of a map's fields that the caller may change.
func (v Value) Map() map[string]Value {
	fields := make(map[string]Value, len(v.fields))
	maps.Copy(fields, v.fields)
	return fields
}

// With returns the map with one field set.
func (v Value) With(name string, field Value) Value {
	fields := v.Map()
	fields[name] = field
	return Object(fields)
}

// Without returns the map less the named fields.
func (v Value) Without(names ...string) Value {
	fields := v.Map()
	for _, name := range names {
		delete(fields, name)
	}
	return Object(fields)
}

// Merge lays over on v: maps merge at every depth, and anything else replaces.
func (v Value) Merge(over Value) Value {
	if v.kind != TypeObject || over.kind != TypeObject {
		return over
	}
	fields := v.Map()
	for name, field := range over.fields {
		fields[name] = fields[name].Merge(field)
	}
	return Object(fields)
}

// Equal reports whether two values are the same.
func (v Value) Equal(other Value) bool {
	return v.kind == other.kind && v.text == other.text &&
		slices.EqualFunc(v.items, other.items, Value.Equal) &&
		maps.EqualFunc(v.fields, other.fields, Value.Equal)
}
