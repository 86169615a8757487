package driver

import (
	"io/fs"
	"path"
	"strings"

	"nyl/internal/finding"
)

// CodePathOutside marks a path that leaves the worktree.
const CodePathOutside finding.Code = "NYL-PATH-OUTSIDE"

// Files is a worktree's files, and the project's place among them.
type Files struct {
	FS fs.FS
	// Project is the project folder from the worktree root; "." at the root.
	Project string
}

// Resolve turns a path from a manifest into a clean one from the worktree root.
// It starts at the project folder, or with a leading slash at the root.
func (f Files) Resolve(written string) (string, error) {
	return resolve(f.Project, written)
}

// ResolveGlob is Resolve for a glob: the project folder's name stays literal.
func (f Files) ResolveGlob(written string) (string, error) {
	return resolve(QuoteGlob(f.Project), written)
}

func resolve(base, written string) (string, error) {
	if strings.HasPrefix(written, "/") {
		base = "."
	}
	resolved := path.Join(base, strings.TrimLeft(written, "/"))
	if resolved == ".." || strings.HasPrefix(resolved, "../") {
		return "", finding.Errorf(CodePathOutside, "the path %q leaves the worktree", written).
			WithHint("start it at the project folder, or with a leading / at the worktree root")
	}
	return resolved, nil
}

// Display is the reverse of Resolve: a path as a manifest would spell it.
func (f Files) Display(resolved string) string {
	if f.Project == "." {
		return resolved
	}
	if resolved == f.Project {
		return "."
	}
	if inside, ok := strings.CutPrefix(resolved, f.Project+"/"); ok {
		return inside
	}
	return path.Join("/", resolved)
}

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// QuoteGlob returns the glob that matches exactly one path.
func QuoteGlob(literal string) string { return globQuoter.Replace(literal) }
