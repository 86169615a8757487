package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Worktree reads a worktree's index and files, and stores them without touching the user's index.
type Worktree struct{ repo *Repo }

// Worktree returns that part of the repository.
func (r *Repo) Worktree() Worktree { return Worktree{r} }

// IndexEntry is a path that the user's index tracks.
type IndexEntry struct {
	Entry
	// Unchecked says that Git does not compare the working copy with the
	// entry: it is in conflict, or marked assume-unchanged.
	Unchecked bool
	// Sparse says that the working copy may be absent without being deleted.
	Sparse bool
}

// Files lists the user's index, sorted by path, and the files that are neither tracked
// nor ignored. A nested repository is listed as its folder, with a closing slash.
func (w Worktree) Files(ctx context.Context) (index []IndexEntry, untracked []string, err error) {
	return w.listFiles(ctx, nil, "--others", "--exclude-standard")
}

func (w Worktree) listFiles(ctx context.Context, env []string, options ...string) (index []IndexEntry, untracked []string, err error) {
	out, err := w.repo.Run(ctx, Call{Args: append([]string{"ls-files", "-z", "--stage", "-v"}, options...), Env: env})
	if err != nil {
		return nil, nil, err
	}
	records := Records(out)
	index = make([]IndexEntry, 0, len(records))
	for _, record := range records {
		tag, rest, _ := strings.Cut(record, " ")
		if tag == "?" {
			untracked = append(untracked, rest)
			continue
		}
		head, path, _ := strings.Cut(rest, "\t")
		mode, head, _ := strings.Cut(head, " ")
		blob, _, _ := strings.Cut(head, " ")
		index = append(index, IndexEntry{Entry{path, Mode(mode), BlobID(blob)}, tag != "H", tag == "S" || tag == "s"})
	}
	return slices.CompactFunc(index, func(a, b IndexEntry) bool { return a.Path == b.Path }), untracked, nil
}

// Touched lists the tracked paths whose working copies may differ from the index.
func (w Worktree) Touched(ctx context.Context) ([]string, error) {
	out, err := w.repo.Run(ctx, Call{Args: []string{"diff-files", "-z", "--name-only", "--ignore-submodules"}})
	return Records(out), err
}

// TracksModes reports whether `git add` takes the executable bit from the file system.
func (w Worktree) TracksModes(ctx context.Context) bool {
	value, _ := w.repo.output(ctx, "config", "--type=bool", "core.fileMode") // fails when unset, which means true
	return value != "false"
}

// Examine returns, sorted by path, the entries that `git add` would make of
// the working copies. They are given as the user's index has them, with no
// Blob if it doesn't: line ends and modes depend on what is there.
func (w Worktree) Examine(ctx context.Context, files []Entry) ([]Entry, error) {
	return w.add(ctx, files, "--info-only")
}

// Store is Examine that also stores the blobs.
func (w Worktree) Store(ctx context.Context, files []Entry) ([]Entry, error) {
	return w.add(ctx, files)
}

func (w Worktree) add(ctx context.Context, files []Entry, options ...string) (added []Entry, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	var paths bytes.Buffer
	for _, file := range files {
		paths.WriteString(file.Path + "\x00")
	}
	err = w.inScratchIndex(ctx, func(env []string) error {
		index, _, err := w.listFiles(ctx, env)
		for _, entry := range index {
			added = append(added, entry.Entry)
		}
		return err
	}, w.setEntries(files), Call{
		Args:  slices.Concat([]string{"update-index", "--add"}, options, []string{"-z", "--stdin"}),
		Stdin: paths.Bytes(),
	})
	return added, err
}

// EditTree stores base, which may be "", with some entries replaced. One with no Blob is removed.
func (w Worktree) EditTree(ctx context.Context, base TreeID, edits []Entry) (tree TreeID, err error) {
	var calls []Call
	if base != "" {
		calls = append(calls, Call{Args: []string{"read-tree", "--no-recurse-submodules", "--", string(base)}})
	}
	err = w.inScratchIndex(ctx, func(env []string) error {
		// A partial clone need not hold the blobs that stay as they are.
		out, err := w.repo.Run(ctx, Call{Args: slices.Concat(plainIndex, []string{"write-tree", "--missing-ok"}), Env: env})
		tree = TreeID(bytes.TrimSpace(out))
		return err
	}, append(calls, w.setEntries(edits))...)
	return tree, err
}

func (w Worktree) setEntries(entries []Entry) Call {
	var info []byte
	for _, entry := range entries {
		if entry.Blob == "" {
			entry.Mode, entry.Blob = "0", BlobID(w.repo.Format.Zero())
		}
		info = fmt.Appendf(info, "%s %s\t%s\x00", entry.Mode, entry.Blob, entry.Path)
	}
	return Call{Args: []string{"update-index", "-z", "--index-info"}, Stdin: info}
}

var plainIndex = []string{"-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false", "-c", "core.safecrlf=false"}

// inScratchIndex makes the calls on a new, private index, and lets result read it.
func (w Worktree) inScratchIndex(ctx context.Context, result func(env []string) error, calls ...Call) error {
	dir, err := scratchFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}
	for _, call := range calls {
		if _, err := w.repo.Run(ctx, Call{Args: slices.Concat(plainIndex, call.Args), Stdin: call.Stdin, Env: env}); err != nil {
			return err
		}
	}
	return result(env)
}

// scratchFolder is absolute even if TMPDIR isn't, since git runs elsewhere.
func scratchFolder() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "nyl-git-")
}
