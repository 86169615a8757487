package providercache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"nyl/internal/durable"
)

// Verifier judges unpacked packages by a lock file.
//
// An h1 hash is of a package's files, so it can be checked at any time. A zh
// hash is of the archive, which the tools check once and throw away. When a
// tool has done that, the Verifier keeps a receipt with the h1 of what came out.
type Verifier struct {
	// Receipts is a folder that is trusted as the lock file is, so it must not be
	// part of a cache that others fill. With "", no receipt is kept.
	Receipts string
	// Platform is the tool's, such as linux_amd64.
	Platform string
}

// HashPackage reads all of an unpacked package, and returns its h1 hash.
func HashPackage(folder string) (string, error) {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return "", err
	}
	return dirhash.HashDir(folder, "", dirhash.Hash1)
}

// Accepts reports whether the lock entry vouches for the package with this h1 hash.
func (v Verifier) Accepts(p Provider, hash string) bool {
	return slices.Contains(p.Hashes, hash) || hash != "" && hash == v.receipt(p)
}

// receipt returns the h1 hash of the package that passed this very entry, or "".
func (v Verifier) receipt(p Provider) string {
	if v.Receipts == "" {
		return ""
	}
	// One that can't be read, or is torn, vouches for nothing.
	content, _ := os.ReadFile(v.receiptFile(p))
	if hash, whole := strings.CutSuffix(string(content), "\n"); whole && strings.HasPrefix(hash, FilesScheme) {
		return hash
	}
	return ""
}

func (v Verifier) keepReceipt(p Provider, hash string) error {
	if v.Receipts == "" {
		return nil
	}
	return durable.WriteFile(v.receiptFile(p), []byte(hash+"\n"), 0o600)
}

// receiptFile is named after all of the entry's hashes, since the tools don't say which one matched.
func (v Verifier) receiptFile(p Provider) string {
	entry := fmt.Appendf(nil, "%q %q %q", p.folder(), v.Platform, slices.Sorted(slices.Values(p.Hashes)))
	return filepath.Join(v.Receipts, fmt.Sprintf("%x", sha256.Sum256(entry)))
}
