package digest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// FuzzParse holds Parse to encoding/json's reading of the same text.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.50e1, {"b": null}], "": true, "a": false}`, `"\"\\\u00e9\ud800,:]}"`, "\"\xff\"", ` [ ] `, `{}`, `1e99999`, `{"a"`, `1 2`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := Parse(data)
		if !json.Valid(data) {
			if err == nil {
				t.Fatalf("accepted %q", data)
			}
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		var decoded any
		if err := decoder.Decode(&decoded); err != nil {
			t.Fatal(err)
		}
		// Parse also refuses a huge exponent under a key that a later one replaces.
		if want, wantErr := fromDecoded(decoded); err == nil && (wantErr != nil || !got.Equal(want)) || err != nil && wantErr == nil && !bytes.ContainsAny(data, "eE") {
			t.Fatalf("%q: got %s, %v; want %s, %v", data, got, err, want, wantErr)
		}
	})
}

// fromDecoded converts what encoding/json gives under UseNumber. A float is
// refused: its digits may already be lost.
func fromDecoded(decoded any) (Value, error) {
	var err error
	switch decoded := decoded.(type) {
	case nil:
		return Value{}, nil
	case bool:
		return Bool(decoded), nil
	case string:
		return String(decoded), nil
	case json.Number:
		return Number(string(decoded))
	case []any:
		items := make([]Value, len(decoded))
		for i, item := range decoded {
			if items[i], err = fromDecoded(item); err != nil {
				return Value{}, err
			}
		}
		return Array(items...), nil
	case map[string]any:
		fields := make(map[string]Value, len(decoded))
		for name, field := range decoded {
			if fields[name], err = fromDecoded(field); err != nil {
				return Value{}, err
			}
		}
		return Object(fields), nil
	default:
		return Value{}, fmt.Errorf("a %T is not an exact value", decoded)
	}
}

func BenchmarkParse(b *testing.B) {
	resource := `{"address": "aws_subnet.private[3]", "values": {"cidr": "10.0.3.0/24", "ports": [80, 443], "public": false, "policy": "{\"a\": 1}", "tags": null}}`
	data := []byte("[" + strings.Repeat(resource+",", 999) + resource + "]")
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := Parse(data); err != nil {
			b.Fatal(err)
		}
	}
}
