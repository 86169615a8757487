package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/finding"
)

// Repo is one worktree and its object store. It is safe for concurrent use.
type Repo struct {
	// Root is the worktree's top folder: absolute, with no symlink in it.
	Root string
	// CommonDir is the absolute Git folder that all worktrees of the clone share.
	CommonDir string
	// Start is the folder that was given to Open, as a clean path from Root.
	Start string
	// Format is the hash that names the repository's objects.
	Format Format

	executable string
	environ    []string
	objects    batch
	hasher     batch
}

// Open finds the worktree that holds dir. It goes by dir alone: the variables
// with which Git points a hook at a repository or an index have no effect.
// The caller must close the repository.
func Open(ctx context.Context, dir string) (*Repo, error) {
	executable, err := exec.LookPath("git")
	if err != nil {
		return nil, finding.Errorf(CodeNotInstalled, "git is not on PATH").WithHint("install Git 2.31 or later")
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, finding.Errorf(CodeNoRepository, "%s is not a folder", dir).
			WithHint("name a folder inside the project's Git worktree")
	}
	r := &Repo{Root: dir, executable: executable, environ: environment(os.Environ())}
	r.objects.args = []string{"cat-file", "--batch"}
	r.hasher.args = []string{"hash-object", "--stdin-paths"}
	// Nearly every command reads an object next, and the reader can get ready meanwhile.
	_ = r.objects.start(context.WithoutCancel(ctx), r) // the first read tries again
	if err := r.locate(ctx); err != nil {
		r.objects.close()
		return nil, err
	}
	return r, nil
}

// locate moves Root from a folder inside the worktree to its top.
func (r *Repo) locate(ctx context.Context) error {
	out, err := r.output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format", "--show-prefix")
	if failed, ok := errors.AsType[*Error](err); ok {
		return noRepository(r.Root, failed.Stderr)
	}
	if err != nil {
		return err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return finding.Errorf(CodeNoRepository, "git can't name the worktree of %q", r.Root).
			WithHint("use Git 2.31 or later, and a path with no line break in it")
	}
	r.Root, r.CommonDir, r.Format, r.Start = lines[0], lines[1], Format(lines[2]), filepath.Clean(lines[3])
	return nil
}

func noRepository(dir, stderr string) error {
	if strings.Contains(stderr, "not a git repository") {
		return finding.Errorf(CodeNoRepository, "%s is not inside a Git repository", dir).
			WithHint("change to the project's folder, or run `git init` there")
	}
	return finding.Errorf(CodeNoRepository, "git can't use %s as a worktree: %s", dir, strings.TrimSpace(stderr)).
		WithHint("make `git status` work in that folder")
}

// Close ends the long-lived processes. A later read starts them again.
func (r *Repo) Close() error {
	r.objects.close()
	r.hasher.close()
	return nil
}

// ResolveCommit returns the commit that a revision names, and its tree.
// If there is none, the error is a finding that also matches ErrMissing.
func (r *Repo) ResolveCommit(ctx context.Context, revision string) (CommitID, TreeID, error) {
	if err := CheckRevision(revision); err != nil {
		return "", "", err
	}
	// rev-parse, unlike the long-lived reader, sees the history as it is now, after a fetch has deepened it.
	id, err := r.output(ctx, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	if failed, ok := errors.AsType[*Error](err); ok && failed.Status == 1 {
		return "", "", missingError{finding.Errorf(CodeRevision, "%q names no commit in this clone", revision).
			WithHint("check the spelling, or fetch it first")}
	}
	if err != nil {
		return "", "", err
	}
	return r.readCommit(ctx, id)
}

// Head is ResolveCommit for HEAD. It starts no process of its own, since the long-lived
// reader reads HEAD afresh each time. Before the first commit, the error is ErrMissing.
func (r *Repo) Head(ctx context.Context) (CommitID, TreeID, error) {
	return r.readCommit(ctx, "HEAD^{commit}")
}

func (r *Repo) readCommit(ctx context.Context, name string) (CommitID, TreeID, error) {
	var id string
	var commit []byte
	if err := stream(ctx, r, []string{name}, func(_ int, object header, content io.Reader) (err error) {
		id = object.id
		commit, err = io.ReadAll(content)
		return err
	}); err != nil {
		return "", "", err
	}
	first, _, _ := strings.Cut(string(commit), "\n")
	tree, ok := strings.CutPrefix(first, "tree ")
	if !ok {
		return "", "", fmt.Errorf("commit %s is damaged: it names no tree", id)
	}
	return CommitID(id), TreeID(tree), nil
}

// missingError is a finding that matches ErrMissing.
type missingError struct{ error }

func (e missingError) Unwrap() []error { return []error{e.error, ErrMissing} }

// User returns the configured identity as "Name <email>", or "" if there is none.
func (r *Repo) User(ctx context.Context) string {
	ident, err := r.output(ctx, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
	if err != nil {
		return ""
	}
	return ident[:strings.LastIndexByte(ident, '>')+1]
}

// misleading lists variables that would point git elsewhere than the
// worktree, or change how it reads a path.
var misleading = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_ATTR_SOURCE", "GIT_FLUSH",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

func environment(inherited []string) []string {
	kept := slices.DeleteFunc(inherited, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(misleading, name)
	})
	// Git's messages are matched, so they must not be translated.
	return append(kept, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "LANGUAGE=en", "LC_MESSAGES=C")
}
