package plugin

import (
	"bytes"
	"strings"
	"sync"
)

const (
	longestLine = 64 << 10
	mostLines   = 100
)

// lineWriter hands on whole lines, and never blocks. It leaves out a line that is
// too long, because cutting one could leave part of a secret that the masker would miss.
type lineWriter struct {
	take     func(line []byte)
	line     []byte
	overlong bool
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		part, ended := bytes.CutSuffix(part, []byte("\n"))
		if w.overlong = w.overlong || len(w.line)+len(part) > longestLine; !w.overlong {
			w.line = append(w.line, part...)
		}
		if ended {
			if !w.overlong {
				w.take(w.line)
			}
			w.line, w.overlong = w.line[:0], false
		}
	}
	return len(data), nil
}

// firstLine sends the first line that is written, and drops the others.
func firstLine(to chan<- string) *lineWriter {
	var once sync.Once
	return &lineWriter{take: func(line []byte) { once.Do(func() { to <- string(line) }) }}
}

// stderrFilter keeps what the tools would show of a provider's standard error:
// what it says before it has started, and a panic. The rest is its debug log,
// which may hold secrets that nobody has marked.
type stderrFilter struct {
	mu       sync.Mutex
	serving  bool
	panicked bool
	lines    []string
}

func (f *stderrFilter) take(line []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.panicked && (bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))) {
		f.panicked, f.lines = true, nil
	}
	isLogEntry := bytes.HasPrefix(line, []byte("{"))
	if (f.panicked || !f.serving) && !isLogEntry && len(f.lines) < mostLines {
		f.lines = append(f.lines, string(line))
	}
}

func (f *stderrFilter) started() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.serving = true; !f.panicked {
		f.lines = nil
	}
}

func (f *stderrFilter) text() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.TrimSpace(strings.Join(f.lines, "\n"))
}
