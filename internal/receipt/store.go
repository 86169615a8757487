package receipt

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	// Committer is state.author and state.sign.
	Committer git.Committer
	// Offline keeps a store of local state from asking the clone's remotes for a
	// shared one. It is for commands that write nothing.
	Offline bool
	// Backoff is the pause before the first retry; it doubles each time. Zero means 250 ms.
	Backoff time.Duration
}

// Store is the state of one project. It is safe for concurrent use.
type Store struct {
	at Location
	// remote is nil for local state.
	remote *git.Remote

	mu sync.Mutex
	// latest spares a second read the decoding of unchanged records.
	latest map[unit.EnvironmentName]*snapshot
	// vouched is the project marker that was found to be this project's.
	vouched marker
	// last is the latest survey, until the store writes.
	last *sighting

	lookMu sync.Mutex
	look   remoteLook

	// wrote and locked are the grounds for Warnings.
	wrote  atomic.Bool
	locked atomic.Pointer[git.LockError]
}

// Open finds the store. It reaches no remote and writes nothing.
func Open(ctx context.Context, at Location) (*Store, error) {
	if err := unit.CheckName("project", string(at.Project)); err != nil {
		return nil, err
	}
	at.Folder = cmp.Or(at.Folder, ".")
	at.Backoff = cmp.Or(at.Backoff, 250*time.Millisecond)
	s := localStore(at)
	if at.Repository == "" {
		return s, nil
	}
	if err := git.CheckURL(at.Repository); err != nil {
		return nil, err
	}
	remotes, err := at.Repo.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	s.remote = cmp.Or(remotes[at.Repository], at.Repo.RemoteAt(at.Repo.Address(at.Folder, at.Repository)))
	return s, nil
}

// localStore returns the state that the clone itself holds, whatever at.Repository says.
func localStore(at Location) *Store {
	return &Store{at: at, latest: map[unit.EnvironmentName]*snapshot{}}
}

// Shared reports whether the state lives in state.repository.
func (s *Store) Shared() bool { return s.remote != nil }

// Warnings says what has weakened the store's work so far. If nothing was
// written, it starts no process.
func (s *Store) Warnings(ctx context.Context) finding.List {
	var warnings finding.List
	if s.wrote.Load() {
		warnings = s.at.Repo.CheckDurability(ctx)
	}
	if locked := s.locked.Load(); locked != nil {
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

// Read returns an environment's state. It takes no lock, and needs only read
// access. Reading several costs one look at the refs; reading one again looks again.
func (s *Store) Read(ctx context.Context, env unit.EnvironmentName) (*State, error) {
	if err := checkEnvironment(env); err != nil {
		return nil, err
	}
	var unattended git.CommitID
	for {
		v, err := s.surveyFor(ctx, env)
		if err != nil {
			return nil, err
		}
		snap, err := s.checked(ctx, env, v)
		if err != nil {
			return nil, err
		}
		state := snap.state()
		if !snap.hasOpenAttempt() || snap.commit == unattended {
			return state, nil
		}
		holder, err := s.holderIn(ctx, env, v)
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
	v, err := s.surveyFor(ctx, "")
	if err != nil {
		return nil, err
	}
	return s.environments(v), nil
}

func (s *Store) environments(v view) []unit.EnvironmentName {
	found := map[unit.EnvironmentName]bool{}
	for _, refs := range []git.Refs{v.tips, v.clone} {
		for ref := range refs {
			if env, ok := s.names().environmentOf(ref); ok {
				found[env] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func checkEnvironment(env unit.EnvironmentName) error {
	return unit.CheckName("environment", string(env))
}
