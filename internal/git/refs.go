package git

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nyl/internal/lazy"
)

// RefName is a ref's full name, such as refs/heads/main.
type RefName string

// Refs maps refs to their commits. An absent ref gives "".
type Refs map[RefName]CommitID

// Below returns those whose full names begin with prefix.
func (refs Refs) Below(prefix string) Refs {
	below := Refs{}
	for name, commit := range refs {
		if strings.HasPrefix(string(name), prefix) {
			below[name] = commit
		}
	}
	return below
}

// RefUpdate moves a ref, provided that it stands at Old. An empty Old means
// that the ref must not exist, and an empty New deletes it.
type RefUpdate struct {
	Name     RefName
	Old, New CommitID
	// Unchecked moves a local ref from wherever it stands.
	Unchecked bool
}

// durably makes git flush objects and refs to the disk before it answers.
var durably = []string{"-c", "core.fsync=objects,derived-metadata,reference", "-c", "core.fsyncMethod=fsync"}

// ListRefs returns the clone's refs that lie below a prefix or match a glob.
// Git leaves out a ref that it can't read; for one of nyl's own, that is a BrokenRefError.
func (r *Repo) ListRefs(ctx context.Context, patterns ...string) (Refs, error) {
	var warnings strings.Builder
	out, err := r.Run(ctx, Call{Args: append([]string{"for-each-ref", "--format=%(objectname)%09%(refname)", "--"}, patterns...), Warnings: &warnings})
	for _, broken := range brokenRef().FindAllStringSubmatch(warnings.String(), -1) {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return selects(pattern, broken[1]) }) {
			return nil, &BrokenRefError{File: filepath.Join(r.CommonDir, broken[1])}
		}
	}
	return parseRefs(string(out)), err
}

var brokenRef = lazy.Regexp(`ignoring broken ref (refs/nyl\S+)`)

func selects(pattern, ref string) bool {
	matched, _ := path.Match(pattern, ref) // a malformed glob selects nothing
	return matched || strings.HasPrefix(ref, pattern)
}

// BrokenRefError says that a ref's file names no commit, as after a power cut.
type BrokenRefError struct{ File string }

func (e *BrokenRefError) Error() string { return e.File + " names no commit" }

func parseRefs(listing string) Refs {
	refs := Refs{}
	for line := range strings.SplitSeq(listing, "\n") {
		if id, name, ok := strings.Cut(line, "\t"); ok {
			refs[RefName(name)] = CommitID(id)
		}
	}
	return refs
}

// tipsOf returns the commits of those of the branches that exist below any of the prefixes.
func (refs Refs) tipsOf(branches []string, prefixes ...string) []CommitID {
	var tips []CommitID
	for _, prefix := range prefixes {
		for _, branch := range branches {
			if tip := refs[RefName(prefix+branch)]; tip != "" && !slices.Contains(tips, tip) {
				tips = append(tips, tip)
			}
		}
	}
	return tips
}

// KnownDefaultTips returns the default branch as the clone knows it: its own
// branch of that name, and the one that it last fetched from the remote, which may be nil.
func (r *Repo) KnownDefaultTips(ctx context.Context, remote *Remote) ([]CommitID, error) {
	branches, prefixes := usualDefaults, []string{"refs/heads/"}
	if remote != nil && remote.name != "" {
		tracking := "refs/remotes/" + remote.name + "/"
		prefixes = append(prefixes, tracking)
		head, err := r.output(ctx, "symbolic-ref", "--quiet", tracking+"HEAD")
		if err != nil && !answeredNo(err) {
			return nil, err
		}
		if branch, ok := strings.CutPrefix(head, tracking); ok {
			branches = []string{branch}
		}
	}
	refs, err := r.ListRefs(ctx, prefixes...)
	return refs.tipsOf(branches, prefixes...), err
}

// staleRefLockAge is far longer than a live git holds the lock of a ref.
const staleRefLockAge = 3 * time.Second

// UpdateRefs durably makes all the updates, or none. Should the machine stop
// half-way, the earlier ones are made. It is for nyl's own refs only, since it
// clears the locks that a killed git has left on them.
func (r *Repo) UpdateRefs(ctx context.Context, updates ...RefUpdate) error {
	// The script does nothing without its last line, so a truncated script is harmless.
	script := []byte("start\n")
	for _, u := range updates {
		script = fmt.Appendf(script, "update %s %s", u.Name, r.orZero(u.New))
		if !u.Unchecked {
			script = fmt.Appendf(script, " %s", r.orZero(u.Old))
		}
		script = append(script, '\n')
	}
	patience := fmt.Sprintf("core.filesRefLockTimeout=%d", staleRefLockAge.Milliseconds())
	call := Call{
		Args:  slices.Concat(durably, []string{"-c", patience, "update-ref", "--no-deref", "--stdin"}),
		Stdin: append(script, "commit\n"...),
	}
	_, err := r.Run(ctx, call)
	if err != nil && r.clearStaleLocks(updates) {
		_, err = r.Run(ctx, call)
	}
	if lock := filepath.Join(r.CommonDir, "reftable", "tables.list.lock"); err != nil && ctx.Err() == nil {
		if _, absent := os.Stat(lock); absent == nil {
			return &LockError{File: lock, Cause: err}
		}
	}
	return err
}

// LockError says that a lock on all the clone's refs stands in the way of an
// update. It may be that of a git that the user runs, so nyl never removes it.
type LockError struct {
	File  string
	Cause error
}

func (e *LockError) Error() string {
	return fmt.Sprintf("%s locks the clone's refs: %v", e.File, e.Cause)
}

func (e *LockError) Unwrap() error { return e.Cause }

func (r *Repo) orZero(id CommitID) string {
	if id == "" {
		return r.Format.Zero()
	}
	return string(id)
}

func (r *Repo) clearStaleLocks(updates []RefUpdate) (cleared bool) {
	for _, u := range updates {
		lock := filepath.Join(r.CommonDir, string(u.Name)+".lock")
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > staleRefLockAge/2 {
			cleared = os.Remove(lock) == nil || cleared
		}
	}
	return cleared
}
