package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"
)

const (
	// shortestWord and shortestAnywhere are the limits that Masker states.
	shortestWord     = 4
	shortestAnywhere = 6
	// shortestDistinctive is the length from which one line gives a secret away.
	shortestDistinctive = 12
	// largeValue is the size from which only a value's common forms are worth their memory.
	largeValue = 64 << 10
)

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// trivial reports whether squeezed text is too common to be hidden.
func trivial(text string) bool {
	return len(text) < shortestWord ||
		len(text) < shortestAnywhere && slices.Contains([]string{"true", "false", "null", "none"}, strings.ToLower(text))
}

func distinctive(line string) bool {
	return len(line) >= shortestDistinctive && !strings.HasPrefix(line, "-----")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// forms returns the spellings of a whole value.
func forms(value string) []string {
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	if len(value) >= largeValue {
		return []string{value, quoteJSON(value, false), encoded}
	}
	all := append(quotings(value), encoded, base64.URLEncoding.EncodeToString([]byte(value)))
	all = append(all, embeddedBase64(value)...)
	// The tools bring text to NFC, and a shell drops a value's last newline.
	if usual := norm.NFC.String(strings.TrimSpace(value)); usual != value {
		all = append(all, forms(usual)...)
	}
	return all
}

func quotings(value string) []string {
	plain, safe, query := quoteJSON(value, false), quoteJSON(value, true), url.QueryEscape(value)
	return []string{
		value, plain, safe, escapeNonASCII(plain), unquoted(strconv.Quote(value)),
		quoteJSON(plain, false), quoteJSON(safe, false), // JSON inside a string
		templateEscaper.Replace(value), templateEscaper.Replace(plain),
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(value), url.User(value).String(),
		strings.ReplaceAll(value, `'`, `'\''`), // a shell's trace
	}
}

// fragments returns the lines in which a value may be printed with other text
// between them: its own, and those of its wrapped base64.
func fragments(value string) []string {
	var lines []string
	for _, line := range strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if line != value && strings.ContainsFunc(line, isWordRune) && !trivial(squeeze(line)) {
			lines = append(lines, line, quoteJSON(line, false), quoteJSON(line, true), templateEscaper.Replace(line))
		}
	}
	if len(value) >= largeValue {
		return lines
	}
	encoded := []byte(base64.StdEncoding.EncodeToString([]byte(value)))
	for _, width := range []int{64, 76} {
		for line := range slices.Chunk(encoded, width) {
			if len(line) >= shortestDistinctive {
				lines = append(lines, string(line))
			}
		}
	}
	return lines
}

// embeddedBase64 returns the characters that the value alone decides when it is
// encoded amid other bytes, for each of the three places where it can start.
func embeddedBase64(value string) []string {
	var cores []string
	for offset := range 3 {
		shifted := append(make([]byte, offset), value...)
		first, end := (offset*8+5)/6, len(shifted)*8/6
		if end-first < shortestAnywhere {
			continue
		}
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			cores = append(cores, encoding.EncodeToString(shifted)[first:end])
		}
	}
	return cores
}

func quoteJSON(value string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(value) // a string always encodes
	return unquoted(strings.TrimSuffix(out.String(), "\n"))
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

func escapeNonASCII(text string) string {
	var out []byte
	for _, r := range text {
		if r <= unicode.MaxASCII {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
