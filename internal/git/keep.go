package git

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// keepNote is the content of the .keep files that nyl makes.
const keepNote = "nyl is about to point a ref at this pack"

// StoreKept is Store for objects that a ref of the clone is to name. They are
// safe from `git gc --prune=now` until release is called, which must come after
// the ref has moved.
//
// Loose objects would not do: gc decides what is unreachable first, and may
// delete it long after the ref has moved. It leaves a kept pack alone, which is
// how git fetch protects its own objects.
func (b *Batch) StoreKept(ctx context.Context) (release func(), err error) {
	var keepFiles []string
	release = func() {
		for _, file := range keepFiles {
			_ = os.Remove(file) // Tidy removes one that stays
		}
	}
	adopted, err := b.packAdopted(ctx)
	if err != nil {
		return nil, err
	}
	for _, pack := range [][]byte{adopted, b.pack()} {
		if isEmptyPack(pack) {
			continue
		}
		out, err := b.repo.Run(ctx, Call{Args: slices.Concat(durably, []string{"index-pack", "--stdin", "--keep=" + keepNote}), Stdin: pack})
		if err != nil {
			release()
			return nil, err
		}
		if name, made := strings.CutPrefix(strings.TrimSpace(string(out)), "keep\t"); made {
			keepFiles = append(keepFiles, filepath.Join(b.repo.packFolder(), "pack-"+name+".keep"))
		}
	}
	return release, nil
}

// isEmptyPack reads the number of objects, which follows a pack's signature and version.
func isEmptyPack(pack []byte) bool { return len(pack) < 12 || binary.BigEndian.Uint32(pack[8:]) == 0 }

// Adopt has StoreKept protect trees that the clone already holds, but that no
// ref may reach yet. What HEAD or the commit safe holds needs no protection;
// safe may be empty.
func (b *Batch) Adopt(trees []TreeID, safe CommitID) {
	b.adopted, b.safe = trees, safe
}

// packAdopted fails if a file of an adopted tree is gone already.
func (b *Batch) packAdopted(ctx context.Context) ([]byte, error) {
	if len(b.adopted) == 0 {
		return nil, nil
	}
	var request []byte
	for _, tree := range b.adopted {
		request = fmt.Appendf(request, "%s\n", tree)
	}
	for _, commit := range []CommitID{"HEAD", b.safe} {
		tree := string(commit) + "^{tree}"
		if found, err := b.repo.History().Has(ctx, tree); err != nil {
			return nil, err
		} else if found {
			request = fmt.Appendf(request, "^%s\n", tree)
		}
	}
	return b.repo.Run(ctx, Call{
		Args:  []string{"pack-objects", "--quiet", "--revs", "--stdout", "--window=0", "--no-sparse", "--no-use-bitmap-index", "--missing=allow-promisor"},
		Stdin: request,
	})
}

func (r *Repo) packFolder() string { return filepath.Join(r.CommonDir, "objects", "pack") }

// staleKeepAge is far longer than a live run keeps a pack.
const staleKeepAge = time.Hour

// releaseStalePacks removes the .keep files that a killed run has left.
func (r *Repo) releaseStalePacks() {
	entries, _ := os.ReadDir(r.packFolder()) // an absent folder holds none
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".keep" {
			continue
		}
		file := filepath.Join(r.packFolder(), entry.Name())
		note, _ := os.ReadFile(file) //nolint:gosec // inside the Git folder; one that can't be read is not nyl's
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > staleKeepAge && strings.TrimSpace(string(note)) == keepNote {
			_ = os.Remove(file) // it only keeps a small pack from being merged
		}
	}
}
