package providercache

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// mostProofs is how many runs can share a package at once without hashing it again.
const mostProofs = 16

// hashNote keeps a package's h1 hash for as long as its files stay as they are,
// since packages run to hundreds of megabytes.
//
// Anyone who can alter a package can forge its note. That does no harm where the
// tool hashes the package again. Where nyl runs the package, it believes only a
// note with a proof, which takes the run's secret to make.
type hashNote struct {
	Hash   string   `json:"hash"`
	Stamp  string   `json:"stamp"`
	Proofs []string `json:"proofs"`
}

func (n hashNote) proof(secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(n.Hash + "\n" + n.Stamp))
	return hex.EncodeToString(mac.Sum(nil))
}

// hash returns a shared package's folder and its h1 hash. If it must be proven,
// then this run has read the package itself.
func (c Cache) hash(ctx context.Context, p Provider, proven bool) (folder, hash string, err error) {
	if folder, err = filepath.EvalSymlinks(c.entry(c.Shared, p)); err != nil {
		return "", "", err
	}
	// The lock and the note only save time, so a cache that can't be written does without them.
	_ = os.MkdirAll(filepath.Join(c.Shared, notesFolder), 0o700)
	lock := flock.New(c.note(p, ".hashing"))
	_, _ = lock.TryLockContext(ctx, lockPoll)
	defer lock.Close()

	stamp, err := stampOf(folder)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return "", "", err
	}
	var note hashNote
	content, _ := os.ReadFile(c.note(p, ".hash.json"))
	current := json.Unmarshal(content, &note) == nil && note.Stamp == stamp
	if current && (!proven || c.RunSecret != "" && slices.Contains(note.Proofs, note.proof(c.RunSecret))) {
		return folder, note.Hash, nil
	}
	if note.Hash, err = HashPackage(folder); err != nil {
		return "", "", err
	}
	note.Stamp = stamp
	note.Proofs = append(note.Proofs[max(0, len(note.Proofs)-mostProofs+1):], note.proof(c.RunSecret))
	content, _ = json.Marshal(note)
	_ = os.WriteFile(c.note(p, ".hash.json"), content, 0o600) // one that is torn is not JSON
	return folder, note.Hash, nil
}

// stampOf describes a package's files without reading them. It has the time of
// each file's last change, which its owner can't set back.
func stampOf(folder string) (string, error) {
	var stamp strings.Builder
	err := eachFile(folder, func(path string, info unix.Stat_t) {
		fmt.Fprintf(&stamp, "%q %d %d %d %d\n", path, info.Ino, info.Size, info.Mtim.Nano(), info.Ctim.Nano())
	})
	return stamp.String() + "end\n", err
}

// eachFile follows a link to a file, as the hash does.
func eachFile(folder string, visit func(path string, info unix.Stat_t)) error {
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		var info unix.Stat_t
		if err := unix.Stat(path, &info); err != nil {
			return &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		visit(path, info)
		return nil
	})
}
