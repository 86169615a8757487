package receipt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"nyl/internal/git"
	"nyl/internal/secret"
	"nyl/internal/unit"
)

// Entry is one Change, as the history tells it.
type Entry struct {
	Commit        git.CommitID
	At            time.Time
	Who           string
	Units         []unit.Name
	Subject, Body string
}

// A commit's message has a title, and then a paragraph for each Change. Only
// the store's own words begin a line, so no text of a user's can forge an entry.
const (
	titlePrefix = "nyl: "
	changeKey   = "Change: "
	byKey       = "By: "
	unitsKey    = "Units: "
	indent      = "    "
)

func commitMessage(entries []Entry) string {
	var text strings.Builder
	text.WriteString(titlePrefix + oneLine(entries[0].Subject))
	if len(entries) > 1 {
		fmt.Fprintf(&text, ", and %d more", len(entries)-1)
	}
	text.WriteString("\n")
	for _, e := range entries {
		fmt.Fprintf(&text, "\n%s%s\n%s%s\n", changeKey, oneLine(e.Subject), byKey, oneLine(e.Who))
		if len(e.Units) > 0 {
			names := make([]string, len(e.Units))
			for i, name := range e.Units {
				names[i] = string(name)
			}
			text.WriteString(unitsKey + oneLine(strings.Join(names, " ")) + "\n")
		}
		for line := range strings.Lines(secret.Printable(e.Body)) {
			text.WriteString(indent + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return text.String()
}

// entriesOf returns a commit's changes, newest first. A commit made by hand is one.
func entriesOf(commit git.LogEntry) []Entry {
	title, rest, _ := strings.Cut(secret.Printable(commit.Message), "\n")
	var entries []Entry
	for line := range strings.SplitSeq(rest, "\n") {
		if subject, ok := strings.CutPrefix(line, changeKey); ok {
			entries = append(entries, Entry{Commit: commit.Commit, At: commit.At, Subject: subject})
		} else if len(entries) > 0 {
			entries[len(entries)-1].read(line)
		}
	}
	if len(entries) == 0 {
		return []Entry{{Commit: commit.Commit, At: commit.At, Who: oneLine(commit.Author), Subject: title, Body: strings.TrimSpace(rest)}}
	}
	for i := range entries {
		entries[i].Body = strings.TrimSuffix(entries[i].Body, "\n")
	}
	slices.Reverse(entries)
	return entries
}

func (e *Entry) read(line string) {
	if text, ok := strings.CutPrefix(line, indent); ok {
		e.Body += text + "\n"
	} else if who, ok := strings.CutPrefix(line, byKey); ok {
		e.Who = who
	} else if names, ok := strings.CutPrefix(line, unitsKey); ok {
		for name := range strings.FieldsSeq(names) {
			e.Units = append(e.Units, unit.Name(name))
		}
	}
}

// History returns the changes of an environment, or with a name those of one
// unit, newest first. A positive limit bounds their number.
func (s *Store) History(ctx context.Context, env unit.EnvironmentName, name unit.Name, limit int) ([]Entry, error) {
	pattern := ""
	if name != "" {
		if err := unit.CheckName("unit", string(name)); err != nil {
			return nil, err
		}
		pattern = fmt.Sprintf("^%s(.* )?%s( |$)", unitsKey, name)
	}
	snap, _, err := s.snapshots.current(ctx, env)
	if err != nil || snap.commit == "" {
		return nil, err
	}
	if err := s.refs.fetchHistory(ctx, snap.commit); err != nil {
		return nil, err
	}
	commits, err := s.at.Repo.History().Log(ctx, snap.commit, pattern, limit)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, commit := range commits {
		for _, entry := range entriesOf(commit) {
			if (name == "" || slices.Contains(entry.Units, name)) && (limit <= 0 || len(entries) < limit) {
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}
