package digest

import (
	"iter"
	"slices"
	"strings"
)

type field struct {
	name  string
	value Value
}

// Object makes a map.
func Object(fields map[string]Value) Value {
	listed := slices.Grow([]field(nil), len(fields))
	for name, value := range fields {
		listed = append(listed, field{name, value})
	}
	slices.SortFunc(listed, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return Value{kind: TypeObject, fields: listed}
}

func (v Value) find(name string) (int, bool) {
	return slices.BinarySearchFunc(v.fields, name, func(f field, name string) int { return strings.Compare(f.name, name) })
}

// Lookup returns a map's field.
func (v Value) Lookup(name string) (Value, bool) {
	if i, ok := v.find(name); ok {
		return v.fields[i].value, true
	}
	return Value{}, false
}

// Field returns a map's field, or null.
func (v Value) Field(name string) Value {
	value, _ := v.Lookup(name)
	return value
}

// Names returns a map's keys in order.
func (v Value) Names() []string {
	names := slices.Grow([]string(nil), len(v.fields))
	for _, f := range v.fields {
		names = append(names, f.name)
	}
	return names
}

// Fields yields a map's fields in the order of their keys.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, f := range v.fields {
			if !yield(f.name, f.value) {
				return
			}
		}
	}
}

// Map returns a copy of a map's fields that the caller may change.
func (v Value) Map() map[string]Value {
	fields := make(map[string]Value, len(v.fields))
	for _, f := range v.fields {
		fields[f.name] = f.value
	}
	return fields
}

// With returns the map with one field set.
func (v Value) With(name string, value Value) Value {
	fields := v.Map()
	fields[name] = value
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
	for _, f := range over.fields {
		fields[f.name] = fields[f.name].Merge(f.value)
	}
	return Object(fields)
}
