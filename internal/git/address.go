package git

import (
	"path/filepath"
	"strings"

	"nyl/internal/lazy"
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

var repositoryAddress = lazy.Regexp(`^(?:[a-z+]+://([^/:]*)(?::\d+)?|(?:[^@/]*@)?([^/:]+):)/*(.*?)(?:\.git)?/*$`)

// RepositoryAt returns an address less its transport, so that SSH and HTTPS give the same.
func RepositoryAt(url string) string {
	return strings.ToLower(repositoryAddress().ReplaceAllString(url, "$1$2/$3"))
}
