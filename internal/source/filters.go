package source

import (
	"bytes"
	"context"
	"path"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// checkUnfiltered refuses a file whose blob is a pointer or a ciphertext.
func (t *Tree) checkUnfiltered(entry git.Entry) error {
	filters, err := t.filters()
	if err != nil {
		return err
	}
	if name, ok := filters[entry.Path]; ok && entry.Mode != git.ModeSymlink {
		return finding.Errorf(CodeFilter, "%q has the Git filter %q, so Git does not hold its real content", entry.Path, name).
			WithHint("store it without the filter, or narrow `files` to leave it out; give secrets through env.secrets")
	}
	return nil
}

// findFilters asks Git only if the clone, or one of the tree's .gitattributes files, sets a filter.
func (t *Tree) findFilters() (map[string]string, error) {
	attributes := map[string][]byte{}
	setsFilter := bytes.Contains(t.repo.Worktree().OwnAttributes(), []byte("filter="))
	for _, entry := range t.entries {
		if path.Base(entry.Path) != ".gitattributes" || !fileMode(entry).IsRegular() {
			continue
		}
		content, err := t.content(entry)
		if err != nil {
			return nil, err
		}
		attributes[entry.Path] = content
		setsFilter = setsFilter || bytes.Contains(content, []byte("filter="))
	}
	if !setsFilter {
		return map[string]string{}, nil
	}
	return t.repo.Worktree().Filters(context.Background(), attributes, t.Paths())
}
