package receipt

import (
	"context"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// view is the project's refs at one moment.
type view struct {
	// clone is what the clone keeps and remembers.
	clone git.Refs
	// tips is the refs that hold the state, here or on the remote.
	tips git.Refs
}

// list takes the clone's memory first, so that it is never newer than the tips.
func (s *Store) list(ctx context.Context) (v view, err error) {
	n := s.names()
	if v.clone, err = s.at.Repo.ListRefs(ctx, n.asLocal().prefix(), n.seenPrefix(), n.trackingPattern()); err != nil {
		return v, explainBrokenRef(err)
	}
	listTips := func() (err error) {
		v.tips, err = s.tips(ctx)
		return err
	}
	if s.Shared() {
		err = s.reach(ctx, s.remote, listTips)
	} else {
		err = listTips()
	}
	return v, err
}

// survey lists the refs of a project that is ready for use.
func (s *Store) survey(ctx context.Context) (view, error) {
	v, err := s.list(ctx)
	if err != nil || !s.Shared() {
		return v, err
	}
	marker := v.tips[s.names().marker()]
	if marker == "" {
		return v, s.uninitialised(ctx, v)
	}
	return v, s.checkMarker(ctx, marker)
}

// sighting is a view, with the environments that have been read from it.
type sighting struct {
	view
	used map[unit.EnvironmentName]bool
}

// surveyFor returns a view that an environment has not been read from yet. The
// empty name stands for the list of environments.
func (s *Store) surveyFor(ctx context.Context, env unit.EnvironmentName) (view, error) {
	s.mu.Lock()
	last := s.last
	unused := last != nil && !last.used[env]
	if unused {
		last.used[env] = true
	}
	s.mu.Unlock()
	if unused {
		return last.view, nil
	}
	return s.surveyAnew(ctx, env)
}

func (s *Store) surveyAnew(ctx context.Context, env unit.EnvironmentName) (view, error) {
	v, err := s.survey(ctx)
	if err != nil {
		s.sight(nil)
		return v, err
	}
	s.sight(&sighting{v, map[unit.EnvironmentName]bool{env: true}})
	return v, nil
}

func (s *Store) sight(last *sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = last
}
