package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

var place = Place{"main", "default", "app"}

func describe(dir string) (text string) {
	check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		check(err)
		content, _ := os.ReadFile(filepath.Join(dir, name))
		text += fmt.Sprintf("%s %s %q\n", name, must(entry.Info()).Mode(), content)
		return nil
	}))
	return text
}

func TestCheckoutUndoesWhatToolsDid(t *testing.T) {
	f := newFixture(t, "edited", "chmod", "gone", "dir/a", "kept")
	f.link("link", "kept")
	f.Commit("first")
	runDir, outside := t.TempDir(), newFixture(t, "a")
	pool := NewPool(f.repo, runDir)
	request := CheckoutRequest{Place: place, Tree: f.working().Base().id}
	c := must(pool.Checkout(t.Context(), request))
	at := func(name string) string { return filepath.Join(runDir, "main/default/app", name) }
	want, kept := describe(at(".")), must(os.Stat(at("kept")))

	for _, killed := range []bool{false, true} {
		check(writeExternal(c.Worktree, map[string]External{"link": {Content: []byte("secret")}, "new/errored.tfstate": {Content: []byte("state")}}))
		check(os.WriteFile(at("edited"), []byte("EDITED"), 0o644))
		check(errors.Join(os.Chmod(at("chmod"), 0o755), os.Chmod(at("new"), 0), os.Remove(at("gone"))))
		check(errors.Join(os.RemoveAll(at("dir")), os.Symlink(outside.Dir, at("dir"))))
		last := c
		if killed {
			check(c.Lock.Close())
		} else {
			check(c.Release())
			if idle := must(os.ReadDir(filepath.Join(runDir, "main/.pool/project-0/tree"))); len(idle) != 1 {
				t.Errorf("the idle checkout holds %v, want the untouched file alone", idle)
			}
		}
		c = must(pool.Checkout(t.Context(), request))
		if killed {
			last = c
		}
		if len(last.Salvaged) != 1 || string(must(os.ReadFile(last.Salvaged[0]))) != "state" {
			t.Errorf("killed %t: salvaged %q", killed, last.Salvaged)
		}
		if got := describe(c.Source); got != want || !kept.ModTime().Equal(must(os.Stat(at("kept"))).ModTime()) {
			t.Errorf("killed %t: got\n%swant, with nothing intact rewritten,\n%s", killed, got, want)
		}
	}
	check(c.Release())
	must(os.Stat(outside.at("a")))
}

func TestSecondComerWaits(t *testing.T) {
	f := newFixture(t, "a")
	f.Commit("first")
	pool, tree := NewPool(f.repo, t.TempDir()), f.working().Base().id
	first := must(pool.Checkout(t.Context(), CheckoutRequest{Place: place, Tree: tree}))
	fixed := first.Source
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := pool.Checkout(ctx, CheckoutRequest{Place: place, Tree: tree, Waiting: cancel}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancelled wait", err)
	}
	second := must(pool.Checkout(t.Context(), CheckoutRequest{Place: place, Tree: tree, Remote: tree, Waiting: func() { check(first.Release()) }}))
	if second.Source != fixed || second.Worktree == fixed || describe(second.Worktree) != describe(fixed) {
		t.Errorf("got %+v", second)
	}
	check(second.Release())
}

func TestUnsafePaths(t *testing.T) {
	for _, name := range []string{"../a", "a/.GIT/config", "/a", "a/./b"} {
		wantCode(t, writeExternal(t.TempDir(), map[string]External{name: {}}), CodeUnsafePath)
	}
}

func BenchmarkPooledCheckout(b *testing.B) {
	f := newFixture(b)
	pool, request := NewPool(f.repo, b.TempDir()), CheckoutRequest{Place: place, Tree: largeTree(f)}
	check(must(pool.Checkout(b.Context(), request)).Release())
	for b.Loop() {
		check(must(pool.Checkout(b.Context(), request)).Release())
	}
}
