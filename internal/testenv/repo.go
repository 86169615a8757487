package testenv

import (
	"path/filepath"
	"strings"
	"testing"
)

const (
	gitName  = "nyl tests"
	gitEmail = "tests@example.com"
)

// Repo is a real Git worktree. Its methods fail the test on any error.
type Repo struct {
	Dir string

	t       testing.TB
	environ []string
}

// NewRepo returns an empty repository on the unborn branch main.
func NewRepo(t testing.TB) *Repo {
	t.Helper()
	r := emptyFolder(t)
	r.Git("init", "--quiet", "--initial-branch=main")
	r.configure()
	return r
}

// Clone clones a URL or a path, with options for `git clone` such as "--depth=1".
func Clone(t testing.TB, url string, options ...string) *Repo {
	t.Helper()
	r := emptyFolder(t)
	r.Git(append(append([]string{"clone", "--quiet"}, options...), "--", url, ".")...)
	r.configure()
	return r
}

func emptyFolder(t testing.TB) *Repo {
	t.Helper()
	return &Repo{Dir: TempDir(t), t: t, environ: Environ(t)}
}

// configure keeps Git from starting background work, which would outlive the test.
func (r *Repo) configure() {
	r.t.Helper()
	r.Git("config", "gc.autoDetach", "false")
}

// Write creates or replaces a file, and the folders above it.
func (r *Repo) Write(path, content string) {
	r.t.Helper()
	writeFile(r.t, filepath.Join(r.Dir, path), content)
}

// Commit commits the whole worktree, changed or not, and returns the commit's id.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the worktree and returns its output, less the final newlines.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return strings.TrimRight(run(r.t, r.Dir, r.environ, Tool(r.t, "git"), args...), "\n")
}
