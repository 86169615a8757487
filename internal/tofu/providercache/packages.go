package providercache

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Package is a shared package that the lock file accepts.
type Package struct {
	Executable string
	// Hash is its h1 hash.
	Hash string
}

// Size returns the bytes of a shared package, or zero if the cache lacks it.
func (c Cache) Size(p Provider) (size int64) {
	if folder, err := filepath.EvalSymlinks(c.entry(c.Shared, p)); err == nil {
		_ = eachFile(folder, func(_ string, info unix.Stat_t) { size += info.Size }) // Verify reports what can't be read
	}
	return size
}

// Verify holds a shared package against the lock file, for a caller that will
// run it in the tool's place. A run reads each package once, and again if it changes.
func (c Cache) Verify(ctx context.Context, p Provider) (Package, error) {
	folder, hash, err := c.hash(ctx, p, true)
	if err == nil && !c.Accepts(p, hash) {
		err = fmt.Errorf("%s matches none of the locked hashes", c.entry(c.Shared, p))
	}
	if err != nil {
		// The tool must fetch its own copy, and would unpack that through the link.
		if _, notLink := os.Readlink(c.entry(c.Private, p)); notLink == nil {
			_ = os.Remove(c.entry(c.Private, p))
		}
		return Package{}, err
	}
	executable, err := executableIn(folder, path.Base(p.Source))
	return Package{executable, hash}, err
}

// executableIn picks the file that the tools would run.
func executableIn(folder, providerType string) (string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		rest, found := strings.CutPrefix(entry.Name(), "terraform-provider-"+providerType)
		if found && !entry.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			return filepath.Join(folder, entry.Name()), nil
		}
	}
	return "", fmt.Errorf("%s holds no provider's executable", folder)
}
