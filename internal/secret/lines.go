package secret

import (
	"bytes"
	"io"
	"sync"
	"unicode/utf8"
)

// maxLine is the size of the pieces into which a longer line is cut.
const maxLine = 64 << 10

// Lines returns a writer that passes emit each whole line, masked and without
// its newline. How the text is split over writes makes no difference. Close
// passes on an unfinished last line; the writer may be used again after it.
//
// No line waits for the next. So one that ends with the first six or more bytes
// of a secret is taken for a wrapped secret, and those bytes are hidden.
func (m *Masker) Lines(emit func(line string)) io.WriteCloser {
	return &lineWriter{masker: m, emit: emit}
}

type lineWriter struct {
	masker *Masker
	emit   func(string)

	mu      sync.Mutex
	filter  controlFilter
	scanner scanner
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for rest := data; len(rest) > 0; {
		piece := rest[:min(len(rest), maxLine)]
		if end := bytes.IndexByte(piece, '\n'); end >= 0 {
			piece = piece[:end+1]
		}
		rest = rest[len(piece):]
		w.pending = w.filter.append(w.pending, piece)
		var complete bool
		w.pending, complete = bytes.CutSuffix(w.pending, []byte{'\n'})
		w.cutLongLine()
		if complete {
			w.endLine()
		}
	}
	return len(data), nil
}

func (w *lineWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = w.filter.flush(w.pending)
	w.cutLongLine()
	if len(w.pending) > 0 {
		w.endLine()
	}
	return nil
}

func (w *lineWriter) endLine() {
	line := string(w.pending)
	w.pending = w.pending[:0]
	spans := w.scan(line)
	if tail, ok := w.scanner.unfinished(looksWrapped); ok {
		spans = cover(spans, tail)
	}
	w.emit(hide(line, w.masker.spare(line, spans)))
}

// looksWrapped passes over a line that ends with a closing quote or the like.
func looksWrapped(r reading, bytes int) bool {
	return bytes >= shortestAnywhere && !r.skipped && r.escape.bytes[0] != '\''
}

// cutLongLine emits pieces that end before any secret which may go on. Only a
// secret of more than half a piece is cut, and then both parts are hidden.
func (w *lineWriter) cutLongLine() {
	for len(w.pending) > maxLine {
		end := maxLine
		for !utf8.RuneStart(w.pending[end]) {
			end--
		}
		piece := string(w.pending[:end])
		spans := w.scan(piece)
		if tail, ok := w.scanner.unfinished(func(reading, int) bool { return true }); ok {
			spans = cover(spans, tail)
			if start := spans[len(spans)-1].start; start >= maxLine/2 {
				piece, spans = piece[:start], spans[:len(spans)-1]
				w.scanner.restart()
			}
		}
		w.emit(hide(piece, spans))
		w.pending = append(w.pending[:0], w.pending[len(piece):]...)
	}
}

func (w *lineWriter) scan(text string) []span {
	if secrets := w.masker.matcher(&w.masker.shown); secrets != w.scanner.secrets {
		w.scanner = scanner{secrets: secrets}
	}
	return w.scanner.scan(text)
}
