package exact

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"nyl/internal/finding"
	"nyl/internal/lazy"
)

const byteOrderMark = "\uFEFF"

// Decode returns a file's text as UTF-8 with no byte-order mark, whichever
// Unicode encoding it was saved in. Bytes of any other encoding stay as they are.
// A malformed file, such as one with a lone surrogate, gives invalid UTF-8, which the parsers refuse.
func Decode(content []byte) string {
	if found := encodingOf(content); found != encoding.Nop {
		// These decoders put U+FFFD for what they can't read, and never fail. Only
		// the way back tells that from a U+FFFD that the file really holds.
		decoded, _ := found.NewDecoder().Bytes(content)
		if again, _ := found.NewEncoder().Bytes(decoded); !bytes.Equal(again, content) {
			decoded = bytes.ReplaceAll(decoded, []byte("\uFFFD"), []byte("\xff"))
		}
		content = decoded
	}
	return strings.TrimPrefix(string(content), byteOrderMark)
}

// encodeLike is the reverse of Decode: it saves text the way that original was saved.
func encodeLike(original []byte, text string) ([]byte, error) {
	encoder := encodingOf(original).NewEncoder()
	if mark, err := encoder.String(byteOrderMark); err == nil && bytes.HasPrefix(original, []byte(mark)) {
		text = byteOrderMark + text
	}
	return encoder.Bytes([]byte(text))
}

// encodingOf goes by the byte-order mark, or else by the zeros around the first character.
func encodingOf(content []byte) encoding.Encoding {
	if len(content) < 4 {
		content = append(bytes.Clone(content), "...."...)
	}
	switch start := string(content[:4]); {
	case start[:2] == "\x00\x00":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case start[2:] == "\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case start[:2] == "\xFE\xFF", start[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case start[:2] == "\xFF\xFE", start[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	default:
		return encoding.Nop
	}
}

// pasteMarks are what a merge, a web page or a word processor leaves in a file.
var pasteMarks = []struct {
	mark lazy.Pattern
	hint string
}{
	{lazy.Regexp(`(?m)^<<<<<<< `), "resolve the merge conflict"},
	{lazy.Regexp("(?m)^```"), "remove the Markdown fence (```)"},
	{lazy.Regexp(`(?m)^[ \t-]*(?:[\w.]+ *[:=] *)?\x{A0}`), "replace the no-break space (U+00A0) with an ordinary one"},
	{lazy.Regexp(`(?m)^[\w. ]+= *[“”‘’]`), "use straight quotes, not typographic ones"},
}

// pasteHint returns the likely cause of a syntax error, or "" if there is none of those.
func pasteHint(text string) string {
	for _, paste := range pasteMarks {
		if at := paste.mark().FindStringIndex(text); at != nil {
			return fmt.Sprintf("line %d: %s", 1+strings.Count(text[:at[0]], "\n"), paste.hint)
		}
	}
	return ""
}

// checkText refuses a text that is too long, or not Unicode.
func checkText(file, text string) finding.List {
	if len(text) > MaxBytes {
		return finding.List{finding.Errorf(CodeLimit, "the file is larger than the limit of %d MiB", MaxBytes>>20).
			WithHint("split it into several files").At(finding.Position{File: file, Line: 1})}
	}
	if utf8.ValidString(text) {
		return nil
	}
	at := finding.Position{File: file}
	for line := range strings.Lines(text) {
		if at.Line++; !utf8.ValidString(line) {
			break
		}
	}
	return finding.List{finding.Errorf(CodeSyntax, "the file is not in a Unicode encoding").WithHint("save it as UTF-8").At(at)}
}
