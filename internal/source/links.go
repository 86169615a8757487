package source

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// maxLinks is how many symlinks Linux follows for one path.
const maxLinks = 40

// resolve follows a path as the operating system would in a checkout. It
// returns where the path ends, and the links on the way there.
func (t *Tree) resolve(name string) (git.Entry, []git.Entry, error) {
	if entry, ok := t.lookup(name); ok && entry.Mode != git.ModeSymlink {
		return entry, nil, nil
	}
	r := resolver{tree: t}
	end, err := r.walk(".", name)
	return end, r.links, err
}

type resolver struct {
	tree  *Tree
	links []git.Entry
}

var errAboveRoot = errors.New("above the worktree's root")

func (r *resolver) walk(from, name string) (at git.Entry, err error) {
	at = git.Entry{Path: from, Mode: git.ModeTree}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case at.Mode == git.ModeSubmodule:
			return at, submoduleInput(at.Path)
		case at.Mode != git.ModeTree:
			return at, fs.ErrNotExist
		case at.Path == "." && part == "..":
			return at, errAboveRoot
		}
		var ok bool
		if at, ok = r.tree.lookup(path.Join(at.Path, part)); !ok {
			return at, fs.ErrNotExist
		}
		if at.Mode == git.ModeSymlink {
			if at, err = r.follow(at); err != nil {
				return at, err
			}
		}
	}
	return at, nil
}

func (r *resolver) follow(link git.Entry) (git.Entry, error) {
	if r.links = append(r.links, link); len(r.links) > maxLinks {
		return link, finding.Errorf(CodeLink, "the symlink %q loops", link.Path).WithHint("point it at a real file or folder")
	}
	content, err := r.tree.content(link)
	if err != nil {
		return link, err
	}
	target := string(content)
	end, err := link, errAboveRoot
	if !path.IsAbs(target) {
		end, err = r.walk(path.Dir(link.Path), target)
	}
	switch {
	case errors.Is(err, errAboveRoot):
		return link, finding.Errorf(CodeLink, "the symlink %q leaves the worktree: it points at %q", link.Path, target).
			WithHint("commit the target, and point at it by a relative path")
	case errors.Is(err, fs.ErrNotExist):
		return link, finding.Errorf(CodeLink, "the symlink %q points at %q, which is missing or ignored by Git", link.Path, target).
			WithHint("commit the target, or remove the link")
	}
	return end, err
}

func submoduleInput(name string) error {
	return finding.Errorf(CodeSubmodule, "%q is a submodule or a nested repository, whose files are not in this one", name).
		WithHint("use it through source.repository and source.commit, or narrow `files` to leave it out")
}
