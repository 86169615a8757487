package receipt

import (
	"context"
	"sync"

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

// list reads the clone's own refs first, so that they are never newer than the tips.
func (r *stateRefs) list(ctx context.Context) (v view, err error) {
	n := r.names()
	if v.clone, err = r.at.Repo.ListRefs(ctx, n.asLocal().prefix(), n.seenPrefix(), n.trackingPattern()); err != nil {
		return v, explainBrokenRef(err)
	}
	if !r.shared() {
		v.tips = v.clone.Below(n.prefix())
		return v, nil
	}
	err = r.at.Backoff.Read(ctx, r.remote, func() (err error) {
		v.tips, err = r.tips(ctx)
		return err
	})
	return v, err
}

// listChecked lists the refs of a project that is ready for use.
func (s *snapshots) listChecked(ctx context.Context) (view, error) {
	v, err := s.refs.list(ctx)
	if err != nil || !s.refs.shared() {
		return v, err
	}
	marker := v.tips[s.refs.names().marker()]
	if marker == "" && s.at.Previews {
		return v, nil // the first preview brings it
	}
	if marker == "" {
		return v, s.guards.uninitialised(ctx, v)
	}
	return v, s.markers.checkMarker(ctx, marker)
}

// viewFor returns a view that an environment has not been read from yet. The
// empty name stands for the list of environments.
func (s *snapshots) viewFor(ctx context.Context, env unit.EnvironmentName) (view, error) {
	if v, ok := s.refs.cache.take(env); ok {
		return v, nil
	}
	return s.freshView(ctx, env)
}

func (s *snapshots) freshView(ctx context.Context, usedBy ...unit.EnvironmentName) (view, error) {
	v, err := s.listChecked(ctx)
	if err != nil {
		s.refs.cache.clear()
		return v, err
	}
	s.refs.cache.keep(v, usedBy)
	return v, nil
}

// viewCache holds the latest view until the next write, so that reading several
// environments lists the refs only once.
type viewCache struct {
	mu   sync.Mutex
	view view
	// used is the environments that have been read from the view. It is nil while there is no view.
	used map[unit.EnvironmentName]bool
}

// take returns the view, unless the environment has been read from it before.
func (c *viewCache) take(env unit.EnvironmentName) (view, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.used == nil || c.used[env] {
		return view{}, false
	}
	c.used[env] = true
	return c.view, true
}

func (c *viewCache) keep(v view, usedBy []unit.EnvironmentName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.view, c.used = v, map[unit.EnvironmentName]bool{}
	for _, env := range usedBy {
		c.used[env] = true
	}
}

func (c *viewCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.view, c.used = view{}, nil
}
