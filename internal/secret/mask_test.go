package secret

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"nyl/internal/digest"
)

const (
	password   = `s3cr<t "${x}" é/+?`
	credential = "{\n  \"private_key\": \"first-canary-line\",\n  \"client\": \"second-canary-line\"\n}\n"
)

func knowing(values ...string) *Masker {
	m := NewMasker()
	m.Add(values...)
	return m
}

func streamed(m *Masker, text string, chunk int) []string {
	var lines []string
	w := m.Lines(func(line string) { lines = append(lines, line) })
	for piece := range slices.Chunk([]byte(text), chunk) {
		_, _ = w.Write(piece)
	}
	_ = w.Close()
	return lines
}

func TestMask(t *testing.T) {
	m := knowing(password, credential, "abcdefgh", "efghijkl", "4711", "abc", "true", "correct horse battery")
	for text, want := range map[string]string{
		"a " + password + " b":                        "a *** b",
		`"s3cr<t \"${x}\" é/+?"`:                      `"***"`,
		`"s3cr\u003ct \"${x}\" é/+?"`:                 `"***"`,
		`"s3cr<t \"${x}\" \u00e9/+?"`:                 `"***"`,
		`"s3cr<t \"$${x}\" é/+?"`:                     `"***"`,
		"p=s3cr%3Ct+%22%24%7Bx%7D%22+%C3%A9%2F%2B%3F": "p=***",
		"xabcdefghijklx":                              "x***x",
		"abcd\x1b[1mef\r\u0085g\x00h\x1b]0;title\a!":  "***!",
		"pin 4711, id 147110":                         "pin ***, id 147110",
		"abc true {":                                  "abc true {",
		"│ is correct\n│ horse battery.":              "│ is ***\n│ ***.",
		credential:                                    "{\n  ***\n  ***\n}\n",
		strings.ReplaceAll(credential, "\n", "\r\n"):  "{\n  ***\n  ***\n}\n",
		`> "client": "second-canary-line"`:            "> ***",
		quoteJSON(credential, true):                   "***",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
		if got := streamed(m, text, 1); strings.Join(got, "\n") != strings.TrimSuffix(want, "\n") {
			t.Errorf("streaming %q gave %q, want %q", text, got, want)
		}
	}
}

func TestBase64IsMaskedAtEveryAlignment(t *testing.T) {
	m := knowing(password)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for _, prefix := range []string{"", "u", "u:"} {
			if got := m.Mask(encoding.EncodeToString([]byte(prefix + password + "!"))); len(got) > 12 {
				t.Errorf("after %q, %q is left", prefix, got)
			}
		}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(credential))
	if got := m.Mask(encoded); got != encoded {
		t.Errorf("an innocent text became %q", got)
	}
	m.Add(credential)
	if got := streamed(m, "out: "+encoded[:76]+"\nout: "+encoded[76:], 5); !slices.Equal(got, []string{"out: ***", "out: ***"}) {
		t.Errorf("wrapped and labelled: %q", got)
	}
}

func TestLongLinesAreCutBesideSecrets(t *testing.T) {
	m := knowing(password)
	for before := maxLine - len(password) - 1; before <= maxLine+1; before++ {
		start, end := strings.Repeat(".", before), strings.Repeat("é", maxLine/2+1)
		pieces := streamed(m, start+password+end, 5000)
		if strings.Join(pieces, "") != start+Hidden+end {
			t.Fatalf("the secret at %d was not masked whole", before)
		}
		if slices.ContainsFunc(pieces, func(p string) bool { return len(p) > maxLine+len(Hidden) || !utf8.ValidString(p) }) {
			t.Fatalf("a piece is too long, or cuts a character (secret at %d)", before)
		}
	}
	huge := strings.Repeat("0123456789", maxLine/4)
	if got := strings.Join(streamed(knowing(huge), "<"+huge+">", 5000), ""); strings.ContainsAny(got, "0123456789") {
		t.Error("part of a secret longer than a piece is shown")
	}
}

func TestValues(t *testing.T) {
	parse := func(text string) digest.Value {
		value, err := digest.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	m := knowing("-----BEGIN CERTIFICATE-----\nMIIBcanarycanary\n-----END CERTIFICATE-----")
	m.AddValue(parse(`{"on": true, "n": 1, "pin": 123456, "deep": [{"a": "hunter22", "b": "hunter33"}]}`))
	for text, want := range map[string]string{
		`[true,1,"a\r\nb","deep"]`:              "",
		`"-----BEGIN CERTIFICATE-----\nMIIBok"`: "",
		`"MIIBcanarycanary"`:                    `"***"`,
		`{"url":["db://u:hunter22@h"]}`:         `{"url":["db://u:***@h"]}`,
		`{"hunter22":1,"hunter33":2}`:           `{"***":1,"***#2":2}`,
		`123456`:                                `"***"`,
		`"\u001b]0;hunter22\u0007"`:             `"\u001b]0;***\u0007"`,
		`"hun\u001b[0mter22"`:                   `"***"`,
	} {
		if got := m.Holds(parse(text)); got != (want != "") {
			t.Errorf("Holds(%s) = %v", text, got)
		}
		if want == "" {
			want = text
		}
		if got := m.MaskValue(parse(text)); !got.Equal(parse(want)) {
			t.Errorf("MaskValue(%s) = %s, want %s", text, got, want)
		}
	}
}

func FuzzChunkBoundaries(f *testing.F) {
	f.Add("before ", password, " after\n", uint8(1))
	f.Add("\x1b[31m", "aaaaaaaa", "aaa\xe2\x94", uint8(3))
	f.Add("\xff\r\n", credential, "\x1b]0;", uint8(7))
	f.Fuzz(func(t *testing.T, before, value, after string, chunk uint8) {
		m, text := knowing(value), before+"\n"+value+"\n"+after
		whole, split := streamed(m, text, len(text)), streamed(m, text, int(chunk)+1)
		if !slices.Equal(whole, split) {
			t.Fatalf("whole %q, split %q", whole, split)
		}
		for _, line := range split {
			if line != Printable(line) {
				t.Fatalf("%q is not printable", line)
			}
			if len(squeeze(value)) >= shortestAnywhere && !strings.Contains(value, "*") && strings.Contains(line, value) {
				t.Fatalf("%q holds the secret", line)
			}
		}
	})
}

func BenchmarkLines(b *testing.B) {
	text := []byte(strings.Repeat("terraform_data.item[12]: Still creating... [10s elapsed]\n", 1000))
	for _, secrets := range []int{0, 1, 10000} {
		b.Run(fmt.Sprint(secrets, " secrets"), func(b *testing.B) {
			m := NewMasker()
			for i := range secrets {
				m.Add(digest.OfBytes(fmt.Append(nil, i)).Hex()[:32])
			}
			w := m.Lines(func(string) {})
			_, _ = w.Write(text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, _ = w.Write(text)
			}
		})
	}
}
