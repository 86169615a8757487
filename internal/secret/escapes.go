package secret

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// escapeStarts is the bytes that may begin an escape.
	escapeStarts = `%\'$`
	// fillers is the bytes that may stand for nothing, or for a space: a shell's
	// backslashes and quotes, and the plus sign of a form.
	fillers = `\'+`
	// controlLetters follow a backslash to spell a control character.
	controlLetters = "abeEfnrtv"
	// quotedQuote is how some programs write a single quote for a shell.
	quotedQuote = `'"'"'`
)

// partialEscape is the bytes of an escape that have been read so far.
type partialEscape struct {
	bytes  [len(`\ud83d\ude00`)]byte
	length uint8
}

func (e partialEscape) with(b byte) partialEscape {
	e.bytes[e.length] = b
	e.length++
	return e
}

// decode returns the texts that the escape may stand for if it ends here, and
// whether it may go on.
func (e partialEscape) decode() (meanings []string, open bool) {
	text := string(e.bytes[:e.length])
	switch rest := text[1:]; {
	case text[0] == '%':
		return hexEscape(rest, 2, asByte)
	case text == quotedQuote:
		return []string{"'"}, false
	case text == `$'`:
		return []string{""}, false
	case text[0] != '\\':
		return nil, strings.HasPrefix(quotedQuote, text)
	case strings.Contains(controlLetters, rest):
		return []string{""}, false
	case rest[0] == 'x':
		// Python writes a character below U+0100 as shells write a byte.
		return hexEscape(rest[1:], 2, func(r rune) []string { return append(asByte(r), string(r)) })
	case rest[0] == 'U':
		return hexEscape(rest[1:], 8, asCharacter)
	case rest[0] == 'u':
		return unicodeEscape(rest[1:])
	default:
		return octalEscape(rest)
	}
}

func asByte(r rune) []string      { return []string{string([]byte{byte(r)})} }
func asCharacter(r rune) []string { return []string{string(r)} }

func hexEscape(digits string, width int, spell func(rune) []string) (meanings []string, open bool) {
	if strings.Trim(digits, "0123456789abcdefABCDEF") != "" {
		return nil, false
	}
	if len(digits) < width {
		return nil, true
	}
	return spell(hexValue(digits)), false
}

func hexValue(digits string) rune {
	value, err := strconv.ParseInt(digits, 16, 32)
	if err != nil {
		return utf8.RuneError
	}
	return rune(value)
}

// unicodeEscape reads what follows \u: digits in braces, four digits, or the two halves of a UTF-16 pair.
func unicodeEscape(text string) (meanings []string, open bool) {
	const width, longest, joint = 4, 6, `\u`
	if braced, ok := strings.CutPrefix(text, "{"); ok {
		if digits, closed := strings.CutSuffix(braced, "}"); closed {
			return hexEscape(digits, 1, asCharacter)
		}
		return nil, len(braced) <= longest
	}
	if len(text) < width || !utf16.IsSurrogate(hexValue(text[:width])) {
		return hexEscape(text, width, asCharacter)
	}
	second, joined := strings.CutPrefix(text[width:], joint)
	if !joined {
		return nil, strings.HasPrefix(joint, second)
	}
	return hexEscape(second, width, func(low rune) []string { return asCharacter(utf16.DecodeRune(hexValue(text[:width]), low)) })
}

// octalEscape reads up to three digits, or four if the first is the zero that echo asks for.
func octalEscape(digits string) (meanings []string, open bool) {
	if strings.Trim(digits, "01234567") != "" {
		return nil, false
	}
	value, err := strconv.ParseUint(digits, 8, 8)
	if err != nil {
		return nil, false
	}
	return asByte(rune(value)), len(strings.TrimPrefix(digits, "0")) < 3
}
