package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/report"
)

const (
	// mostListed is how many findings, or like messages, are shown before they are summed up.
	mostListed   = 12
	mostExamples = 2
)

// FindingSummary writes a few findings in full, and many by kind, with counts and examples.
func FindingSummary(w io.Writer, findings finding.List, s Style) error {
	if len(findings) <= mostListed || findings.HasErrors() {
		return Findings(w, findings, s)
	}
	var out strings.Builder
	for _, group := range byKind(findings) {
		fmt.Fprintf(&out, "%s %d, such as\n", s.paint(yellow, "warning "+oneLine(string(group[0].Code))+":"), len(group))
		for i, f := range group[:min(len(group), mostExamples)] {
			if f.File != "" {
				f.Message = f.Position.String() + ": " + f.Message
			}
			fmt.Fprintf(&out, "  %s\n", indent(f.Message, "      "))
			if i == 0 && f.Hint != "" {
				fmt.Fprintf(&out, "    hint: %s\n", indent(f.Hint, "      "))
			}
		}
	}
	fmt.Fprintf(&out, "%d warnings in all; -o json lists each\n", len(findings))
	_, err := io.WriteString(w, out.String())
	return err
}

// particulars matches the names, paths and numbers in a message.
var particulars = lazy.Regexp(`"[^"]*"|\S*[/._\d-]\S*`)

// byKind groups findings by their code, and for a code that covers many doubts, by their first words.
func byKind(findings finding.List) (groups []finding.List) {
	index := map[string]int{}
	for _, f := range findings {
		kind := string(f.Code)
		if strings.HasSuffix(kind, "-UNDECIDED") {
			plain := strings.Fields(particulars().ReplaceAllString(f.Message, ""))
			kind += strings.Join(plain[:min(len(plain), 4)], " ")
		}
		if _, known := index[kind]; !known {
			index[kind], groups = len(groups), append(groups, nil)
		}
		groups[index[kind]] = append(groups[index[kind]], f)
	}
	slices.SortStableFunc(groups, func(a, b finding.List) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// Brief is Text with each long run of one-line messages that start with the same word cut short.
func Brief(w io.Writer, r *report.Report, s Style) error {
	brief := *r
	brief.Messages = nil
	for rest := r.Messages; len(rest) > 0; {
		word, _, _ := strings.Cut(rest[0], " ")
		run := 1
		for run < len(rest) && strings.HasPrefix(rest[run], word+" ") && !strings.Contains(rest[run], "\n") {
			run++
		}
		if run > mostListed {
			brief.Messages = append(append(brief.Messages, rest[:mostExamples]...), fmt.Sprintf("%s %d more", word, run-mostExamples))
		} else {
			brief.Messages = append(brief.Messages, rest[:run]...)
		}
		rest = rest[run:]
	}
	return Text(w, &brief, s)
}
