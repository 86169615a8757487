package ancestry

import (
	"context"
	"maps"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// sourceRemote returns the repository that the source comes from, or nil if there is none.
func (c *Checker) sourceRemote(ctx context.Context) (*git.Remote, error) {
	remotes, err := c.Repo.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	if name := c.StateRepository; remotes[name] != nil {
		if name == "origin" {
			return remotes[name], nil
		}
		if holds, err := c.holdsSource(ctx, name); holds || err != nil {
			return remotes[name], err
		}
		if len(remotes) > 1 {
			delete(remotes, name)
		}
	}
	// The origin of this clone may be a fork, whose branches prove nothing.
	started, err := c.StartedFrom(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.Sorted(maps.Keys(remotes))
	for _, normalise := range []func(string) string{strings.ToLower, git.RepositoryAt} {
		if i := slices.IndexFunc(all, func(name string) bool { return normalise(remotes[name].URL()) == normalise(started) }); i >= 0 {
			return remotes[all[i]], nil
		}
	}
	switch {
	case remotes["origin"] != nil:
		return remotes["origin"], nil
	case len(all) == 1:
		return remotes[all[0]], nil
	case len(all) > 1:
		return nil, finding.Errorf(git.CodeUnreachable, "can't tell which remote holds the source: %s", strings.Join(all, ", ")).
			WithHint("name it origin, with `git remote rename`")
	case started == "":
		return nil, nil
	}
	return c.Repo.RemoteAt(started), git.CheckURL(started)
}

// holdsSource reports whether a branch fetched from a remote shares history with HEAD.
func (c *Checker) holdsSource(ctx context.Context, remote string) (bool, error) {
	prefix := "refs/remotes/" + remote + "/"
	tracking, err := c.Repo.ListRefs(ctx, prefix)
	if err != nil {
		return false, err
	}
	for _, tip := range c.sourceTips(tracking, prefix) {
		if shares, err := c.Repo.History().SharesHistory(ctx, tip); shares || err != nil {
			return shares, err
		}
	}
	return false, nil
}
