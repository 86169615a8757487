package git

import (
	"context"
	"strings"
)

// MovedFiles maps the old path of each file that Git takes for renamed between two trees to its new path.
func (r *Repo) MovedFiles(ctx context.Context, from, to TreeID) (map[string]string, error) {
	out, err := r.Run(ctx, Call{Args: []string{"diff-tree", "-r", "-z", "--name-status", "--find-renames=60%", "--diff-filter=R", string(from), string(to)}})
	moved := map[string]string{}
	// Each entry is a status and two paths.
	for fields := strings.Split(string(out), "\x00"); len(fields) >= 3; fields = fields[3:] {
		moved[fields[1]] = fields[2]
	}
	return moved, err
}
