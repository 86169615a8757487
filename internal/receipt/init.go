package receipt

import (
	"context"
	"errors"
	"fmt"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

const markerFile = "project.json"

// marker says that a project's shared state was initialised, and from which
// source repository, as far as that can be told.
type marker struct {
	FormatVersion int              `json:"formatVersion"`
	Project       unit.ProjectName `json:"project"`
	Origin        string           `json:"origin,omitempty"`
	FirstCommit   git.CommitID     `json:"firstCommit,omitempty"`

	commit git.CommitID
}

// Init readies shared state, and moves the local state of every environment
// there. It may be run again, and overwrites nothing. The declared environments
// are only checked: each gets its state with its first write.
func (s *Store) Init(ctx context.Context, who string, declared []unit.EnvironmentName) (published []unit.EnvironmentName, err error) {
	if !s.Shared() {
		return nil, finding.Errorf(CodeUninitialised, "there is no shared state to initialise: state.repository is not set").
			WithHint("set it in nyl.toml, for example to \"origin\"; local state starts by itself")
	}
	defer s.sight(nil)
	v, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	existing := v.tips[s.names().marker()]
	if existing != "" {
		err = s.checkMarker(ctx, existing)
	} else {
		err = s.checkNewName(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	for _, env := range union(s.environments(v), declared) {
		moved, err := s.adopt(ctx, env, who)
		if err != nil {
			return published, err
		}
		if moved {
			published = append(published, env)
		}
	}
	if existing != "" {
		return published, nil
	}
	// The marker comes last, so that nobody starts on an environment that is yet to be published.
	return published, s.writeMarker(ctx, who)
}

// adopt publishes an environment's local state, unless the remote has it, and then removes it from the clone.
func (s *Store) adopt(ctx context.Context, env unit.EnvironmentName, who string) (published bool, err error) {
	if err := checkEnvironment(env); err != nil {
		return false, err
	}
	lock, err := s.lockClone(ctx, env, LockOptions{Who: who, Command: "state init"}.holder())
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, lock.release()) }()
	v, err := s.list(ctx)
	if err != nil {
		return false, err
	}
	shared, err := s.load(ctx, env, v)
	if err != nil {
		return false, err
	}
	local := localStore(s.at)
	own, err := local.load(ctx, env, view{clone: v.clone, tips: v.clone})
	if err != nil || own.commit == "" {
		return false, err
	}
	tip := own.commit
	if published = shared.commit == ""; published {
		if tip, err = s.recommit(ctx, env, tip); err == nil {
			err = s.publishLocal(ctx, env, tip, own.records, v)
		}
	} else {
		err = s.checkPublished(ctx, env, v)
	}
	if err != nil {
		return false, err
	}
	return published, local.writeFailure(s.at.Repo.UpdateRefs(ctx,
		git.RefUpdate{Name: local.names().seen(env), Unchecked: true},
		git.RefUpdate{Name: local.names().state(env), Old: tip},
		git.RefUpdate{Name: local.names().sources(env), Unchecked: true}))
}

func (s *Store) publishLocal(ctx context.Context, env unit.EnvironmentName, tip git.CommitID, records map[unit.Name]*Record, v view) error {
	n, batch := s.names(), s.newBatch()
	// Built anew from the records, so that nothing else can leave the clone.
	sources := shelf{ref: n.sources(env), tip: v.tips[n.sources(env)]}
	trees, err := s.present(ctx, neededTrees(records).public)
	if err != nil {
		return err
	}
	stocked, err := sources.stock(ctx, batch, trees)
	if err != nil {
		return s.writeFailure(err)
	}
	err = s.publish(ctx, leaseTries, batch, stocked,
		git.RefUpdate{Name: n.state(env), New: tip},
		git.RefUpdate{Name: n.known(env), New: tip})
	if errors.Is(err, errConflict) {
		return finding.Errorf(CodeBusy, "another run has just started the shared state of environment %q", env).
			WithHint("run `nyl state init` again")
	}
	if err != nil {
		return err
	}
	return localStore(s.at).writeFailure(s.at.Repo.UpdateRefs(ctx, git.RefUpdate{Name: n.seen(env), New: tip, Unchecked: true}))
}

func (s *Store) writeMarker(ctx context.Context, who string) error {
	first, err := s.at.Repo.FirstCommit(ctx)
	if err != nil {
		return err
	}
	origin, err := s.originURL(ctx)
	if err != nil {
		return err
	}
	content, err := encode(marker{FormatVersion: format1, Project: s.at.Project, Origin: origin, FirstCommit: first})
	if err != nil {
		return err
	}
	batch := s.newBatch()
	tree := batch.Tree(map[string]git.BlobID{markerFile: batch.Blob(content)}, nil)
	message := commitMessage([]Entry{{Who: who, Subject: fmt.Sprintf("initialise project %s", s.at.Project)}})
	commit, err := batch.Commit(ctx, git.Commit{Tree: tree, Message: message})
	if err != nil {
		return s.writeFailure(err)
	}
	err = s.publish(ctx, leaseTries, batch, git.RefUpdate{Name: s.names().marker(), New: commit})
	if errors.Is(err, errConflict) {
		_, err = s.survey(ctx)
	}
	return err
}

func (s *Store) originURL(ctx context.Context) (string, error) {
	remotes, err := s.at.Repo.Remotes(ctx)
	if origin := remotes["origin"]; origin != nil {
		return origin.URL(), nil
	}
	return "", err
}

// checkNewName refuses to start a shared state for a folder whose units are on record under another name.
func (s *Store) checkNewName(ctx context.Context, v view) error {
	if len(s.environments(view{tips: v.tips})) > 0 {
		return nil // only the marker is missing
	}
	if len(v.clone) == 0 {
		if err := s.checkNotRenamedInClone(ctx); err != nil {
			return err
		}
	}
	return s.checkNotRenamedOnRemote(ctx)
}

// uninitialised explains why state.repository has no marker of the project.
func (s *Store) uninitialised(ctx context.Context, v view) error {
	if err := s.checkNewName(ctx, v); err != nil {
		return err
	}
	return finding.Errorf(CodeUninitialised, "%s holds no state of project %q", s.remote.URL(), s.at.Project).
		WithHint("check state.repository and project.name; if the state is to start there, run `nyl state init`")
}

func (s *Store) readMarker(ctx context.Context, ref git.RefName, commit git.CommitID) (m marker, err error) {
	content, err := s.readFile(ctx, ref, commit, markerFile)
	if err == nil {
		m, err = decodeVersioned[marker](content)
	}
	if err != nil {
		return m, s.unreadable(ctx, ref, markerFile, err)
	}
	return m, nil
}

// checkMarker refuses shared state that was initialised for another repository's project.
func (s *Store) checkMarker(ctx context.Context, commit git.CommitID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if commit == s.vouched.commit {
		return nil
	}
	m, err := s.readMarker(ctx, s.names().marker(), commit)
	if err != nil {
		return err
	}
	foreign, err := s.unrelated(ctx, m)
	if err != nil {
		return err
	}
	if foreign {
		return finding.Errorf(CodeForeign, "the state of project %q in %s was started from an unrelated repository", s.at.Project, s.remote.URL()).
			WithHint("set another project.name; or, if this repository has replaced that one, run `git push %s :%s` and `nyl state init`",
				s.pushTarget(), s.names().marker())
	}
	m.commit = commit
	s.vouched = m
	return nil
}

// unrelated reports whether a marker is plainly another repository's. Either
// sign alone would not do: addresses change, and histories are rewritten.
func (s *Store) unrelated(ctx context.Context, m marker) (bool, error) {
	if m.FirstCommit == "" {
		return false, nil
	}
	if ok, err := s.at.Repo.Has(ctx, string(m.FirstCommit)); ok || err != nil {
		return false, err
	}
	origin, err := s.originURL(ctx)
	if err != nil || origin == s.remote.URL() || origin != "" && origin == m.Origin {
		return false, err
	}
	first, err := s.at.Repo.FirstCommit(ctx)
	return first != "", err
}
