package digest

import (
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// asEncodingJSON accepts what encoding/json does: the last of two equal names
// wins, and a byte that is not UTF-8 becomes U+FFFD.
var asEncodingJSON = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Parse reads one JSON document exactly.
func Parse(data []byte) (Value, error) {
	var v Value
	err := json.Unmarshal(data, &v)
	return v, err
}

// UnmarshalJSON reads the value exactly, for encoding/json.
func (v *Value) UnmarshalJSON(data []byte) error { return jsonv2.Unmarshal(data, v, asEncodingJSON) }

// UnmarshalJSONFrom reads the value exactly, from the decoder of a document that holds it.
func (v *Value) UnmarshalJSONFrom(decoder *jsontext.Decoder) (err error) {
	*v, err = readValue(decoder)
	return err
}

func readValue(decoder *jsontext.Decoder) (Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return Value{}, err
	}
	switch token.Kind() {
	case '{':
		return readObject(decoder)
	case '[':
		return readArray(decoder)
	case '"':
		return String(token.String()), nil
	case '0':
		return Number(token.String())
	case 't', 'f':
		return Bool(token.Bool()), nil
	default:
		return Value{}, nil
	}
}

func readObject(decoder *jsontext.Decoder) (Value, error) {
	fields := map[string]Value{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return Object(fields), err
		}
		name := token.String() // the next read voids the token
		if fields[name], err = readValue(decoder); err != nil {
			return Value{}, err
		}
	}
}

func readArray(decoder *jsontext.Decoder) (Value, error) {
	items := []Value{}
	for decoder.PeekKind() != ']' {
		item, err := readValue(decoder)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	_, err := decoder.ReadToken()
	return Array(items...), err
}
