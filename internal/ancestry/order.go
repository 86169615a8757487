package ancestry

import (
	"context"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// CheckOrder reports whether to apply next would undo last, the commit that was
// last reconciled. That is so if next is an ancestor of last, or if last holds a
// commit of the default branch that next lacks. A last commit that exists nowhere
// any more can't be undone. If the clone and its remote can't tell, it is an error.
func (c *Checker) CheckOrder(ctx context.Context, last, next git.CommitID) (rollback bool, err error) {
	if last == "" || next == "" || last == next {
		return false, nil
	}
	o := orderCheck{checker: c, repo: c.Repo, last: last, next: next}
	found, err := o.compare(ctx)
	if err == nil && found == orderUnknown {
		found, err = o.fetchAndCompare(ctx)
	}
	switch {
	case err != nil:
		return false, err
	case found == orderUnknown:
		return false, o.tooShallow()
	case found == orderForked:
		return o.undoesDefaultBranch(ctx)
	}
	return found == orderBackward, nil
}

// order is how the next commit stands to the last one.
type order int

const (
	orderUnknown order = iota
	orderForward
	orderBackward
	// orderForked says that neither commit is an ancestor of the other.
	orderForked
	// orderLastGone says that the last commit is on no branch any more.
	orderLastGone
)

// orderCheck is one call of CheckOrder.
type orderCheck struct {
	checker    *Checker
	repo       *git.Repo
	last, next git.CommitID
}

// compare uses only the history that the clone already holds.
func (o orderCheck) compare(ctx context.Context) (order, error) {
	forward, err := o.repo.History().FindAncestor(ctx, o.next, o.last)
	if err != nil || forward == git.IsAncestor {
		return orderForward, err
	}
	switch backward, err := o.repo.History().FindAncestor(ctx, o.last, o.next); {
	case backward == git.IsAncestor:
		return orderBackward, nil
	case backward == git.NotAncestor && forward == git.NotAncestor:
		return orderForked, nil
	default:
		return orderUnknown, err
	}
}

// fetchAndCompare fetches ever more history, until the order is known.
func (o orderCheck) fetchAndCompare(ctx context.Context) (order, error) {
	remote, err := o.checker.sourceRemote(ctx)
	if err != nil {
		return orderUnknown, err
	}
	if remote == nil {
		return o.compareWithAllFetched(ctx)
	}
	// Most often last lies a few commits behind next. Next may be unpushed, and
	// last gone, so these fetches may fail; fetching all branches then decides.
	for _, step := range []struct {
		depth  git.Depth
		commit git.CommitID
	}{{git.RecentHistory, o.next}, {git.KeepDepth, o.last}, {git.WholeHistory, o.last}} {
		if remote.Deepen(ctx, step.depth, step.commit) != nil {
			continue
		}
		if found, err := o.compare(ctx); found != orderUnknown || err != nil {
			return found, err
		}
	}
	if err := o.checker.fetchAllBranches(ctx, remote); err != nil {
		return orderUnknown, err
	}
	return o.compareWithAllFetched(ctx)
}

// compareWithAllFetched treats a last commit that is still absent as gone,
// unless it may lie beyond a cut in the history of next.
func (o orderCheck) compareWithAllFetched(ctx context.Context) (order, error) {
	switch has, err := o.repo.History().Has(ctx, string(o.last)); {
	case err != nil:
		return orderUnknown, err
	case has:
		return o.compare(ctx)
	}
	if forward, err := o.repo.History().FindAncestor(ctx, o.next, o.last); forward != git.NotAncestor {
		return orderUnknown, err
	}
	return orderLastGone, nil
}

func (o orderCheck) tooShallow() error {
	return finding.Errorf(git.CodeUnreachable, "can't tell whether commit %.12s would undo %.12s, which was last reconciled: the clone's history is cut off, and no remote has the rest",
		o.next, o.last).WithHint("run the command in a clone that has the whole history")
}

// undoesDefaultBranch reports, for two forked commits, whether last holds a commit of the default branch that next lacks.
func (o orderCheck) undoesDefaultBranch(ctx context.Context) (found bool, err error) {
	remote, err := o.checker.sourceRemote(ctx)
	if err != nil {
		return false, err
	}
	if o.checker.StateRepository != "" && remote != nil {
		return o.askRemote(ctx, remote, git.ReadTries)
	}
	// Local state is written from this clone alone, so its own branches count,
	// pushed or not. They also let it work offline.
	tips, err := o.repo.KnownDefaultTips(ctx, remote)
	if err != nil {
		return false, err
	}
	known, err := o.compareWithBranch(ctx, tips)
	if len(tips) == 0 && remote != nil {
		// A clone of one branch knows nothing of the default one.
		known = lackUnknown
	}
	switch {
	case err != nil || known == lacksSome:
		return err == nil, err
	case remote == nil && known == lackUnknown:
		return false, o.tooShallow()
	case remote == nil:
		return false, nil
	case known == lackUnknown:
		return o.askRemote(ctx, remote, git.ReadTries)
	}
	// Last may have been merged since the clone's latest fetch. If the remote can't be reached, the answer is that of that fetch.
	bounded, cancel := context.WithTimeout(ctx, git.OptionalReadTimeout)
	defer cancel()
	found, _ = o.askRemote(bounded, remote.Unattended(), 1)
	return found, ctx.Err()
}

// askRemote fetches as much of the remote's default branch as it takes to compare with it.
func (o orderCheck) askRemote(ctx context.Context, remote *git.Remote, tries int) (bool, error) {
	var found lack
	err := o.checker.Backoff.Retry(ctx, tries, func() error {
		tips, err := remote.DefaultTips(ctx)
		if err != nil {
			return err
		}
		found, err = o.compareWithBranch(ctx, tips)
		for _, depth := range fetchDepths {
			if err != nil || found != lackUnknown {
				break
			}
			if err = remote.Deepen(ctx, depth, tips...); err == nil {
				found, err = o.compareWithBranch(ctx, tips)
			}
		}
		return err
	})
	if err == nil && found == lackUnknown {
		return false, o.tooShallow()
	}
	return found == lacksSome, remote.Unreachable(err)
}

// lack says whether next lacks commits of a branch that last holds. Of two answers, the greater one wins.
type lack int

const (
	lacksNone lack = iota
	lackUnknown
	lacksSome
)

// compareWithBranch judges by each of the tips that the default branch may have.
func (o orderCheck) compareWithBranch(ctx context.Context, tips []git.CommitID) (lack, error) {
	answer := lacksNone
	for _, tip := range tips {
		found, err := o.compareWithTip(ctx, tip)
		if found == lacksSome || err != nil {
			return found, err
		}
		answer = max(answer, found)
	}
	return answer, nil
}

func (o orderCheck) compareWithTip(ctx context.Context, tip git.CommitID) (lack, error) {
	switch onBranch, err := o.repo.History().FindAncestor(ctx, tip, o.last); onBranch {
	case git.AncestryUnknown:
		return lackUnknown, err
	case git.IsAncestor:
		return lacksSome, nil
	}
	// Last is on another branch, and so also applied the commits from which that branch forked.
	bases, err := o.repo.History().MergeBases(ctx, tip, o.last)
	if err != nil {
		return lackUnknown, err
	}
	answer := lacksNone
	for _, base := range bases {
		switch held, err := o.repo.History().FindAncestor(ctx, o.next, base); {
		case err != nil:
			return lackUnknown, err
		case held == git.NotAncestor:
			return lacksSome, nil
		case held == git.AncestryUnknown:
			answer = lackUnknown
		}
	}
	return answer, nil
}
