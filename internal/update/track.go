package update

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"nyl/internal/durable"
	"nyl/internal/engine"
)

const ignoreFile = ".gitignore"

// track adds an exception for a lock file to the .gitignore that hides it. A rule
// from outside the worktree is overruled in the worktree's own .gitignore.
func track(ctx context.Context, c *engine.Command, lockFile string) error {
	repo := c.Project.Repo
	rule := repo.IgnoreRule(ctx, lockFile)
	if rule.Pattern == "" {
		return nil
	}
	target := rule.File
	if path.Base(target) != ignoreFile || !filepath.IsLocal(target) {
		target = ignoreFile
	}
	name := filepath.Join(repo.Root, target)
	before, absent := os.ReadFile(name)
	if absent != nil && !errors.Is(absent, fs.ErrNotExist) {
		return absent
	}
	exception := "!" + path.Base(lockFile)
	if err := durable.WriteFile(name, withLine(before, exception), 0o644); err != nil {
		return err
	}
	switch {
	case repo.IgnoreRule(ctx, lockFile).Pattern == "":
		c.Report.Sayf("added %s to %s", exception, c.Project.Files.Display(target))
		return nil
	case absent != nil: // no exception reaches into a folder that is ignored whole
		return os.Remove(name)
	default:
		return durable.WriteFile(name, before, 0o644)
	}
}

// withLine appends a line, with the line ending that the text has.
func withLine(text []byte, line string) []byte {
	ending := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		ending = "\r\n"
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		line = ending + line
	}
	return append(bytes.Clone(text), line+ending...)
}
