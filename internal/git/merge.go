package git

import (
	"context"
	"errors"
	"slices"
	"strings"

	"nyl/internal/finding"
)

// Merge makes a commit that merges head into base, and touches no ref and no file.
// If they conflict, it returns the files instead.
func (h History) Merge(ctx context.Context, base, head CommitID) (merge CommitID, conflicts []string, err error) {
	out, err := h.repo.Run(ctx, Call{Args: []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", string(base), string(head)}})
	const usageStatus = 129
	switch failed, ok := errors.AsType[*Error](err); {
	case ok && failed.Status == 1 && len(Records([]byte(failed.Stdout))) > 1:
		return "", Records([]byte(failed.Stdout))[1:], nil
	case ok && failed.Status == usageStatus:
		return "", nil, finding.Errorf(CodeOld, "this Git can't merge without a working tree").WithHint("upgrade to Git 2.38 or later, or merge the base into the branch")
	case err != nil:
		return "", nil, err
	}
	out, err = h.repo.Run(ctx, Call{
		Args: []string{"commit-tree", "--no-gpg-sign", "-m", "Merge for a plan", "-p", string(base), "-p", string(head), Records(out)[0]},
		Env:  slices.Concat(nylIdentity.variables("AUTHOR"), nylIdentity.variables("COMMITTER")),
	})
	return CommitID(strings.TrimSpace(string(out))), nil, err
}
