package git

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"syscall"
)

// ReadTree is ListTree for a tree, or a commit's, that has few folders. It asks the running
// `git cat-file` for each level, and so starts no process. A folder that is not there is ErrMissing.
func (r *Repo) ReadTree(ctx context.Context, tree TreeID) ([]Entry, error) {
	return r.readTree(ctx, tree, math.MaxInt)
}

func (r *Repo) readTree(ctx context.Context, tree TreeID, mostFolders int) ([]Entry, error) {
	root, read := tree+"^{tree}", folders{}
	for level := []TreeID{root}; len(level) > 0; level = read.unreadBelow(level) {
		if len(read) > mostFolders {
			return nil, fmt.Errorf("tree %s has more than %d folders", tree, mostFolders)
		}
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
