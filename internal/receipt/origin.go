package receipt

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
)

// sourceRemote returns the repository that the source comes from, or nil if there is none.
func (s *Store) sourceRemote(ctx context.Context) (*git.Remote, error) {
	remotes, err := s.at.Repo.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	if name := s.at.Repository; remotes[name] != nil {
		if name == "origin" {
			return remotes[name], nil
		}
		if holds, err := s.holdsSource(ctx, name); holds || err != nil {
			return remotes[name], err
		}
		if len(remotes) > 1 {
			delete(remotes, name)
		}
	}
	// The origin of this clone may be a fork, whose branches prove nothing.
	started, err := s.startedFrom(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.Sorted(maps.Keys(remotes))
	for _, spell := range []func(string) string{strings.ToLower, repositoryAt} {
		if i := slices.IndexFunc(all, func(name string) bool { return spell(remotes[name].URL()) == spell(started) }); i >= 0 {
			return remotes[all[i]], nil
		}
	}
	switch {
	case remotes["origin"] != nil:
		return remotes["origin"], nil
	case len(all) == 1:
		return remotes[all[0]], nil
	case len(all) > 1:
		return nil, finding.Errorf(CodeUnreachable, "can't tell which remote holds the source: %s", strings.Join(all, ", ")).
			WithHint("name it origin, with `git remote rename`")
	case started == "":
		return nil, nil
	}
	return s.at.Repo.RemoteAt(started), git.CheckURL(started)
}

// startedFrom returns the origin of the clone that initialised shared state, or "".
func (s *Store) startedFrom(ctx context.Context) (string, error) {
	if !s.Shared() {
		return "", nil
	}
	s.mu.Lock()
	vouched := s.vouched
	s.mu.Unlock()
	if vouched.commit != "" {
		return vouched.Origin, nil
	}
	if _, err := s.survey(ctx); err != nil {
		return "", err
	}
	return s.startedFrom(ctx)
}

var repositoryAddress = regexp.MustCompile(`^(?:[a-z+]+://([^/:]*)(?::\d+)?|(?:[^@/]*@)?([^/:]+):)/*(.*?)(?:\.git)?/*$`)

// repositoryAt returns an address less its transport, so that SSH and HTTPS give the same.
func repositoryAt(url string) string {
	return strings.ToLower(repositoryAddress.ReplaceAllString(url, "$1$2/$3"))
}

// holdsSource reports whether a branch fetched from a remote shares history with HEAD.
func (s *Store) holdsSource(ctx context.Context, remote string) (bool, error) {
	prefix := "refs/remotes/" + remote + "/"
	tracking, err := s.at.Repo.ListRefs(ctx, prefix)
	if err != nil {
		return false, err
	}
	for _, tip := range sourceTips(tracking, prefix) {
		if shares, err := s.at.Repo.SharesHistory(ctx, tip); shares || err != nil {
			return shares, err
		}
	}
	return false, nil
}
