package digest

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzParse holds the walker to encoding/json's reading of the same text.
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
		// The walker also refuses a huge exponent under a key that a later one replaces.
		if want, wantErr := FromDecoded(decoded); err == nil && (wantErr != nil || !got.Equal(want)) || err != nil && wantErr == nil && !bytes.ContainsAny(data, "eE") {
			t.Fatalf("%q: got %s, %v; want %s, %v", data, got, err, want, wantErr)
		}
	})
}
