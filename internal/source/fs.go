package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"nyl/internal/git"
)

var (
	errIsFolder  = errors.New("is a folder")
	errNotFolder = errors.New("is not a folder")
)

// find is resolve with the manners of a file system.
func (t *Tree) find(op, name string) (git.Entry, []git.Entry, error) {
	if !isValidPath(name) {
		return git.Entry{}, nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	entry, links, err := t.resolve(name)
	if err != nil {
		return entry, nil, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return entry, links, nil
}

// findUnfollowed is find that stops at a symlink in the last place.
func (t *Tree) findUnfollowed(op, name string) (git.Entry, error) {
	if !isValidPath(name) {
		return git.Entry{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	folder, _, err := t.resolve(path.Dir(name))
	if err == nil {
		if entry, ok := t.lookup(path.Join(folder.Path, path.Base(name))); ok {
			return entry, nil
		}
		if err = fs.ErrNotExist; folder.Mode == git.ModeSubmodule {
			err = submoduleInput(folder.Path)
		}
	}
	return git.Entry{}, &fs.PathError{Op: op, Path: name, Err: err}
}

// isValidPath differs from fs.ValidPath in allowing names that are not UTF-8, as Git does.
func isValidPath(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "?")) }

// Lstat implements [fs.ReadLinkFS].
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	entry, err := t.findUnfollowed("lstat", name)
	if err != nil {
		return nil, err
	}
	return info{t, path.Base(name), entry}, nil
}

// ReadLink implements [fs.ReadLinkFS].
func (t *Tree) ReadLink(name string) (string, error) {
	entry, err := t.findUnfollowed("readlink", name)
	if err != nil {
		return "", err
	}
	if entry.Mode != git.ModeSymlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := t.content(entry)
	return string(target), err
}

// ReadFile implements [fs.ReadFileFS]. It refuses a file with a Git filter, whose
// pointer or ciphertext would pass for its content.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	entry, _, err := t.find("read", name)
	if err != nil {
		return nil, err
	}
	if isFolder(entry) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errIsFolder}
	}
	if err := t.checkUnfiltered(entry); err != nil {
		return nil, err
	}
	content, err := t.content(entry)
	return bytes.Clone(content), err
}

// ReadDir implements [fs.ReadDirFS].
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	folder, _, err := t.find("readdir", name)
	if err != nil {
		return nil, err
	}
	if !isFolder(folder) {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: errNotFolder}
	}
	var listing []fs.DirEntry
	for _, child := range t.children(folder.Path) {
		listing = append(listing, info{t, path.Base(child.Path), child})
	}
	slices.SortFunc(listing, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return listing, nil
}

// Stat implements [fs.StatFS].
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	entry, _, err := t.find("stat", name)
	if err != nil {
		return nil, err
	}
	return info{t, path.Base(name), entry}, nil
}

// Open implements [fs.FS].
func (t *Tree) Open(name string) (fs.File, error) {
	stat, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if stat.IsDir() {
		listing, err := t.ReadDir(name)
		return &openFolder{handle{stat}, listing}, err
	}
	content, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return openFile{handle{stat}, bytes.NewReader(content)}, nil
}

// info is an entry's fs.FileInfo and fs.DirEntry.
type info struct {
	tree  *Tree
	name  string
	entry git.Entry
}

func (i info) Name() string               { return i.name }
func (i info) IsDir() bool                { return isFolder(i.entry) }
func (i info) Mode() fs.FileMode          { return fileMode(i.entry) }
func (i info) Type() fs.FileMode          { return i.Mode().Type() }
func (i info) Info() (fs.FileInfo, error) { return i, nil }
func (i info) ModTime() time.Time         { return time.Time{} }
func (i info) Sys() any                   { return nil }

// Size reads the file, which spares every other use of Stat from doing so.
func (i info) Size() int64 {
	if i.IsDir() {
		return 0
	}
	content, _ := i.tree.content(i.entry) // whoever goes on to read the file gets the error
	return int64(len(content))
}

func fileMode(entry git.Entry) fs.FileMode {
	switch entry.Mode {
	case git.ModeFile:
		return 0o644
	case git.ModeExecutable:
		return 0o755
	case git.ModeSymlink:
		return fs.ModeSymlink | 0o777
	default:
		return fs.ModeDir | 0o755
	}
}

type handle struct{ stat fs.FileInfo }

func (h handle) Stat() (fs.FileInfo, error) { return h.stat, nil }
func (h handle) Close() error               { return nil }

type openFile struct {
	handle
	*bytes.Reader
}

type openFolder struct {
	handle
	unread []fs.DirEntry
}

func (f *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.stat.Name(), Err: errIsFolder}
}

func (f *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.unread) {
		n = len(f.unread)
	}
	listing := f.unread[:n:n]
	f.unread = f.unread[n:]
	return listing, nil
}
