package digest

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// Parse reads one JSON document exactly.
func Parse(data []byte) (Value, error) {
	var v Value
	err := json.Unmarshal(data, &v)
	return v, err
}

// UnmarshalJSON reads the value exactly. Every command decodes every record, so
// it walks the text itself, which encoding/json has already found to be valid.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = (&walker{rest: data}).value()
	return err
}

// walker reads valid JSON.
type walker struct{ rest []byte }

// next passes over white space and separators, and returns the byte after them.
func (w *walker) next() byte {
	w.rest = bytes.TrimLeft(w.rest, " \t\r\n,:")
	return w.rest[0]
}

func (w *walker) take(n int) []byte {
	taken := w.rest[:n]
	w.rest = w.rest[n:]
	return taken
}

func (w *walker) value() (Value, error) {
	switch first := w.next(); first {
	case '{':
		return w.object()
	case '[':
		return w.array()
	case '"':
		text, err := w.text()
		return String(text), err
	default:
		end := bytes.IndexAny(w.rest, " \t\r\n,]}")
		if end < 0 {
			end = len(w.rest)
		}
		switch literal := w.take(end); first {
		case 'n':
			return Value{}, nil
		case 't', 'f':
			return Bool(first == 't'), nil
		default:
			return Number(string(literal))
		}
	}
}

func (w *walker) object() (Value, error) {
	fields := map[string]Value{}
	for w.take(1); w.next() != '}'; {
		name, err := w.text()
		if err == nil {
			fields[name], err = w.value()
		}
		if err != nil {
			return Value{}, err
		}
	}
	w.take(1)
	return Object(fields), nil
}

func (w *walker) array() (Value, error) {
	items := []Value{}
	for w.take(1); w.next() != ']'; {
		item, err := w.value()
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	w.take(1)
	return Array(items...), nil
}

func (w *walker) text() (string, error) {
	end, escaped := 1, false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := w.take(end + 1)
	if !escaped && utf8.Valid(quoted) {
		return string(quoted[1:end]), nil
	}
	var text string
	err := json.Unmarshal(quoted, &text)
	return text, err
}
