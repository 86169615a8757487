package secret

import (
	"strings"
	"unicode/utf8"
)

// margin starts each line of the tools' wrapped diagnostics.
const margin = "│"

// span is the bytes of a text that a secret covers.
type span struct {
	start, end int
	// continued says that the secret began in an earlier text.
	continued bool
}

// scanner finds secrets in one text after another, as if they were joined.
type scanner struct {
	secrets *automaton
	state   state
	// offsets says where each byte that counts lies in the last text.
	offsets []int32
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

// scan returns the spans of the secrets that end in text, in order and apart.
func (s *scanner) scan(text string) []span {
	if s.secrets == nil {
		return nil
	}
	var spans []span
	s.offsets = s.offsets[:0]
	for i := 0; i < len(text); i++ {
		if n := blank(text[i:]); n > 0 {
			i += n - 1
			continue
		}
		s.offsets = append(s.offsets, int32(i))
		s.state = s.secrets.step(s.state, text[i])
		if at := &s.secrets.nodes[s.state]; at.longest > 0 {
			spans = cover(spans, s.last(int(at.longest)))
		} else if at.words != 0 {
			spans = s.coverWords(spans, text, at.words)
		}
	}
	return spans
}

func (s *scanner) coverWords(spans []span, text string, lengths uint8) []span {
	for length := shortestWord; length < shortestAnywhere; length++ {
		if lengths&(1<<length) == 0 {
			continue
		}
		found := s.last(length)
		before, _ := utf8.DecodeLastRuneInString(text[:found.start])
		after, _ := utf8.DecodeRuneInString(text[found.end:])
		if !isWordRune(before) && !isWordRune(after) {
			spans = cover(spans, found)
		}
	}
	return spans
}

// last returns the span of the last n bytes that count, as far as they lie in this text.
func (s *scanner) last(n int) span {
	seen := len(s.offsets)
	return span{start: int(s.offsets[max(0, seen-n)]), end: int(s.offsets[seen-1]) + 1, continued: n > seen}
}

// unfinished returns the end of the last text, if that is at least n bytes of
// the start of a secret that the next text may complete.
func (s *scanner) unfinished(n int) (span, bool) {
	if s.secrets == nil || len(s.offsets) == 0 {
		return span{}, false
	}
	depth := int(s.secrets.nodes[s.state].depth)
	return s.last(max(depth, 1)), depth >= n
}

// cover adds a span that ends no sooner than the others, and merges it with those it overlaps.
func cover(spans []span, next span) []span {
	for len(spans) > 0 && spans[len(spans)-1].end > next.start {
		if previous := spans[len(spans)-1]; previous.start <= next.start {
			next.start, next.continued = previous.start, previous.continued
		}
		spans = spans[:len(spans)-1]
	}
	return append(spans, next)
}
