package source

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/finding"
	"nyl/internal/git"
)

func TestMatch(t *testing.T) {
	f := newFixture(t, "app/main.tf", "app/.hidden", "app/unit.yaml", "app/.terraform/x", "app/a.tfstate", "app/sub/x.tf",
		"app.tf", "shared/s.tf", "shared/readme", "use/u.tf", "bad/ok.tf", "lfs/big.bin", "é [1]/a")
	f.Write("lfs/.gitattributes", "*.bin filter=big\n")
	f.link("use/s.tf", "../shared/s.tf")
	f.link("via", "shared")
	f.link("shared/self", ".")
	f.link("bad/loop", "loop")
	f.link("bad/out", "../..")
	f.link("bad/dangling", "nothing")
	f.Git("init", "nested")
	tree := f.working()

	for glob, want := range map[string]string{
		"app/**":             "app/.hidden app/main.tf app/sub/x.tf",
		"app":                "app/.hidden app/main.tf app/sub/x.tf",
		"app/*":              "app/.hidden app/main.tf",
		"app/**/*.tf":        "app/main.tf app/sub/x.tf",
		"{app/sub,bad}/*.tf": "app/sub/x.tf bad/ok.tf",
		"use/**":             "shared/s.tf use/s.tf use/u.tf",
		"via/*.tf":           "shared/s.tf via",
		"via/**":             "shared/readme shared/s.tf shared/self via",
		"bad/**/*.tf":        "bad/ok.tf",
		`é \[1\]/**`:         "é [1]/a",
		"absent/**":          "",
	} {
		var got []string
		for _, file := range must(tree.Match(glob, func(name string) bool { return name == "app/unit.yaml" })) {
			got = append(got, file.Path)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s matches %q, want %s", glob, got, want)
		}
	}
	for glob, code := range map[string]finding.Code{
		"bad/loop": CodeLink, "bad/out/x": CodeLink, "bad/dang*": CodeLink,
		"nested/a/**": CodeSubmodule, "lfs/**": CodeFilter, "a[": CodeGlob,
	} {
		_, err := tree.Match(glob, nil)
		wantCode(t, err, code)
	}
	if files := must(tree.File("use/s.tf")); len(files) != 2 || files[1].Blob != git.SHA1.HashBlob([]byte("shared/s.tf")) {
		t.Errorf("a linked file gives %v", files)
	}
}

func TestTreeIsAFileSystem(t *testing.T) {
	f := newFixture(t, "a/b/c", "a.b", "a-b/c")
	f.Commit("first")
	f.Write("a/new", "new")
	check(fstest.TestFS(f.working(), "a/b/c", "a.b", "a-b/c", "a/new"))
}

func TestLinksCanBeRead(t *testing.T) {
	f := newFixture(t, "real/file")
	f.link("via", "real")
	f.link("real/dangling", "nothing")
	tree := f.working()
	if target := must(fs.ReadLink(tree, "via/dangling")); target != "nothing" {
		t.Errorf("the link points at %q", target)
	}
	for name, want := range map[string]fs.FileMode{"via": fs.ModeSymlink, "via/file": 0, "real": fs.ModeDir, ".": fs.ModeDir} {
		if got := must(fs.Lstat(tree, name)).Mode().Type(); got != want {
			t.Errorf("%s has type %v, want %v", name, got, want)
		}
	}
	if _, err := fs.ReadLink(tree, "via/file"); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("reading a file as a link gives %v", err)
	}
}

func TestAFilteredFileCannotBeRead(t *testing.T) {
	for _, attributes := range []string{".gitattributes", ".git/info/attributes"} {
		f := newFixture(t, "plain.yaml", "sealed.yaml")
		f.Write(attributes, "sealed.* filter=seal\n")
		tree := f.working()
		must(tree.ReadFile("plain.yaml"))
		_, err := tree.ReadFile("sealed.yaml")
		wantCode(t, err, CodeFilter)
	}
}

// largeTree stores 20,000 files in 1,000 folders.
func largeTree(f fixture) git.TreeID {
	f.Write("file", "content")
	blob := git.BlobID(f.Git("hash-object", "-w", "file"))
	entries := make([]git.Entry, 20000)
	for i := range entries {
		entries[i] = git.Entry{Path: fmt.Sprintf("units/%d/%d.tf", i/20, i), Mode: git.ModeFile, Blob: blob}
	}
	return must(f.repo.Worktree().EditTree(f.t.Context(), "", entries))
}

func BenchmarkMatchThousandUnits(b *testing.B) {
	f := newFixture(b)
	tree := must(AtTree(b.Context(), f.repo, largeTree(f)))
	for b.Loop() {
		for unit := range 1000 {
			must(tree.Match(fmt.Sprintf("units/%d/**", unit), nil))
		}
	}
}
