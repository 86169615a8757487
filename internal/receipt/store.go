package receipt

import (
	"cmp"
	"context"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// Location says where a project's state is.
type Location struct {
	Repo    *git.Repo
	Project unit.ProjectName
	// Folder is the project folder from the worktree root.
	Folder string
	// Repository is state.repository: a remote's name, a URL, or a path from the
	// project folder. If it is empty, the state stays in the clone.
	Repository string
	// Previews says that the store is that of the project's previews, and Repository theirs.
	Previews bool
	// Committer is state.author and state.sign.
	Committer git.Committer
	// Offline keeps a store of local state from asking the clone's remotes for a
	// shared one. It is for commands that write nothing.
	Offline bool
	// Backoff paces retries. Zero means git.DefaultBackoff.
	Backoff git.Backoff
}

// Store is the state of one project. It is safe for concurrent use.
type Store struct {
	at Location

	// Each part uses only those above it.
	refs        *stateRefs
	cloneLocks  cloneLocks
	markers     *markerReader
	search      *stateSearch
	guards      *guards
	snapshots   *snapshots
	sources     *sourceKeeper
	leases      *leaseKeeper
	initialiser *initialiser
}

// newStore joins the parts. The remote is nil for local state.
func newStore(at Location, remote *git.Remote) *Store {
	refs := &stateRefs{at: at, remote: remote}
	if at.Previews {
		refs.previews = previewPlace(remote)
	}
	s := &Store{at: at, refs: refs, cloneLocks: cloneLocks{at: at}, markers: &markerReader{at: at, refs: refs}}
	s.search = &stateSearch{at: at, refs: refs, markers: s.markers}
	s.guards = &guards{at: at, refs: refs, search: s.search}
	s.snapshots = &snapshots{at: at, refs: refs, markers: s.markers, guards: s.guards, latest: map[unit.EnvironmentName]*snapshot{}}
	s.sources = &sourceKeeper{at: at, refs: refs, snapshots: s.snapshots}
	s.leases = &leaseKeeper{at: at, refs: refs, snapshots: s.snapshots, cloneLocks: s.cloneLocks}
	s.initialiser = &initialiser{at: at, refs: refs, markers: s.markers, guards: s.guards, snapshots: s.snapshots, sources: s.sources, cloneLocks: s.cloneLocks}
	return s
}

// localStore returns the state that the clone itself holds, whatever at.Repository says.
func localStore(at Location) *Store { return newStore(at, nil) }

// Open finds the store. It reaches no remote and writes nothing.
func Open(ctx context.Context, at Location) (*Store, error) {
	if err := unit.CheckName("project", string(at.Project)); err != nil {
		return nil, err
	}
	at.Folder = cmp.Or(at.Folder, ".")
	at.Backoff = cmp.Or(at.Backoff, git.DefaultBackoff)
	if at.Repository == "" {
		return localStore(at), nil
	}
	if err := git.CheckURL(at.Repository); err != nil {
		return nil, err
	}
	remotes, err := at.Repo.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	return newStore(at, cmp.Or(remotes[at.Repository], at.Repo.RemoteAt(at.Repo.Address(at.Folder, at.Repository)))), nil
}

// Shared reports whether the state lives in state.repository.
func (s *Store) Shared() bool { return s.refs.shared() }

// Warnings says what has weakened the store's work so far. If nothing was
// written, it starts no process.
func (s *Store) Warnings(ctx context.Context) finding.List {
	var warnings finding.List
	if s.refs.wrote.Load() {
		warnings = s.at.Repo.CheckDurability(ctx)
	}
	if locked := s.refs.locked.Load(); locked != nil {
		warnings = append(warnings, finding.Warnf(CodeWrite, "this clone can't note how far the state has come, so it may miss a rewind: %s", oneLine(locked.Error())).
			WithHint("%s", unlockHint(locked)))
	}
	return warnings
}

// State is an environment at one moment. The caller may change the map, but no
// Record in it.
type State struct {
	Header  Header
	Records map[unit.Name]*Record
	// Commit is empty if nothing is stored yet.
	Commit git.CommitID
	// Live says that there are open attempts, and that their run still lives.
	Live bool
}

// Prepare takes the look at the refs that a Read is about to need, for a caller that has
// other work first. It reaches no remote, so it does nothing for shared state.
func (s *Store) Prepare(ctx context.Context) {
	if !s.Shared() {
		_, _ = s.snapshots.freshView(ctx) // Read meets the same error
	}
}

// Read returns an environment's state. It takes no lock, and needs only read
// access. Reading several costs one look at the refs; reading one again looks again.
func (s *Store) Read(ctx context.Context, env unit.EnvironmentName) (*State, error) {
	if err := checkEnvironment(env); err != nil {
		return nil, err
	}
	var unattended git.CommitID
	for {
		v, err := s.snapshots.viewFor(ctx, env)
		if err != nil {
			return nil, err
		}
		snap, err := s.snapshots.checked(ctx, env, v)
		if err != nil {
			return nil, err
		}
		state := snap.state()
		if !snap.hasOpenAttempt() || snap.commit == unattended {
			return state, nil
		}
		holder, err := s.leases.holderIn(ctx, env, v)
		if state.Live = holder != nil; state.Live || err != nil {
			return state, err
		}
		// The run may have closed its attempts and ended since the state was read.
		unattended = snap.commit
	}
}

// Environments returns those that have a state, or ought to: Read explains one
// that has lost it.
func (s *Store) Environments(ctx context.Context) ([]unit.EnvironmentName, error) {
	v, err := s.snapshots.viewFor(ctx, "")
	if err != nil {
		return nil, err
	}
	return s.refs.names().environmentsIn(v), nil
}

func checkEnvironment(env unit.EnvironmentName) error {
	return unit.CheckName("environment", string(env))
}

// StartedFrom returns the origin of the clone that initialised shared state, or "".
func (s *Store) StartedFrom(ctx context.Context) (string, error) {
	if !s.Shared() {
		return "", nil
	}
	if s.markers.lastVerified().commit == "" {
		if _, err := s.snapshots.listChecked(ctx); err != nil {
			return "", err
		}
	}
	return s.markers.lastVerified().Origin, nil
}
