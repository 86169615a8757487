package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Mode is the kind of a tree's entry, as Git spells it.
type Mode string

// The modes.
const (
	ModeFile       Mode = "100644"
	ModeExecutable Mode = "100755"
	ModeSymlink    Mode = "120000"
	ModeSubmodule  Mode = "160000"
	ModeTree       Mode = "040000"
)

// Entry is a file, symlink or submodule of a tree.
type Entry struct {
	// Path leads from the tree's root.
	Path string
	Mode Mode
	Blob BlobID
}

// fewFolders is about as many as the running `git cat-file` reads in the time that `git ls-tree` takes to start.
const fewFolders = 128

// ListTree returns all that a tree holds, at any depth, in Git's order. Folders are left out.
// A tree that is damaged, or not all there, gives Git's own error.
func (r *Repo) ListTree(ctx context.Context, tree TreeID) ([]Entry, error) {
	if !r.Format.IsID(string(tree)) {
		return nil, fmt.Errorf("tree %q: %w", tree, ErrMissing)
	}
	if entries, err := r.readTree(ctx, tree, fewFolders); err == nil {
		return entries, nil
	}
	out, err := r.Run(ctx, Call{Args: []string{"ls-tree", "-r", "-z", "--full-tree", string(tree)}})
	if err != nil {
		return nil, err
	}
	records := Records(out)
	entries := make([]Entry, len(records))
	for i, record := range records {
		head, path, _ := strings.Cut(record, "\t")
		mode, _, _ := strings.Cut(head, " ")
		entries[i] = Entry{Path: path, Mode: Mode(mode), Blob: BlobID(head[strings.LastIndexByte(head, ' ')+1:])}
	}
	return entries, nil
}

// Records splits the output of a command that was given -z.
func Records(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// Format is the hash that names a repository's objects.
type Format string

// The formats.
const (
	SHA1   Format = "sha1"
	SHA256 Format = "sha256"
)

// Zero returns the id that stands for no object.
func (f Format) Zero() string {
	if f == SHA256 {
		return strings.Repeat("0", 2*sha256.Size)
	}
	return strings.Repeat("0", 2*sha1.Size)
}

// IsID reports whether the text is an object's full id.
func (f Format) IsID(text string) bool {
	return len(text) == len(f.Zero()) && strings.Trim(text, "0123456789abcdef") == ""
}

// HashBlob returns the id that a blob with this content has.
func (f Format) HashBlob(content []byte) BlobID {
	hash := sha1.New()
	if f == SHA256 {
		hash = sha256.New()
	}
	hash.Write(fmt.Appendf(nil, "blob %d\x00", len(content)))
	hash.Write(content)
	return BlobID(hex.EncodeToString(hash.Sum(nil)))
}
