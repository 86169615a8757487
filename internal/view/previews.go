package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"nyl/internal/report"
)

// Previews writes one table of the previews that are up.
func Previews(w io.Writer, r *report.Report, s Style) error {
	var out strings.Builder
	var rows [][]cell
	for _, p := range r.Previews {
		var age string
		if !p.Created.IsZero() {
			age = roughSpan(p.Age)
		}
		commit := oneLine(fmt.Sprintf("%.12s", p.Commit))
		rows = append(rows, []cell{{string(p.Name), plain}, {fmt.Sprint(p.Units), plain}, {age, plain}, expiry(p), {commit, plain}})
	}
	if len(rows) > 0 {
		s.table(&out, []string{"PREVIEW", "UNITS", "AGE", "EXPIRES", "COMMIT"}, rows)
	}
	for _, message := range r.Messages {
		fmt.Fprintln(&out, indent(message, ""))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func expiry(p report.Preview) cell {
	switch {
	case p.Expired:
		return cell{"expired", yellow}
	case p.Expires.IsZero():
		return cell{"never", plain}
	default:
		return cell{moment(p.Expires), plain}
	}
}

// roughSpan words a span by its largest unit, such as 5m, 3h or 2d.
func roughSpan(span time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case span >= 2*day:
		return fmt.Sprintf("%dd", span/day)
	case span >= 2*time.Hour:
		return fmt.Sprintf("%dh", span/time.Hour)
	default:
		return fmt.Sprintf("%dm", max(span, 0)/time.Minute)
	}
}
