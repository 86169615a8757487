// Package providercache shares provider packages between units and processes.
// Each package is downloaded once, and one that is in use is never rewritten.
//
// The tools unpack into their plugin cache in place, which breaks whoever is
// reading or running that provider. So no tool sees the shared folder. Each init
// has a private plugin cache of links into it, and what the tool adds there is
// published by a rename. The shared folder keeps the tools' own layout, so it
// can be a user's TF_PLUGIN_CACHE_DIR.
package providercache

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// notesFolder holds locks, hashes and half-made copies, where no tool looks for a provider.
	notesFolder = ".nyl"
	lockPoll    = 25 * time.Millisecond
)

// Cache is one init's view of the shared packages.
type Cache struct {
	Shared string
	// Private is the init's TF_PLUGIN_CACHE_DIR. It must last while the providers are in use.
	Private string
	Verifier
	// RunSecret lets Verify read a package once for a whole run. With "", it reads it every time.
	RunSecret string
	// Waiting is called before waiting for another's download.
	Waiting func(Provider)
}

// Claim is the right to download the packages that the shared folder lacks.
type Claim struct {
	cache     Cache
	providers []Provider
	missing   []Provider
	locks     []*flock.Flock
	// unpacked has the h1 hash of each package that only a zh hash verified, by source.
	unpacked map[string]string
}

// Claim links the providers that are present into the private folder, and locks
// the others until Release. It takes no lock when all are present. With an
// error the Claim still holds what was taken, and an init can go ahead.
func (c Cache) Claim(ctx context.Context, providers []Provider) (*Claim, error) {
	claim := &Claim{cache: c, providers: providers, unpacked: map[string]string{}}
	// One order for everybody, so that two claims never wait for each other.
	ordered := slices.SortedFunc(slices.Values(providers), func(a, b Provider) int { return strings.Compare(a.folder(), b.folder()) })
	for _, provider := range slices.CompactFunc(ordered, func(a, b Provider) bool { return a.folder() == b.folder() }) {
		if err := claim.take(ctx, provider); err != nil {
			return claim, err
		}
	}
	return claim, nil
}

func (c *Claim) take(ctx context.Context, provider Provider) error {
	// One that lacks only a receipt is locked too, so that a single download yields it.
	if linked, err := c.cache.link(ctx, provider); linked || err != nil || c.cache.has(provider) && !c.cache.needsReceipt(provider) {
		return err
	}
	lock, err := c.cache.lock(ctx, provider)
	if err != nil {
		return err
	}
	if linked, err := c.cache.link(ctx, provider); linked || err != nil {
		return errors.Join(err, lock.Close())
	}
	c.locks = append(c.locks, lock)
	if !c.cache.has(provider) {
		c.missing = append(c.missing, provider)
	}
	return nil
}

// Verified returns the entries whose package a zh hash has verified, each with
// that package's h1 hash added. Only by an h1 hash do the tools run a package.
func (c *Claim) Verified() []Provider {
	var verified []Provider
	for _, p := range c.providers {
		if hash := cmp.Or(c.unpacked[p.Source], c.cache.receipt(p)); hash != "" {
			verified = append(verified, p.With(hash))
		}
	}
	return verified
}

// NoteUnpacked hashes what a successful init has unpacked. The tools unpack an
// archive only after it has matched the lock file.
func (c *Claim) NoteUnpacked() error {
	for _, p := range c.providers {
		folder := c.cache.entry(c.cache.Private, p)
		// A link leads to a package that nobody has just checked against a zh hash.
		if info, err := os.Lstat(folder); err != nil || !info.IsDir() || len(p.HashesOf(ArchiveScheme)) == 0 {
			continue
		}
		hash, err := HashPackage(folder)
		if err != nil {
			return err
		}
		if !c.cache.Accepts(p, hash) {
			c.unpacked[p.Source] = hash
		}
	}
	return nil
}

// Publish shares what a successful init has installed.
func (c *Claim) Publish() error {
	var err error
	for _, provider := range c.providers {
		if hash, noted := c.unpacked[provider.Source]; noted {
			err = errors.Join(err, c.cache.keepReceipt(provider, hash))
		}
	}
	for _, provider := range c.missing {
		err = errors.Join(err, c.cache.publish(provider))
	}
	return err
}

// Complete reports whether the shared folder has every package, so that the init will fetch none.
func (c *Claim) Complete() bool {
	return len(c.locks) == 0 && !slices.ContainsFunc(c.providers, func(p Provider) bool { return !c.cache.has(p) })
}

// Release lets the waiting inits go on.
func (c *Claim) Release() {
	for _, lock := range c.locks {
		_ = lock.Close()
	}
}

func (c Cache) entry(root string, p Provider) string {
	return filepath.Join(root, p.folder(), c.Platform)
}

func (c Cache) note(p Provider, extension string) string {
	return filepath.Join(c.Shared, notesFolder, url.PathEscape(p.folder()+"/"+c.Platform)+extension)
}

func (c Cache) has(p Provider) bool {
	_, err := os.Stat(c.entry(c.Shared, p))
	return err == nil
}

func (c Cache) needsReceipt(p Provider) bool {
	return len(p.HashesOf(ArchiveScheme)) > 0 && c.receipt(p) == ""
}

func (c Cache) lock(ctx context.Context, p Provider) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Join(c.Shared, notesFolder), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(c.note(p, ".lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		c.Waiting(p)
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	return lock, err
}

// link offers a shared package to the tool, but only one that the lock file
// accepts. The tool would unpack over any other, through the link.
func (c Cache) link(ctx context.Context, p Provider) (linked bool, err error) {
	if !c.has(p) {
		return false, nil
	}
	_, hash, err := c.hash(ctx, p, false)
	if err != nil || !c.Accepts(p, hash) {
		return false, err
	}
	link := c.entry(c.Private, p)
	if _, err := os.Lstat(link); err == nil {
		return true, nil
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return false, err
	}
	return true, os.Symlink(c.entry(c.Shared, p), link)
}
