package source

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// workingCopy is a file whose content is on disk alone. It is read late, so
// each read checks that it is still the file that was first seen.
type workingCopy struct {
	repo *git.Repo
	// indexed is the index's entry; for an untracked file, just the path.
	indexed git.Entry
	seen    fs.FileInfo
	blob    func() (git.BlobID, error)
}

func (t *Tree) copyOf(name string) *workingCopy {
	if t.working == nil {
		return nil
	}
	return t.working.copies[name]
}

// identified fills in the blob id, which an untracked file lacks until it is needed.
func (t *Tree) identified(entry git.Entry) (_ git.Entry, err error) {
	if c := t.copyOf(entry.Path); c != nil {
		entry.Blob, err = c.blob()
	}
	return entry, err
}

func (c *workingCopy) isLink() bool { return c.seen.Mode()&fs.ModeSymlink != 0 }

func (c *workingCopy) onDisk() string { return filepath.Join(c.repo.Root, c.indexed.Path) }

func (c *workingCopy) hash() (git.BlobID, error) {
	if c.isLink() {
		target, err := c.read()
		return c.repo.Format.HashBlob(target), err
	}
	id, err := c.repo.HashFile(context.Background(), c.indexed.Path)
	return id, c.ifUnchanged(err)
}

// content returns the bytes with the line ends that Git would store.
func (c *workingCopy) content() ([]byte, error) {
	raw, err := c.read()
	if err != nil || !bytes.Contains(raw, []byte("\r\n")) {
		return raw, err
	}
	id, err := c.blob()
	if converted := bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n")); c.repo.Format.HashBlob(converted) == id {
		return converted, err
	}
	return raw, err
}

func (c *workingCopy) read() ([]byte, error) {
	if c.isLink() {
		target, err := os.Readlink(c.onDisk())
		return []byte(target), c.ifUnchanged(err)
	}
	content, err := os.ReadFile(c.onDisk())
	return content, c.ifUnchanged(err)
}

// ifUnchanged returns err, unless the file is no longer as it was seen.
func (c *workingCopy) ifUnchanged(err error) error {
	now, statErr := os.Lstat(c.onDisk())
	if statErr != nil || now.Size() != c.seen.Size() || now.Mode() != c.seen.Mode() || !now.ModTime().Equal(c.seen.ModTime()) {
		return changed(c.indexed.Path)
	}
	return err
}

func changed(name string) error {
	return finding.Errorf(CodeChanged, "%q changed while nyl was reading it", name).WithHint("run the command again")
}
