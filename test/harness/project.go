package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness/board"
)

// Project is a Git worktree in which to run nyl. Write, Commit, Git and Dir come
// from the Repo. Its methods fail the test on any error.
type Project struct {
	*testenv.Repo

	t       testing.TB
	environ []string // a later entry wins
}

// NewProject returns a repository with an empty nyl.toml and no commit.
func NewProject(t testing.TB) *Project {
	t.Helper()
	p := &Project{Repo: testenv.NewRepo(t), t: t, environ: Environ(t)}
	p.Write("nyl.toml", "")
	return p
}

// Environ returns testenv's hermetic environment, with nyl and cue on PATH and
// with a NYL_STATE_DIR, a NYL_RUN_DIR and a TMPDIR of its own.
func Environ(t testing.TB) []string {
	t.Helper()
	environ := testenv.Environ(t)
	return slices.Concat(environ, runFolders(t), raceSettings(t), []string{
		"PATH=" + filepath.Dir(Binary(t)) + string(filepath.ListSeparator) + lookup(environ, "PATH"),
		"NYL_STATE_DIR=" + testenv.TempDir(t),
	})
}

func runFolders(t testing.TB) []string {
	t.Helper()
	return []string{"NYL_RUN_DIR=" + testenv.TempDir(t), "TMPDIR=" + testenv.TempDir(t)}
}

func lookup(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// Clone returns a second runner's clone of this repository, made with options
// for `git clone`. See In for what the two share.
func (p *Project) Clone(options ...string) *Project {
	p.t.Helper()
	return p.In(testenv.Clone(p.t, "file://"+p.Dir, options...))
}

// In returns a second runner in another repository, such as a GitServer's clone.
// It sees the same native states and cues, and has its own NYL_RUN_DIR and TMPDIR.
func (p *Project) In(repo *testenv.Repo) *Project {
	p.t.Helper()
	return &Project{Repo: repo, t: p.t, environ: slices.Concat(p.environ, runFolders(p.t))}
}

// Environ returns the environment that nyl runs in, for running other programs.
func (p *Project) Environ() []string { return slices.Clone(p.environ) }

// Getenv returns a variable of that environment, such as NYL_STATE_DIR.
func (p *Project) Getenv(name string) string { return lookup(p.environ, name) }

// Setenv sets variables, each as NAME=value, for the runs that follow.
func (p *Project) Setenv(variables ...string) { p.environ = append(p.environ, variables...) }

// Unsetenv removes a variable for the runs that follow.
func (p *Project) Unsetenv(name string) {
	p.environ = slices.DeleteFunc(p.environ, func(v string) bool { return strings.HasPrefix(v, name+"=") })
}

// WriteModule writes a root module on a local backend and builtin providers:
// main.tf, backend.tf and an empty lock file. For other providers, follow it
// with testenv.LockProviders.
func (p *Project) WriteModule(dir, main string) {
	p.t.Helper()
	p.Write(dir+"/main.tf", main+"\n")
	p.Write(dir+"/backend.tf", "terraform {\n  backend \"local\" {}\n}\n")
	p.Write(dir+"/.terraform.lock.hcl", "")
}

// Read returns a file of the worktree.
func (p *Project) Read(path string) string {
	p.t.Helper()
	return readFile(p.t, filepath.Join(p.Dir, path))
}

// Replace edits a file of the worktree, which must hold the old text.
func (p *Project) Replace(path, old, replacement string) {
	p.t.Helper()
	content := p.Read(path)
	if !strings.Contains(content, old) {
		p.t.Fatalf("%s does not hold %q", path, old)
	}
	p.Write(path, strings.ReplaceAll(content, old, replacement))
}

// Raise raises a flag, which releases `cue wait FLAG` and sets off `cue fail-if FLAG`.
func (p *Project) Raise(flag string) {
	p.t.Helper()
	must(p.t, p.board().Raise(flag))
}

// Lower undoes Raise.
func (p *Project) Lower(flag string) {
	p.t.Helper()
	must(p.t, p.board().Lower(flag))
}

// Journal returns the name of each `cue count NAME` so far, in order.
func (p *Project) Journal() []string {
	p.t.Helper()
	names, err := p.board().Journal()
	must(p.t, err)
	return names
}

// Runs returns how often `cue count NAME` has run.
func (p *Project) Runs(name string) int {
	p.t.Helper()
	return len(slices.DeleteFunc(p.Journal(), func(entry string) bool { return entry != name }))
}

func (p *Project) board() board.Board { return board.Board{Home: p.Getenv("HOME")} }

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
