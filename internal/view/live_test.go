package view

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"nyl/internal/driver"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// screen is a terminal that knows the few controls of the live view. Like most,
// it wraps its lines anew when its size changes.
type screen struct {
	mu            sync.Mutex
	columns, rows int
	lines         []string // as written, before wrapping
	cursor        int
}

var screenToken = regexp.MustCompile(`\r\x1b\[J|\r\x1b\[(\d+)A|\n|[^\n\r]+|\r`)

func newScreen(columns, rows int) *screen {
	return &screen{columns: columns, rows: rows, lines: []string{""}}
}

func (s *screen) options() ConsoleOptions {
	return ConsoleOptions{Out: s, Size: func() (int, int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.columns, s.rows
	}}
}

func (s *screen) resize(columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.columns, s.rows = columns, rows
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range screenToken.FindAllStringSubmatch(string(p), -1) {
		switch {
		case token[0] == "\r\x1b[J":
			s.lines = append(s.lines[:s.cursor], "")
		case token[1] != "":
			up, _ := strconv.Atoi(token[1])
			for up = min(up, s.rows-1); up > 0; s.cursor-- {
				up -= 1 + (len([]rune(s.lines[s.cursor]))-1)/s.columns
			}
		case token[0] == "\n":
			if s.cursor++; s.cursor == len(s.lines) {
				s.lines = append(s.lines, "")
			}
		default:
			s.lines[s.cursor] += token[0]
		}
	}
	return len(p), nil
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.lines, "\n")
}

func TestTheLiveViewStaysUnderTheTranscriptAndLeavesNothing(t *testing.T) {
	s := newScreen(80, 24)
	during(t, s.options(), func(t *testing.T, c *Console) {
		c.UnitStarted(inProd("network"))
		c.UnitLine(inProd("network"), "one")
		pass(time.Minute)
		c.UnitEnded(inProd("network"), succeeded(time.Minute))
		c.UnitStarted(inProd("database-of-the-shop"))
		c.UnitProgress(inProd("database-of-the-shop"), driver.Progress{Step: "apply", Done: 2, Total: 5})
		pass(10 * time.Second)
		c.UnitStarted(inProd("web"))
		c.UnitLine(inProd("web"), "two")
		pass(2 * time.Second)
		const above = "[network] one\n[network] applied after 1m0s\n[web] two\n\n1 of 3 done, 2 running\n"
		wantText(t, s, above+"  database-of-the-shop  apply  12s  2/5 resources\n  web                   starting  2.0s")

		s.resize(30, 24)
		pass(time.Second)
		wantText(t, s, above+"  database-…  apply  13s  2/…\n  web         starting  3.0s")
	})
	wantText(t, s, "[network] one\n[network] applied after 1m0s\n[web] two\n")
}

func TestTheLiveViewFitsEveryWindow(t *testing.T) {
	for _, columns := range []int{1, 2, 7, 23, 200} {
		for _, rows := range []int{0, 1, 2, 3, 10} {
			s := newScreen(columns, rows)
			during(t, s.options(), func(_ *testing.T, c *Console) {
				c.Notice("first")
				for i := range 40 {
					c.UnitStarted(inProd(unit.Name(fmt.Sprint("a-unit-with-a-long-name-", i))))
				}
				pass(time.Second)
			})
			if s.String() != "[nyl] first\n" {
				t.Errorf("%d columns and %d rows are left with:\n%s", columns, rows, s)
			}
		}
	}
}

func TestAQuestionTakesThePlaceOfTheLiveView(t *testing.T) {
	s := newScreen(80, 24)
	o := s.options()
	o.Answers = strings.NewReader("y\n")
	during(t, o, func(t *testing.T, c *Console) {
		c.UnitStarted(inProd("db"))
		pass(time.Second)
		c.Confirm(t.Context(), inProd("db"), &report.Unit{Changes: &report.Changes{}, Diff: "the diff"})
		wantText(t, s, "\nPlan for db: no changes\nthe diff\n\nApply this plan to db? [y/N] \n\n0 of 3 done, 1 running\n  db  starting  1.0s")
	})
}
