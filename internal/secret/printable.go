package secret

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns text that can't drive a terminal: escape sequences, control
// characters other than newline and tab, and overrides of the writing direction
// are removed, and bytes that are not UTF-8 are replaced.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isControl(r) }) {
		return text
	}
	var filter controlFilter
	return string(filter.flush(filter.append(make([]byte, 0, len(text)), []byte(text))))
}

func isControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// sequence is the part of an ECMA-48 escape sequence that a filter is in.
type sequence uint8

const (
	inText sequence = iota
	afterEscape
	inIntermediates
	inParameters
	inString
)

const (
	escape        = '\x1b'
	bell          = '\a'
	startSequence = '\u009b'
	endString     = '\u009c'
)

// controlFilter is Printable for text that comes in pieces.
type controlFilter struct {
	in sequence
	// partial is the start of a character whose end has not come yet.
	partial []byte
}

func (f *controlFilter) append(out, data []byte) []byte {
	if len(f.partial) > 0 {
		data, f.partial = append(f.partial, data...), nil
	}
	for len(data) > 0 {
		plain := 0
		for f.in == inText && plain < len(data) && data[plain] >= ' ' && data[plain] <= '~' {
			plain++
		}
		out, data = append(out, data[:plain]...), data[plain:]
		if !utf8.FullRune(data) {
			f.partial = append(f.partial, data...)
			break
		}
		r, size := utf8.DecodeRune(data)
		if data = data[size:]; f.keeps(r) {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// flush ends the text.
func (f *controlFilter) flush(out []byte) []byte {
	for range f.partial {
		out = utf8.AppendRune(out, utf8.RuneError)
	}
	*f = controlFilter{}
	return out
}

// keeps moves on by one character. A newline ends any sequence, so a broken
// one can't swallow the rest of a transcript.
func (f *controlFilter) keeps(r rune) bool {
	switch {
	case r == escape:
		f.in = afterEscape
	case r == startSequence:
		f.in = inParameters
	case f.in == inString && r != '\n':
		if r == bell || r == endString {
			f.in = inText
		}
	case f.in == inText || r < ' ' || r > '~':
		f.in = inText
		return !isControl(r)
	default:
		f.in = f.in.after(r)
	}
	return false
}

func (s sequence) after(r rune) sequence {
	switch {
	case s == afterEscape && r == '[', s == inParameters && r < '@':
		return inParameters
	case s == afterEscape && strings.ContainsRune("]PX^_", r):
		return inString
	case r < '0':
		return inIntermediates
	default:
		return inText
	}
}
