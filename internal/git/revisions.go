package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Revision is a commit with the files that it changed.
type Revision struct {
	Commit CommitID
	Tree   TreeID
	At     time.Time
	// Files maps each changed path to its new content, which is empty for one that was deleted.
	Files map[string]BlobID
}

// Revisions returns the first-parent history of tip that follows base, newest first. An empty
// base stands for all of it. With paths, it holds only the commits that change one of them.
func (h History) Revisions(ctx context.Context, base, tip CommitID, paths ...string) ([]Revision, error) {
	args := []string{
		"log", "-z", "--first-parent", "-m", "--root", "--raw", "--no-abbrev", "--no-renames", "--no-relative", "--no-follow", "--no-color",
		"--no-show-signature", "--no-notes", "--format=%H %T %ct", "--end-of-options", string(tip),
	}
	if base != "" {
		args = append(args, "^"+string(base))
	}
	out, err := h.repo.Run(ctx, Call{Args: append(append(args, "--"), paths...)})
	if err != nil {
		return nil, err
	}
	var revisions []Revision
	for records := Records(out); len(records) > 0; records = records[1:] {
		switch fields := strings.Fields(records[0]); {
		case len(fields) == 3:
			seconds, _ := strconv.ParseInt(fields[2], 10, 64) // as in Log
			revisions = append(revisions, Revision{CommitID(fields[0]), TreeID(fields[1]), time.Unix(seconds, 0).UTC(), map[string]BlobID{}})
		case len(fields) == 5 && len(revisions) > 0 && len(records) > 1:
			// The fields are two modes, two ids and the kind of change. The path is the next record.
			blob := BlobID(fields[3])
			if fields[4] == "D" {
				blob = ""
			}
			records = records[1:]
			revisions[len(revisions)-1].Files[records[0]] = blob
		default:
			return nil, fmt.Errorf("git log: can't read %q", records[0])
		}
	}
	return revisions, nil
}

// LastBefore returns the newest commit of tip's first-parent history that is no later than a time. Its Commit is empty if there is none.
func (h History) LastBefore(ctx context.Context, tip CommitID, limit time.Time) (Revision, error) {
	out, err := h.repo.output(ctx, "log", "--first-parent", "--max-count=1", "--no-show-signature", "--no-notes", "--format=%H %T %ct",
		"--min-age="+strconv.FormatInt(max(limit.Unix(), 0), 10), "--end-of-options", string(tip), "--")
	var found Revision
	var seconds int64
	if err == nil && out != "" {
		_, err = fmt.Sscan(out, &found.Commit, &found.Tree, &seconds)
		found.At = time.Unix(seconds, 0).UTC()
	}
	return found, err
}
