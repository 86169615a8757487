package exact

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/digest"
)

// read returns a document as JSON, or its faults.
func read(text string) string {
	documents, faults := ParseYAML("f", text)
	for _, d := range documents {
		faults = append(faults, d.Faults...)
	}
	if len(faults) > 0 || len(documents) == 0 {
		return faults.Error()
	}
	return documents[0].Root.Value().String()
}

func TestYAML(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := range 60 {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"[012345670123, no, 2026-01-02, 1_000, '1', !!str 2]":           `["012345670123","no","2026-01-02","1_000","1","2"]`,
		"[9007199254740993, 123456789012345678901234.50, 1.0, 0x1F, ~]": `[9007199254740993,123456789012345678901234.5,1,31,null]`,
		"{a: &a {x: 1, y: 1}, b: {<<: [*a, {x: 3}], y: 2}, 1.0: True}":  `{"1.0":true,"a":{"x":1,"y":1},"b":{"x":1,"y":2}}`,
		"a: 1\nb: 2\na: 3": "on line 1 and on line 3", "&a [*a]": "inside its own anchor", ".inf": "not a finite number",
		"a: 1\nb: *.tf": "f:2:", "1e99999": "exponent", string(bomb): "aliases expand",
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested deeper", strings.Repeat("[", 20_000): "nested deeper",
		strings.Repeat("#", MaxBytes+1): "larger than the limit",
	} {
		if got := read(text); !strings.Contains(got, want) {
			t.Errorf("%.60q: got %.200s, want %s", text, got, want)
		}
	}
}

func TestTOML(t *testing.T) {
	root, faults := ParseTOML("f", "1 = '''\n[x] = 2'''# a = 1\n[[t.2]]\nn = [\n0.1000000000000000000001, 1_0, {3 = 0x10}]\n[u]\nv = true")
	const want = `{"1":"[x] = 2","t":{"2":[{"n":[0.1000000000000000000001,10,{"3":16}]}]},"u":{"v":true}}`
	if got := root.Value().String(); got != want || root.Field("u", "v").Position.Line != 7 {
		t.Errorf("got %s, u.v at %v: %v", got, root.Field("u", "v").Position, faults)
	}
}

func TestTOMLKeysCountTowardsTheLimits(t *testing.T) {
	dotted := strings.Repeat("a.", 60) + "a"
	for text, want := range map[string]string{
		strings.Repeat(`"a".`, 20_000) + "a = 1":                                         "nested deeper",
		"[" + strings.Repeat("a . ", 20_000) + "a]":                                      "nested deeper",
		"[" + dotted + "]\n" + dotted + " = 1":                                           "nested deeper",
		dotted + " = [{" + dotted + " = 1}]":                                             "nested deeper",
		"[" + strings.Repeat("a", 1<<16) + "]\nv = [" + strings.Repeat("1,", 2000) + "]": "longer than the limit",
		"[b" + dotted + "]\n[c]\n" + dotted + " = 1\nb" + dotted + " = 1":                "",
		"v = {" + dotted + " = 1.5, b" + dotted + " = 2}":                                "",
	} {
		if _, faults := ParseTOML("f", text); !strings.Contains(faults.Error(), want) || want == "" && faults != nil {
			t.Errorf("%.60q: got %.200v, want %q", text, faults, want)
		}
	}
}

func TestMalformedUnicodeIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"\xff\xfe\n\x00a\x00\x00\xd8b\x00":              "f:2:",
		"\xfe\xff\x00a\xdc\x00":                         "f:1:",
		"\xff\xfea\x00b":                                "f:1:",
		"\xff\xfe\x00\x00a\x00\x00\x00\x00\xd8\x00\x00": "f:1:",
		"\xff\xfea\x00\x3d\xd8\x00\xde\xfd\xff":         "\"a\U0001F600\uFFFD\"",
	} {
		if got := read(Decode([]byte(content))); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

// FuzzScalar checks that whatever is read gives JSON which reads back the same.
func FuzzScalar(f *testing.F) {
	for _, seed := range []string{"0", "-0.0", "1e3", "+.5", "0o17", "007", `"\u00e9"`, "!!float 1", "{<<: 1}", "&a [*a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := ParseYAML("f", text)
		root, _ := ParseTOML("f", "a = "+text)
		for _, d := range append(documents, Document{Root: root}) {
			if again, err := digest.Parse(d.Root.Value().AppendJSON(nil)); err != nil || !again.Equal(d.Root.Value()) {
				t.Errorf("%q read as %s: %v", text, d.Root.Value(), err)
			}
		}
	})
}
