package git

import (
	"context"
	"strconv"
	"strings"
)

// IgnoreRule is a line of an ignore file.
type IgnoreRule struct {
	File    string
	Line    int
	Pattern string
}

// IgnoreRule returns the line that makes Git ignore a path, which need not exist, or the zero rule.
func (r *Repo) IgnoreRule(ctx context.Context, path string) IgnoreRule {
	// The command fails for a path that is not ignored.
	out, _ := r.Run(ctx, Call{Args: []string{"check-ignore", "--verbose", "-z", "--stdin"}, Stdin: []byte("./" + path + "\x00")})
	fields := strings.Split(string(out), "\x00")
	if len(fields) < 4 || strings.HasPrefix(fields[2], "!") {
		return IgnoreRule{}
	}
	line, _ := strconv.Atoi(fields[1])
	return IgnoreRule{File: fields[0], Line: line, Pattern: fields[2]}
}
