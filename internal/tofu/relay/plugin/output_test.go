package plugin

import (
	"strings"
	"testing"
)

func TestOnlyAPanicOrAFailedStartIsKept(t *testing.T) {
	for name, row := range map[string]struct {
		started       bool
		written, want string
	}{
		"a failed start":  {false, "{\"@level\":\"debug\"}\nno library\n", "no library"},
		"the debug log":   {true, "[DEBUG] Authorization: secret\n", ""},
		"a panic":         {true, "secret\npanic: oops\n{\"log\":\"secret\"}\n\ngoroutine 1\n", "panic: oops\n\ngoroutine 1"},
		"a fatal error":   {true, "fatal error: concurrent map writes\n", "fatal error: concurrent map writes"},
		"a line too long": {true, "panic: oops\n" + strings.Repeat("secret", longestLine) + "\nnext\n", "panic: oops\nnext"},
		"too many lines":  {true, strings.Repeat("panic: a\n", 2*mostLines), strings.TrimSpace(strings.Repeat("panic: a\n", mostLines))},
	} {
		for _, size := range []int{3, len(row.written)} {
			filter := &stderrFilter{serving: row.started}
			writer := &lineWriter{take: filter.take}
			for rest := row.written; rest != ""; {
				n, _ := writer.Write([]byte(rest[:min(size, len(rest))]))
				rest = rest[n:]
			}
			if got := filter.text(); got != row.want {
				t.Errorf("%s, in writes of %d bytes: kept %.100q, want %q", name, size, got, row.want)
			}
		}
	}
}
