package providercache

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/sync/errgroup"
)

const program = "terraform-provider"

func providerOf(name, content string) Provider {
	hash, _ := dirhash.Hash1([]string{program}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil })
	return Provider{Source: "example.test/acme/" + name, Version: "1.0.0", Hashes: []string{hash}}
}

func viewOf(t *testing.T, shared string) Cache {
	return Cache{Shared: shared, Private: t.TempDir(), Verifier: Verifier{Platform: "linux_amd64"}, Waiting: func(Provider) {}}
}

// install does what the tools do: it unpacks in place whatever its plugin cache doesn't hold.
func install(ctx context.Context, c Cache, content string, providers ...Provider) (downloads int32, err error) {
	claim, err := c.Claim(ctx, providers)
	defer claim.Release()
	for _, p := range providers {
		folder := c.entry(c.Private, p)
		if found, _ := os.ReadFile(filepath.Join(folder, program)); string(found) != content {
			downloads++
			err = errors.Join(err, os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, program), []byte(content), 0o600))
		}
	}
	return downloads, errors.Join(err, claim.NoteUnpacked(), claim.Publish())
}

func wantDownloads(t *testing.T, want int32, c Cache, content string, providers ...Provider) {
	t.Helper()
	if got, err := install(t.Context(), c, content, providers...); err != nil || got != want {
		t.Fatalf("got %d downloads and %v, want %d", got, err, want)
	}
}

func TestAColdCacheDownloadsEachPackageOnce(t *testing.T) {
	shared, a, b := t.TempDir(), providerOf("a", "code"), providerOf("b", "code")
	var total atomic.Int32
	var inits errgroup.Group
	for i := range 16 {
		view := viewOf(t, shared)
		inits.Go(func() error {
			downloads, err := install(t.Context(), view, "code", [][]Provider{{a, b}, {b, a}}[i%2]...)
			total.Add(downloads)
			return err
		})
	}
	if err := inits.Wait(); err != nil || total.Load() != 2 {
		t.Errorf("got %d downloads and %v", total.Load(), err)
	}
}

func TestOnlyAMissingPackageIsWaitedFor(t *testing.T) {
	shared, warm, cold := t.TempDir(), providerOf("warm", "code"), providerOf("cold", "code")
	wantDownloads(t, 1, viewOf(t, shared), "code", warm)
	first, err := viewOf(t, shared).Claim(t.Context(), []Provider{warm, cold})
	if err != nil {
		t.Fatal(err)
	}
	defer first.Release()

	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	impatient := viewOf(t, shared)
	impatient.Waiting = func(Provider) { giveUp() }
	if _, err := impatient.Claim(ctx, []Provider{warm}); err != nil {
		t.Errorf("a warm init waited: %v", err)
	}
	if _, err := impatient.Claim(ctx, []Provider{cold}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cold init did not wait: %v", err)
	}
}

func TestAnotherBuildNeverOverwritesASharedPackage(t *testing.T) {
	shared := t.TempDir()
	wantDownloads(t, 1, viewOf(t, shared), "first", providerOf("a", "first"))
	wantDownloads(t, 1, viewOf(t, shared), "second", providerOf("a", "second"))
	wantDownloads(t, 0, viewOf(t, shared), "first", providerOf("a", "first"))
}

func TestALinkToAVanishedMirrorIsReplaced(t *testing.T) {
	shared, a := t.TempDir(), providerOf("a", "code")
	entry := viewOf(t, shared).entry(shared, a)
	if err := errors.Join(os.MkdirAll(filepath.Dir(entry), 0o700), os.Symlink(filepath.Join(shared, "gone"), entry)); err != nil {
		t.Fatal(err)
	}
	wantDownloads(t, 1, viewOf(t, shared), "code", a)
	wantDownloads(t, 0, viewOf(t, shared), "code", a)
}

func TestALockFileCannotNameAFolderOutsideTheCache(t *testing.T) {
	if _, err := ParseLockFile("lock", []byte(`provider "../../up" { version = "1.0.0" }`)); err == nil {
		t.Error("the address passed")
	}
}

func TestAReceiptVouchesOnlyForThePackageAndEntryThatEarnedIt(t *testing.T) {
	shared, receipts := t.TempDir(), t.TempDir()
	entry := Provider{Source: "example.test/acme/a", Version: "1.0.0", Hashes: []string{"h1:mac", "zh:linux", "zh:mac"}}
	view := func() Cache {
		c := viewOf(t, shared)
		c.Receipts = receipts
		return c
	}
	// Another lock file has filled the cache, which proves nothing to this one.
	wantDownloads(t, 1, view(), "code", providerOf("a", "code"))
	wantDownloads(t, 1, view(), "code", entry)
	wantDownloads(t, 0, view(), "code", entry)

	genuine, other := providerOf("a", "code").Hashes[0], entry
	other.Hashes = []string{"h1:mac", "zh:mac"}
	if v := view(); !v.Accepts(entry, genuine) || v.Accepts(other, genuine) || v.Accepts(entry, providerOf("a", "altered").Hashes[0]) {
		t.Error("want only the genuine package accepted, and only for its entry")
	}
	if err := os.WriteFile(filepath.Join(view().entry(shared, entry), program), []byte("altered"), 0o600); err != nil {
		t.Fatal(err)
	}
	if linked, err := view().link(t.Context(), entry); linked || err != nil {
		t.Errorf("an altered package was offered: %v, %v", linked, err)
	}
}
