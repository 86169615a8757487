package git

import (
	"path/filepath"
	"strings"
)

// Address returns a repository's address for git, given one that may be a path
// from a folder of the worktree. It tells a URL from a path as git does: by a
// colon before the first slash.
func (r *Repo) Address(folder, repository string) string {
	first, _, _ := strings.Cut(repository, "/")
	if strings.Contains(first, ":") || filepath.IsAbs(repository) || first == "~" {
		return repository
	}
	return filepath.Join(r.Root, folder, repository)
}
