// Package digest holds exact values, their canonical JSON, and digests of it.
// No number passes through a float, and equal values have equal bytes.
package digest

import (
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
	kind  Type
	text  string
	items []Value
	// fields are in the order of their names. Most maps are small, and a Go map would take several times the memory.
	fields []field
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

// Equal reports whether two values are the same.
func (v Value) Equal(other Value) bool {
	return v.kind == other.kind && v.text == other.text &&
		slices.EqualFunc(v.items, other.items, Value.Equal) &&
		slices.EqualFunc(v.fields, other.fields, func(a, b field) bool { return a.name == b.name && a.value.Equal(b.value) })
}
