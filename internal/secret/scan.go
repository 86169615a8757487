package secret

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// margin starts each line of the tools' wrapped diagnostics.
	margin = "│"
	// replacement is what Printable leaves of a byte when the rest of its character is escaped.
	replacement = string(utf8.RuneError)
	// mostReadings keeps a scan linear. Only a secret with dozens of backslashes or
	// quotes in a row needs more, and that is still found in the spellings of forms.
	mostReadings = 64
)

// ambiguous says which bytes may stand for something other than themselves.
var ambiguous = func() (table [256]bool) {
	for _, b := range []byte(escapeStarts + fillers + replacement[:1]) {
		table[b] = true
	}
	return table
}()

// span is the bytes of a text that a secret covers.
type span struct {
	start, end int
	// continued says that the secret began in an earlier text.
	continued bool
}

// reading is one way to understand the text so far. Nothing says whether %41 is
// an escape or three bytes of a secret, so a scanner follows both. Readings that
// come to the same state merge, which leaves just one in nearly all text.
type reading struct {
	state state
	// escape is the one that the reading is within, if any. It began at escapeStart.
	escape      partialEscape
	escapeStart int
	// last is the trail's step for the last byte that counted.
	last int32
	// skipped says that the last byte was taken for a filler.
	skipped bool
}

// scanner finds secrets in one text after another, as if they were joined.
type scanner struct {
	secrets *automaton
	// readings holds for the text up to end. next is where their successors gather.
	readings, next []reading

	text  string
	trail trail
	spans []span
	// first and end bound the bytes of the text that have been read and are not blank.
	first, end int
}

// blank returns how many bytes at the start of text don't count in a match.
func blank(text string) int {
	switch {
	case text[0] <= ' ':
		return 1
	case text[0] == margin[0] && strings.HasPrefix(text, margin):
		return len(margin)
	default:
		return 0
	}
}

// squeeze returns the bytes of a text that count in a match.
func squeeze(text string) string {
	text = Printable(text)
	kept := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if n := blank(text[i:]); n > 0 {
			i += n - 1
		} else {
			kept = append(kept, text[i])
		}
	}
	return string(kept)
}

func (a *automaton) find(text string) []span { return (&scanner{secrets: a}).scan(text) }

// restart forgets the earlier texts.
func (s *scanner) restart() { s.readings = append(s.readings[:0], reading{}) }

// scan returns the spans of the secrets that end in text, in order and apart.
func (s *scanner) scan(text string) []span {
	if s.secrets == nil {
		return nil
	}
	s.begin(text)
	for i := s.first; i < len(text); i++ {
		if n := blank(text[i:]); n > 0 {
			i += n - 1
			continue
		}
		s.end = i + 1
		if only := &s.readings[0]; len(s.readings) > 1 || ambiguous[text[i]] {
			s.advance(i)
		} else if only.state != 0 || s.secrets.fromRoot[text[i]] != 0 {
			s.count(only, text[i], i)
		}
	}
	return s.spans
}

func (s *scanner) begin(text string) {
	s.text, s.spans, s.first, s.end = text, nil, 0, 0
	for s.first < len(text) && blank(text[s.first:]) > 0 {
		s.first += blank(text[s.first:])
	}
	if len(s.readings) == 0 {
		s.restart()
	}
	s.trail.reset()
	for i := range s.readings {
		s.readings[i].last, s.readings[i].escapeStart = 0, s.first
	}
}

// advance moves every reading over the byte at i.
func (s *scanner) advance(i int) {
	s.next = s.next[:0]
	for _, r := range s.readings {
		if r.escape.length > 0 {
			s.readEscaped(r, s.text[i])
		} else {
			s.readLostByte(r, i)
			s.read(r, s.text[i], i)
		}
	}
	s.readings, s.next = s.next, s.readings
}

// read takes a byte of the text, or one that an escape stood for, since escapes nest.
func (s *scanner) read(r reading, b byte, offset int) {
	if strings.IndexByte(escapeStarts, b) >= 0 {
		s.fork(reading{state: r.state, last: r.last, escape: partialEscape{}.with(b), escapeStart: offset})
	}
	literal := r
	s.count(&literal, b, offset)
	s.keep(literal)
	if r.state != 0 && strings.IndexByte(fillers, b) >= 0 {
		r.skipped = true
		s.fork(r)
	}
}

func (s *scanner) readEscaped(r reading, b byte) {
	if r.escape.bytes[0] == replacement[0] {
		// The reading has counted this character already.
		if r.escape = r.escape.with(b); int(r.escape.length) == len(replacement) {
			r.escape = partialEscape{}
		}
		s.fork(r)
		return
	}
	r.escape = r.escape.with(b)
	meanings, open := r.escape.decode()
	if open {
		s.fork(r)
	}
	for _, meaning := range meanings {
		after := reading{state: r.state, last: r.last}
		switch {
		case len(s.next) >= mostReadings:
		case meaning == "" || meaning[0] <= ' ':
			after.skipped = true
			s.keep(after)
		default:
			for _, lead := range []byte(meaning[:len(meaning)-1]) {
				s.count(&after, lead, r.escapeStart)
			}
			s.read(after, meaning[len(meaning)-1], r.escapeStart)
		}
	}
}

// readLostByte takes a replacement character for each byte beyond ASCII that a secret has.
func (s *scanner) readLostByte(r reading, i int) {
	if !strings.HasPrefix(s.text[i:], replacement) {
		return
	}
	s.end = i + len(replacement)
	for _, b := range s.secrets.beyondASCII {
		guess := reading{state: r.state, last: r.last, escape: partialEscape{}.with(replacement[0])}
		if s.count(&guess, b, i); guess.state != 0 {
			s.fork(guess)
		}
	}
	s.end = i + 1
}

// fork keeps a reading other than the literal one, if there is room.
func (s *scanner) fork(r reading) {
	if len(s.next) < mostReadings {
		s.keep(r)
	}
}

func (s *scanner) keep(r reading) {
	same := slices.IndexFunc(s.next, func(other reading) bool { return other.state == r.state && other.escape == r.escape })
	if same < 0 {
		s.next = append(s.next, r)
	} else if !r.skipped {
		s.next[same].skipped = false
	}
}

// count adds a byte to a reading, and covers the secrets that end with it.
func (s *scanner) count(r *reading, b byte, offset int) {
	r.state, r.skipped = s.secrets.step(r.state, b), false
	if r.state == 0 {
		r.last = 0
		return
	}
	r.last = s.trail.extend(r.last, offset)
	if at := &s.secrets.nodes[r.state]; at.longest > 0 {
		s.spans = cover(s.spans, s.last(*r, int(at.longest)))
	} else if at.words != 0 {
		s.coverWords(*r, at.words)
	}
}

func (s *scanner) coverWords(r reading, lengths uint8) {
	for length := shortestWord; length < shortestAnywhere; length++ {
		if lengths&(1<<length) == 0 {
			continue
		}
		found := s.last(r, length)
		before, _ := utf8.DecodeLastRuneInString(s.text[:found.start])
		after, _ := utf8.DecodeRuneInString(s.text[found.end:])
		if !isWordRune(before) && !isWordRune(after) {
			s.spans = cover(s.spans, found)
		}
	}
}

// last returns the span of a reading's last n bytes, as far as they lie in this text.
func (s *scanner) last(r reading, n int) span {
	if start, ok := s.trail.start(r.last, n); ok {
		return span{start: start, end: s.end}
	}
	return span{start: s.first, end: s.end, continued: true}
}

// unfinished returns the end of the last text, if that is the start of a secret
// that the next text may complete, in a reading that is taken seriously.
func (s *scanner) unfinished(serious func(r reading, bytes int) bool) (tail span, found bool) {
	if s.secrets == nil || s.end == 0 {
		return span{}, false
	}
	for _, r := range s.readings {
		depth := int(s.secrets.nodes[r.state].depth)
		if depth == 0 && r.escape.length == 0 || !serious(r, depth) {
			continue
		}
		begun := span{start: r.escapeStart, end: s.end}
		if depth > 0 {
			begun = s.last(r, depth)
		}
		if !found || begun.start < tail.start {
			tail, found = begun, true
		}
	}
	return tail, found
}

// cover adds a span, and merges it with those that it overlaps or precedes.
func cover(spans []span, next span) []span {
	for len(spans) > 0 && spans[len(spans)-1].end > next.start {
		previous := spans[len(spans)-1]
		if previous.start <= next.start {
			next.start, next.continued = previous.start, previous.continued
		}
		next.end, spans = max(next.end, previous.end), spans[:len(spans)-1]
	}
	return append(spans, next)
}

// outside returns the spans that lie within none of the others. Both are in order and apart.
func outside(spans, others []span) []span {
	return slices.DeleteFunc(spans, func(s span) bool {
		for len(others) > 0 && others[0].end < s.end {
			others = others[1:]
		}
		return len(others) > 0 && others[0].start <= s.start && !s.continued
	})
}
