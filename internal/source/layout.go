package source

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"nyl/internal/git"
)

// layout is what a checkout of one tree holds.
type layout struct {
	// entries has each folder before its content.
	entries []git.Entry
	// folders gives the position in entries of each name in each folder.
	folders map[string]map[string]int
}

func (p *Pool) layout(ctx context.Context, id git.TreeID) (*layout, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l, ok := p.layouts[id]; ok {
		return l, nil
	}
	entries, err := listSafely(ctx, p.objects, id)
	if err != nil {
		return nil, err
	}
	l := &layout{folders: map[string]map[string]int{".": {}}}
	for _, entry := range entries {
		if err := l.add(entry); err != nil {
			return nil, err
		}
	}
	p.layouts[id] = l
	return l, nil
}

func (l *layout) add(entry git.Entry) error {
	folder, name := path.Dir(entry.Path), path.Base(entry.Path)
	if l.folders[folder] == nil {
		if err := l.add(git.Entry{Path: folder, Mode: git.ModeTree}); err != nil {
			return err
		}
		l.folders[folder] = map[string]int{}
	}
	if _, taken := l.folders[folder][name]; taken {
		return unsafePath(entry.Path, "is both a file and a folder")
	}
	l.folders[folder][name] = len(l.entries)
	l.entries = append(l.entries, entry)
	return nil
}

// fingerprint ties a blob to the very inode that it was written to. No program
// can set an inode's change time, so a file that still has its fingerprint is
// untouched; a damaged or outdated list of them only causes files to be written again.
type fingerprint uint64

const fingerprintSize = 8

func fingerprintOf(entry git.Entry, stat *unix.Stat_t) fingerprint {
	facts := append(append(make([]byte, 0, 128), entry.Mode...), entry.Blob...)
	for _, fact := range [...]int64{int64(stat.Ino), int64(stat.Mode), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()} {
		facts = binary.LittleEndian.AppendUint64(facts, uint64(fact))
	}
	hash := fnv.New64a()
	hash.Write(facts)
	return fingerprint(hash.Sum64())
}

func loadFingerprints(file string) map[fingerprint]bool {
	data, _ := os.ReadFile(file) // without them, nothing is trusted
	known := make(map[fingerprint]bool, len(data)/fingerprintSize)
	for ; len(data) >= fingerprintSize; data = data[fingerprintSize:] {
		known[fingerprint(binary.LittleEndian.Uint64(data))] = true
	}
	return known
}

func saveFingerprints(file string, prints []fingerprint) error {
	data := make([]byte, 0, len(prints)*fingerprintSize)
	for _, p := range prints {
		data = binary.LittleEndian.AppendUint64(data, uint64(p))
	}
	return os.WriteFile(file, data, 0o600)
}
