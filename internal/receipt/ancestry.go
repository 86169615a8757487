package receipt

import (
	"context"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// CheckProtected refuses a commit that none of the branches reaches on the
// remote, or, in a clone with no remote, locally. No branches protect nothing.
func (s *Store) CheckProtected(ctx context.Context, refs []string, commit git.CommitID) error {
	if len(refs) == 0 {
		return nil
	}
	remote, err := s.sourceRemote(ctx)
	if err != nil {
		return err
	}
	var reached bool
	where := "in this clone"
	if remote == nil {
		var branches git.Refs
		if branches, err = s.at.Repo.ListRefs(ctx, branchPrefix); err == nil {
			reached, err = s.anyReaches(ctx, matching(branches, refs), commit)
		}
	} else {
		where = "in " + remote.URL()
		err = s.reach(ctx, remote, func() (err error) {
			reached, err = s.reachedOnRemote(ctx, remote, refs, commit)
			return err
		})
	}
	if reached || err != nil {
		return err
	}
	return finding.Errorf(CodeUnprotected, "commit %.12s is not on a protected branch (%s) %s", commit, strings.Join(refs, ", "), where).
		WithHint("merge and push it, and run from there; `nyl plan` works from any commit")
}

// everDeeper is the fetches that look for a commit on a branch, from the cheapest.
var everDeeper = []git.Depth{git.KeepDepth, git.RecentHistory, git.WholeHistory}

func (s *Store) reachedOnRemote(ctx context.Context, remote *git.Remote, refs []string, commit git.CommitID) (bool, error) {
	branches, err := remote.Branches(ctx, branchPrefix)
	tips := matching(branches, refs)
	if err != nil || len(tips) == 0 || commit == "" {
		return false, err
	}
	if ok, err := s.anyReaches(ctx, tips, commit); ok || err != nil {
		return ok, err
	}
	for _, depth := range everDeeper {
		if err := s.deepen(ctx, remote, depth, tips...); err != nil {
			return false, err
		}
		if ok, err := s.anyReaches(ctx, tips, commit); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

// matching returns the tips of the branches that a name, a full ref or a glob selects.
func matching(branches git.Refs, patterns []string) []git.CommitID {
	var tips []git.CommitID
	for ref, tip := range branches {
		for _, pattern := range patterns {
			if ok, _ := path.Match(branchPrefix+strings.TrimPrefix(pattern, branchPrefix), string(ref)); ok {
				tips = append(tips, tip)
			}
		}
	}
	return union(tips, nil)
}

func (s *Store) anyReaches(ctx context.Context, tips []git.CommitID, commit git.CommitID) (bool, error) {
	for _, tip := range tips {
		if ok, err := s.at.Repo.Reaches(ctx, tip, commit); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

// complete fetches commits with all their history.
func (s *Store) complete(ctx context.Context, remote *git.Remote, commits []git.CommitID) error {
	if err := s.deepen(ctx, remote, git.WholeHistory, commits...); err != nil {
		return err
	}
	return s.deepen(ctx, remote, git.KeepDepth, commits...)
}

// deepen fetches commits, one process at a time: git fails if the shallow
// boundary moves under it. A clone that is not shallow has nothing to deepen.
func (s *Store) deepen(ctx context.Context, remote *git.Remote, depth git.Depth, commits ...git.CommitID) error {
	lock := flock.New(filepath.Join(s.at.Repo.CommonDir, "nyl-deepen.lock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if depth != git.KeepDepth {
		if shallow, err := s.at.Repo.Shallow(ctx); !shallow {
			return err
		}
	}
	return remote.Fetch(ctx, depth, commits...)
}

// sourceTips returns the tips of the branches below a prefix, less nyl's own.
func sourceTips(refs git.Refs, prefix string) []git.CommitID {
	var tips []git.CommitID
	for ref, tip := range refs {
		if !strings.HasPrefix(string(ref), prefix+stateFolder) {
			tips = append(tips, tip)
		}
	}
	return union(tips, nil)
}
