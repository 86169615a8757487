package digest

import (
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) Value {
	t.Helper()
	value, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestNumbersAreExact(t *testing.T) {
	for text, want := range map[string]string{
		"9007199254740993": "9007199254740993", "1.0": "1", "1e3": "1000", "-0.0": "0", "+.50": "0.5", "007": "7",
		"-12.5E-3": "-0.0125", "0.10000000000000000000000000001": "0.10000000000000000000000000001",
		"1e30": "1" + strings.Repeat("0", 30),
	} {
		got, err := Number(text)
		if err != nil || got.String() != want || got.IsInteger() == strings.Contains(want, ".") {
			t.Errorf("Number(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", ".", "-", "e3", "0x10", "1_000", "NaN", "1e4097", "1e99999999999999999999", "1\n"} {
		if got, err := Number(text); err == nil {
			t.Errorf("Number(%q) = %s", text, got)
		}
	}
}

// A change to these bytes would make every recorded unit due.
func TestCanonicalForm(t *testing.T) {
	value := parse(t, `{ "é": [1.50, null, true], "a": "<&>\u2028\/\"\\\n\t\r\u0001", "B": {} }`)
	const want = `{"B":{},"a":"<&>` + "\u2028" + `/\"\\\n\t\u000d\u0001","é":[1.5,null,true]}`
	if value.String() != want {
		t.Errorf("got  %s\nwant %s", value, want)
	}
	if got := Of(parse(t, " { } ")); got != "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a" {
		t.Errorf("the digest of {} is %s", got)
	}
}

func TestInexactInputIsRefused(t *testing.T) {
	if _, err := Parse([]byte(`{} warning`)); err == nil {
		t.Error("text after the document was accepted")
	}
	if _, err := fromDecoded([]any{0.1}); err == nil {
		t.Error("a float was accepted")
	}
	if _, err := ParseDigest("sha256:abc"); err == nil {
		t.Error("a short digest was accepted")
	}
}

func TestEditsLeaveTheOriginal(t *testing.T) {
	const original = `{"a":{"b":1,"c":[1,2]},"d":1}`
	value := parse(t, original)
	for want, got := range map[string]Value{
		`{"a":{"b":1,"c":[3]},"d":null}`: value.Merge(parse(t, `{"a":{"c":[3]},"d":null}`)),
		`{"a":{"b":1,"c":[1,9]},"d":1}`:  value.ReplaceAll(map[Pointer]Value{"/a/c/1": Int(9)}),
		`{"d":2}`:                        value.Without("a").With("d", Int(2)),
		original:                         value.ReplaceAll(map[Pointer]Value{"/a/c/01": Int(9), "/d/e": Int(9), "/f": Int(9)}),
		`{"a":{"b":7,"c":[8,9]},"d":[]}`: value.ReplaceAll(map[Pointer]Value{"/a/b": Int(7), "/a/c/0": Int(8), "/a/c/1": Int(9), "/d": Array(), "/d/0": Int(9)}),
	} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if value.String() != original {
		t.Errorf("the original became %s", value)
	}
}

func FuzzPointer(f *testing.F) {
	for _, seed := range []string{"", "/", "/a~1b/~0/0", "~01", "/~2", "a/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		child := Pointer("").Child(text)
		if _, err := ParsePointer(string(child)); err != nil || !slices.Equal(child.Segments(), []string{text}) {
			t.Fatalf("the key %q became %q: %v", text, child.Segments(), err)
		}
		pointer, err := ParsePointer(text)
		if err != nil {
			return
		}
		value := Int(1)
		for _, segment := range slices.Backward(pointer.Segments()) {
			value = Object(map[string]Value{segment: value})
		}
		if got, ok := value.ReplaceAll(map[Pointer]Value{pointer: Int(2)}).At(pointer); !ok || !got.Equal(Int(2)) {
			t.Fatalf("%q reads %s from %s", text, got, value)
		}
	})
}
