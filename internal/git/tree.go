package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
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

// ListTree returns all that a tree, or a commit's, holds at any depth, in Git's order. Folders
// are left out. It asks the running `git cat-file` once for each level, and so starts no process.
func (r *Repo) ListTree(ctx context.Context, tree TreeID) ([]Entry, error) {
	if !r.Format.IsID(string(tree)) {
		return nil, fmt.Errorf("tree %q: %w", tree, ErrMissing)
	}
	root, read := tree+"^{tree}", folders{}
	for level := []TreeID{root}; len(level) > 0; level = read.unreadBelow(level) {
		err := stream(ctx, r, level, func(i int, object header, content io.Reader) (err error) {
			read[level[i]], err = readFolder(object, content)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return read.appendFiles(nil, "", root), nil
}

// folders holds what lies directly in each of some trees. A subfolder's Blob is its tree.
type folders map[TreeID][]Entry

// unreadBelow returns each subfolder of some trees that is not yet held, once.
func (f folders) unreadBelow(trees []TreeID) (unread []TreeID) {
	for _, tree := range trees {
		for _, entry := range f[tree] {
			if _, held := f[TreeID(entry.Blob)]; entry.Mode == ModeTree && !held {
				f[TreeID(entry.Blob)], unread = nil, append(unread, TreeID(entry.Blob))
			}
		}
	}
	return unread
}

func (f folders) appendFiles(files []Entry, prefix string, tree TreeID) []Entry {
	for _, entry := range f[tree] {
		if entry.Path = prefix + entry.Path; entry.Mode == ModeTree {
			files = f.appendFiles(files, entry.Path+"/", TreeID(entry.Blob))
		} else {
			files = append(files, entry)
		}
	}
	return files
}

// readFolder reads entries of the form "<mode in octal> <name>\x00<id as bytes>".
func readFolder(tree header, from io.Reader) (entries []Entry, err error) {
	if tree.kind != kindNames[kindTree] {
		return nil, fmt.Errorf("%s stands for a folder, but is a %s", tree.id, tree.kind)
	}
	content := make([]byte, tree.size)
	if _, err := io.ReadFull(from, content); err != nil {
		return nil, err
	}
	for idSize := len(tree.id) / 2; len(content) > 0; {
		head, rest, _ := bytes.Cut(content, []byte{0})
		octal, name, _ := strings.Cut(string(head), " ")
		bits, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || name == "" || len(rest) < idSize {
			return nil, fmt.Errorf("tree %s is malformed", tree.id)
		}
		entries = append(entries, Entry{Path: name, Mode: modeOf(bits), Blob: BlobID(hex.EncodeToString(rest[:idSize]))})
		content = rest[idSize:]
	}
	return entries, nil
}

// modeOf reads a mode as Git does. Old trees hold ones such as 100664.
func modeOf(bits uint64) Mode {
	switch kind := bits & syscall.S_IFMT; {
	case kind == syscall.S_IFDIR:
		return ModeTree
	case kind == syscall.S_IFLNK:
		return ModeSymlink
	case kind != syscall.S_IFREG:
		return ModeSubmodule
	case bits&syscall.S_IXUSR != 0:
		return ModeExecutable
	default:
		return ModeFile
	}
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
