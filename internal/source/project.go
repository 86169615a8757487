package source

import (
	"context"
	"os"
	"path/filepath"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// FindProject opens the repository around startDir, and returns the nearest
// folder upward that has a nyl.toml, as a path from the worktree's root.
func FindProject(ctx context.Context, startDir string) (repo *git.Repo, folder string, err error) {
	if repo, err = git.Open(ctx, startDir); err != nil {
		return nil, "", err
	}
	for folder = repo.Start; ; folder = filepath.Dir(folder) {
		if info, err := os.Lstat(filepath.Join(repo.Root, folder, "nyl.toml")); err == nil && !info.IsDir() {
			return repo, folder, nil
		}
		if folder == "." {
			_ = repo.Close() // it only ends a reader
			return nil, "", finding.Errorf(CodeNoProject, "there is no nyl.toml in %s, or above it in the worktree", filepath.Join(repo.Root, repo.Start)).
				WithHint("run `nyl init` to make one, or name the project's folder with -C")
		}
	}
}
