package digest

import (
	"encoding/json"
	"fmt"
)

// String returns the value as canonical JSON.
func (v Value) String() string { return string(v.AppendJSON(nil)) }

// MarshalJSON returns canonical JSON.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// AppendJSON appends canonical JSON: no spaces, keys in byte order, and only
// quotes, backslashes and control characters escaped. Execution keys are
// digests of these bytes, so the form must never change.
func (v Value) AppendJSON(out []byte) []byte {
	switch v.kind {
	case TypeNull:
		return append(out, "null"...)
	case TypeString:
		return appendQuoted(out, v.text)
	case TypeArray:
		out = append(out, '[')
		for i, item := range v.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.AppendJSON(out)
		}
		return append(out, ']')
	case TypeObject:
		out = append(out, '{')
		for i, f := range v.fields {
			if i > 0 {
				out = append(out, ',')
			}
			out = f.value.AppendJSON(append(appendQuoted(out, f.name), ':'))
		}
		return append(out, '}')
	default:
		return append(out, v.text...)
	}
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c == '\t':
			out = append(out, `\t`...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

// Decode fills a T from the value, by T's json tags.
func Decode[T any](v Value) (T, error) {
	var target T
	err := json.Unmarshal(v.AppendJSON(nil), &target)
	return target, err
}

// Encode turns a T into a value, by T's json tags.
func Encode[T any](source T) (Value, error) {
	data, err := json.Marshal(source)
	if err != nil {
		return Value{}, err
	}
	return Parse(data)
}
