package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// History answers questions about the commits and objects that a clone holds.
type History struct{ repo *Repo }

// History returns that part of the repository.
func (r *Repo) History() History { return History{r} }

// LogEntry is one commit of a history.
type LogEntry struct {
	Commit          CommitID
	Tree            TreeID
	At              time.Time
	Author, Message string
}

// Log returns the first-parent history of a commit, newest first. A positive
// limit bounds it. With a pattern, an extended regular expression, it holds
// only the commits whose message has a line that matches.
func (h History) Log(ctx context.Context, tip CommitID, pattern string, limit int) ([]LogEntry, error) {
	args := []string{"log", "-z", "--first-parent", "--no-show-signature", "--no-notes", "--encoding=UTF-8", "--format=%H%n%T%n%ct%n%an <%ae>%n%B"}
	if pattern != "" {
		args = append(args, "--extended-regexp", "--grep="+pattern)
	}
	if limit > 0 {
		args = append(args, "--max-count="+strconv.Itoa(limit))
	}
	out, err := h.repo.Run(ctx, Call{Args: append(args, "--end-of-options", string(tip), "--")})
	if err != nil {
		return nil, err
	}
	var entries []LogEntry
	for _, record := range Records(out) {
		fields := strings.SplitN(record, "\n", 5)
		if len(fields) != 5 {
			return nil, fmt.Errorf("git log: can't read %q", record)
		}
		seconds, _ := strconv.ParseInt(fields[2], 10, 64) // git prints nothing for a malformed date
		entries = append(entries, LogEntry{CommitID(fields[0]), TreeID(fields[1]), time.Unix(seconds, 0).UTC(), fields[3], fields[4]})
	}
	return entries, nil
}

// Has reports whether the object store holds the object with this id.
func (h History) Has(ctx context.Context, id string) (bool, error) {
	err := h.repo.StreamBlobs(ctx, []BlobID{BlobID(id)}, func(int, int64, io.Reader) error { return nil })
	if errors.Is(err, ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

// Missing returns the ids of the trees and files that the clone lacks below these
// commits or trees, their history aside. It fails if it lacks one of those itself.
func (h History) Missing(ctx context.Context, roots ...string) ([]string, error) {
	out, err := h.repo.Run(ctx, Call{
		Args:  []string{"rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", "--stdin"},
		Stdin: []byte(strings.Join(roots, "\n") + "\n"),
	})
	var missing []string
	for line := range strings.SplitSeq(string(out), "\n") {
		if id, ok := strings.CutPrefix(line, "?"); ok {
			missing = append(missing, id)
		}
	}
	return missing, err
}

// Reaches reports whether ancestor is tip or lies in its history, as far as the
// clone knows: an absent commit reaches nothing, and nothing reaches it.
func (h History) Reaches(ctx context.Context, tip, ancestor CommitID) (bool, error) {
	if tip == ancestor {
		return tip != "", nil
	}
	for _, id := range []CommitID{tip, ancestor} {
		if ok, err := h.Has(ctx, string(id)); !ok {
			return false, err
		}
	}
	return h.ask(ctx, "merge-base", "--is-ancestor", "--end-of-options", string(ancestor), string(tip))
}

// Ancestry is what a clone can tell of whether one commit lies in another's history.
type Ancestry int

// The answers of FindAncestor.
const (
	// AncestryUnknown says that the clone lacks the part of the history that would tell.
	AncestryUnknown Ancestry = iota
	IsAncestor
	NotAncestor
)

// FindAncestor is Reaches for a caller that must tell "no" from "unknown,
// because the clone is shallow".
func (h History) FindAncestor(ctx context.Context, tip, ancestor CommitID) (Ancestry, error) {
	switch found, err := h.Reaches(ctx, tip, ancestor); {
	case err != nil:
		return AncestryUnknown, err
	case found:
		return IsAncestor, nil
	}
	if ok, err := h.Has(ctx, string(tip)); !ok {
		return AncestryUnknown, err
	}
	// A cut below the ancestor can't hide it. Git shows a cut as a commit without
	// parents, though the object itself names them.
	roots, err := h.repo.output(ctx, "rev-list", "--max-parents=0", "--ignore-missing", "--end-of-options", string(tip), "^"+string(ancestor), "--")
	if err != nil {
		return AncestryUnknown, err
	}
	for root := range strings.FieldsSeq(roots) {
		commit, err := h.repo.ReadObject(ctx, root)
		if _, afterTree, _ := strings.Cut(string(commit), "\n"); err != nil || strings.HasPrefix(afterTree, "parent ") {
			return AncestryUnknown, err
		}
	}
	return NotAncestor, nil
}

// MergeBases returns the newest commits that the histories of both hold, as far as the clone knows them.
func (h History) MergeBases(ctx context.Context, a, b CommitID) ([]CommitID, error) {
	out, err := h.repo.output(ctx, "merge-base", "--all", "--end-of-options", string(a), string(b))
	if answeredNo(err) {
		return nil, nil
	}
	var bases []CommitID
	for base := range strings.FieldsSeq(out) {
		bases = append(bases, CommitID(base))
	}
	return bases, err
}

// SharesHistory reports whether HEAD has an ancestor in common with a commit.
func (h History) SharesHistory(ctx context.Context, commit CommitID) (bool, error) {
	return h.ask(ctx, "merge-base", "--end-of-options", "HEAD", string(commit))
}

func (h History) ask(ctx context.Context, args ...string) (bool, error) {
	_, err := h.repo.output(ctx, args...)
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// Shallow reports whether the clone's history is cut off.
func (h History) Shallow(ctx context.Context) (bool, error) {
	answer, err := h.repo.output(ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true", err
}

// FirstCommit returns the commit that HEAD's history starts from, or "" if
// that can't be told: the clone is shallow, or HEAD is unborn.
func (h History) FirstCommit(ctx context.Context) (CommitID, error) {
	if shallow, err := h.Shallow(ctx); shallow || err != nil {
		return "", err
	}
	id, err := h.repo.output(ctx, "rev-list", "--first-parent", "--max-parents=0", "--ignore-missing", "HEAD", "--")
	return CommitID(id), err
}
