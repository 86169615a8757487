package git

import (
	"encoding/hex"
	"slices"
	"strings"
)

// Folder is a tree in the making, of plain files and subfolders. Its entries stay sorted
// and encoded, so that a long one costs little to store again after a small change.
// The zero Folder is empty. A copy shares its entries until it is cloned.
type Folder struct{ entries []*folderEntry }

// folderEntry never changes, so clones share it.
type folderEntry struct {
	// key is the name. Git sorts a subfolder as if its name ended in a slash.
	key     string
	id      string
	encoded []byte
}

// Clone returns a folder that can be changed without changing this one.
func (f *Folder) Clone() Folder { return Folder{slices.Clone(f.entries)} }

// IsEmpty reports whether the folder holds nothing.
func (f *Folder) IsEmpty() bool { return len(f.entries) == 0 }

// File returns a file's blob, or "".
func (f *Folder) File(name string) BlobID {
	if i, found := f.find(name); found {
		return BlobID(f.entries[i].id)
	}
	return ""
}

// PutFile adds or replaces a file.
func (f *Folder) PutFile(name string, blob BlobID) { f.put(name, "100644 "+name, string(blob)) }

// PutFolder adds or replaces a subfolder.
func (f *Folder) PutFolder(name string, tree TreeID) { f.put(name+"/", "40000 "+name, string(tree)) }

// RemoveFile removes a file, if it is there.
func (f *Folder) RemoveFile(name string) {
	if i, found := f.find(name); found {
		f.entries = slices.Delete(f.entries, i, i+1)
	}
}

func (f *Folder) find(key string) (int, bool) {
	return slices.BinarySearchFunc(f.entries, key, func(e *folderEntry, key string) int { return strings.Compare(e.key, key) })
}

func (f *Folder) put(key, head, id string) {
	encoded, _ := hex.AppendDecode([]byte(head+"\x00"), []byte(id)) // git refuses the tree if an id is malformed
	if i, found := f.find(key); found {
		f.entries[i] = &folderEntry{key, id, encoded}
	} else {
		f.entries = slices.Insert(f.entries, i, &folderEntry{key, id, encoded})
	}
}

// Tree adds a folder as it is now.
func (b *Batch) Tree(f *Folder) TreeID {
	size := 0
	for _, entry := range f.entries {
		size += len(entry.encoded)
	}
	content := make([]byte, 0, size)
	for _, entry := range f.entries {
		content = append(content, entry.encoded...)
	}
	return TreeID(b.add(kindTree, content))
}

// TreeOfOneFile adds a folder that holds one file.
func (b *Batch) TreeOfOneFile(name string, content []byte) TreeID {
	var f Folder
	f.PutFile(name, b.Blob(content))
	return b.Tree(&f)
}
