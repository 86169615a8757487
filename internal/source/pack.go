package source

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"nyl/internal/git"
)

// Objects is what checkouts are made from: a repository, or Packs where there is none.
type Objects interface {
	ListTree(context.Context, git.TreeID) ([]git.Entry, error)
	StreamBlobs(ctx context.Context, ids []git.BlobID, visit func(i int, size int64, content io.Reader) error) error
}

// WritePack writes a tree as a compressed tar file with a checksum, and holds no file in memory. Its first member
// lists the tree as "MODE BLOB PATH", each ended by a zero byte. The others are the blobs, each once.
func WritePack(ctx context.Context, from Objects, tree git.TreeID, to io.Writer) error {
	entries, err := listSafely(ctx, from, tree)
	if err != nil {
		return err
	}
	var listing bytes.Buffer
	var blobs []git.BlobID
	seen := map[git.BlobID]bool{}
	for _, entry := range entries {
		fmt.Fprintf(&listing, "%s %s %s\x00", entry.Mode, entry.Blob, entry.Path)
		if !isFolder(entry) && !seen[entry.Blob] {
			blobs, seen[entry.Blob] = append(blobs, entry.Blob), true
		}
	}
	compressed, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(compressed)
	add := func(name string, size int64, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}
	if err := add(string(tree), int64(listing.Len()), &listing); err != nil {
		return err
	}
	err = from.StreamBlobs(ctx, blobs, func(i int, size int64, content io.Reader) error { return add(string(blobs[i]), size, content) })
	return cmp.Or(err, archive.Close(), compressed.Close())
}

// Packs holds the trees of WritePack in a file with no name. It is not safe for concurrent use.
type Packs struct {
	dir     string
	file    *os.File
	size    int64
	members map[string]*io.SectionReader
}

// NewPacks returns a store whose file lies in dir. The caller must close it.
func NewPacks(dir string) *Packs { return &Packs{dir: dir, members: map[string]*io.SectionReader{}} }

// Add reads one pack. After an error, the store must not be used.
func (p *Packs) Add(pack io.Reader) error { return checkoutFailed(p.add(pack)) }

func (p *Packs) add(pack io.Reader) (err error) {
	if p.file == nil {
		if p.file, err = os.CreateTemp(p.dir, "packs-"); err != nil {
			return err
		}
		if err := os.Remove(p.file.Name()); err != nil {
			return err
		}
	}
	content, err := gzip.NewReader(pack)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(content); ; {
		member, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // only this very error is the end
			_, err = io.Copy(io.Discard, content) // the checksum comes last
			return err
		}
		if err == nil {
			_, err = io.Copy(p.file, archive)
		}
		if err != nil {
			return err
		}
		p.members[member.Name] = io.NewSectionReader(p.file, p.size, member.Size)
		p.size += member.Size
	}
}

func (p *Packs) open(id string) (*io.SectionReader, error) {
	member, ok := p.members[id]
	if !ok {
		return nil, fmt.Errorf("%s: %w", id, git.ErrMissing)
	}
	return io.NewSectionReader(member, 0, member.Size()), nil
}

// ListTree returns the entries of a tree that was added.
func (p *Packs) ListTree(_ context.Context, tree git.TreeID) (entries []git.Entry, err error) {
	member, err := p.open(string(tree))
	if err != nil {
		return nil, err
	}
	listing, err := io.ReadAll(member)
	for line := range strings.FieldsFuncSeq(string(listing), func(r rune) bool { return r == 0 }) {
		mode, rest, _ := strings.Cut(line, " ")
		blob, path, _ := strings.Cut(rest, " ")
		entries = append(entries, git.Entry{Path: path, Mode: git.Mode(mode), Blob: git.BlobID(blob)})
	}
	return entries, err
}

// StreamBlobs hands each blob to visit, in order.
func (p *Packs) StreamBlobs(_ context.Context, ids []git.BlobID, visit func(i int, size int64, content io.Reader) error) error {
	for i, id := range ids {
		blob, err := p.open(string(id))
		if err == nil {
			err = visit(i, blob.Size(), blob)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close frees the file.
func (p *Packs) Close() {
	if p.file != nil {
		_ = p.file.Close() // nothing more is read from it
	}
}
