package source

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestMatchOnDisk(t *testing.T) {
	f := newFixture(t, "dist/a.js", "dist/.hidden", "dist/deep/b.js", "dist/.terraform/x", "dist/s.tfstate", "dist/deep/.git", "other/c.js", "odd[1]/d", "linked/.git", "loop/a", "dangling/a")
	f.link("linked/folder", "../other")
	for glob, want := range map[string]string{
		"dist/**":           "dist/.hidden dist/a.js dist/deep/b.js",
		"dist/*":            "dist/.hidden dist/a.js",
		"dist/**/*.js":      "dist/a.js dist/deep/b.js",
		"*/deep":            "dist/deep/b.js",
		"{dist/a.js,other}": "dist/a.js other/c.js",
		`odd\[1\]/**`:       "odd[1]/d",
		"linked/**":         "linked/folder/c.js",
		"absent/**":         "",
		".git*/**":          "",
		"{..,absent}/*":     "",
	} {
		if got, err := MatchOnDisk(f.Dir, glob); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %q", glob, got, err, want)
		}
	}

	f.link("loop/self", ".")
	f.link("dangling/link", "nowhere")
	check(os.Truncate(f.at("other/c.js"), mostExternalBytes+1))
	for _, glob := range []string{"loop/**", "dangling/**", "other/**", "dist/["} {
		if got, err := MatchOnDisk(f.Dir, glob); err == nil {
			t.Errorf("%s: got %q, want an error", glob, got)
		}
	}
}

func TestExternalFilesHaveGitsModes(t *testing.T) {
	dir := t.TempDir()
	defer syscall.Umask(syscall.Umask(0o077))
	check(writeExternal(dir, map[string]External{"a/b/plain": {}, "a/tool": {Executable: true}}))
	_, got, _ := strings.Cut(describe(dir), "\n")
	if want := "a drwxr-xr-x \"\"\na/b drwxr-xr-x \"\"\na/b/plain -rw-r--r-- \"\"\na/tool -rwxr-xr-x \"\"\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
