package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// OwnAttributes returns the attributes that this clone alone sets, if any.
func (w Worktree) OwnAttributes() []byte {
	content, _ := os.ReadFile(filepath.Join(w.repo.CommonDir, "info", "attributes")) // Git too passes over one that it can't read
	return content
}

// Filters returns the name of the filter of each path that has one, according
// to the clone's own attributes and the given .gitattributes files, keyed by their paths.
func (w Worktree) Filters(ctx context.Context, attributes map[string][]byte, paths []string) (map[string]string, error) {
	dir, err := scratchFolder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	worktree := filepath.Join(dir, "worktree")
	if err := os.Mkdir(worktree, 0o700); err != nil {
		return nil, err
	}
	for path, content := range attributes {
		path = filepath.Join(worktree, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
	}
	out, err := w.repo.Run(ctx, Call{
		Args:  []string{"-c", "core.attributesFile=" + os.DevNull, "-C", worktree, "check-attr", "-z", "--stdin", "filter"},
		Stdin: []byte(strings.Join(paths, "\x00")),
		Env: []string{
			"GIT_DIR=" + w.repo.CommonDir, "GIT_WORK_TREE=" + worktree, "GIT_INDEX_FILE=" + filepath.Join(dir, "index"),
			"GIT_ATTR_NOSYSTEM=1", "GIT_FLUSH=0",
		},
	})
	if err != nil {
		return nil, err
	}
	filters := map[string]string{}
	for fields := Records(out); len(fields) >= 3; fields = fields[3:] {
		if name := fields[2]; name != "unspecified" && name != "unset" && name != "set" && name != "" {
			filters[fields[0]] = name
		}
	}
	return filters, nil
}
