package receipt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// Init readies shared state, and moves the local state of every environment
// there. It may be run again, and overwrites nothing. The declared environments
// are only checked: each gets its state with its first write.
func (s *Store) Init(ctx context.Context, who string, declared []unit.EnvironmentName) (published []unit.EnvironmentName, err error) {
	if !s.Shared() {
		return nil, finding.Errorf(CodeUninitialised, "there is no shared state to initialise: state.repository is not set").
			WithHint("set it in nyl.toml, for example to \"origin\"; local state starts by itself")
	}
	defer s.refs.cache.clear()
	v, err := s.refs.list(ctx)
	if err != nil {
		return nil, err
	}
	existing := v.tips[s.refs.names().marker()]
	if existing != "" {
		err = s.markers.checkMarker(ctx, existing)
	} else {
		err = s.guards.checkNewName(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	for _, env := range union(s.refs.names().environmentsIn(v), declared) {
		moved, err := s.initialiser.adopt(ctx, env, who)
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
	return published, s.initialiser.writeMarker(ctx, who)
}

// initialiser moves a clone's local state to the remote.
type initialiser struct {
	at         Location
	refs       *stateRefs
	markers    *markerReader
	guards     *guards
	snapshots  *snapshots
	sources    *sourceKeeper
	cloneLocks cloneLocks
}

// adopt publishes an environment's local state, unless the remote has it, and then removes it from the clone.
func (i *initialiser) adopt(ctx context.Context, env unit.EnvironmentName, who string) (published bool, err error) {
	if err := checkEnvironment(env); err != nil {
		return false, err
	}
	lock, err := i.cloneLocks.lockClone(ctx, env, LockOptions{Who: who, Command: "state init"}.holder())
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, lock.release()) }()
	v, err := i.refs.list(ctx)
	if err != nil {
		return false, err
	}
	shared, err := i.snapshots.load(ctx, env, v)
	if err != nil {
		return false, err
	}
	local := localStore(i.at)
	own, err := local.snapshots.load(ctx, env, view{clone: v.clone, tips: v.clone})
	if err != nil || own.commit == "" {
		return false, err
	}
	tip := own.commit
	if published = shared.commit == ""; published {
		if tip, err = i.recommit(ctx, env, tip); err == nil {
			err = i.publishLocal(ctx, env, tip, own.records, v)
		}
	} else {
		err = i.guards.checkPublished(ctx, env, v)
	}
	if err != nil {
		return false, err
	}
	return published, local.refs.writeFailure(i.at.Repo.UpdateRefs(ctx,
		git.RefUpdate{Name: local.refs.names().seen(env), Unchecked: true},
		git.RefUpdate{Name: local.refs.names().state(env), Old: tip},
		git.RefUpdate{Name: local.refs.names().sources(env), Unchecked: true}))
}

func (i *initialiser) publishLocal(ctx context.Context, env unit.EnvironmentName, tip git.CommitID, records map[unit.Name]*Record, v view) error {
	n, batch := i.refs.names(), i.refs.newBatch()
	// Built anew from the records, so that nothing else can leave the clone.
	sources := sourceRef{ref: n.sources(env), tip: v.tips[n.sources(env)]}
	trees, err := i.sources.present(ctx, neededTrees(records).public)
	if err != nil {
		return err
	}
	update, err := sources.hold(ctx, batch, trees)
	if err != nil {
		return i.refs.writeFailure(err)
	}
	err = i.refs.publish(ctx, leaseTries, batch, update,
		git.RefUpdate{Name: n.state(env), New: tip},
		git.RefUpdate{Name: n.known(env), New: tip})
	if errors.Is(err, errConflict) {
		return finding.Errorf(CodeBusy, "another run has just started the shared state of environment %q", env).
			WithHint("run `nyl state init` again")
	}
	if err != nil {
		return err
	}
	return localStore(i.at).refs.writeFailure(i.at.Repo.UpdateRefs(ctx, git.RefUpdate{Name: n.seen(env), New: tip, Unchecked: true}))
}

func (i *initialiser) writeMarker(ctx context.Context, who string) error {
	first, err := i.at.Repo.History().FirstCommit(ctx)
	if err != nil {
		return err
	}
	origin, err := i.markers.originURL(ctx)
	if err != nil {
		return err
	}
	content, err := encode(marker{FormatVersion: format1, Project: i.at.Project, Origin: origin, FirstCommit: first})
	if err != nil {
		return err
	}
	batch := i.refs.newBatch()
	tree := batch.TreeOfOneFile(markerFile, content)
	message := commitMessage([]Entry{{Who: who, Subject: fmt.Sprintf("initialise project %s", i.at.Project)}})
	commit, err := batch.Commit(ctx, git.Commit{Tree: tree, Message: message})
	if err != nil {
		return i.refs.writeFailure(err)
	}
	err = i.refs.publish(ctx, leaseTries, batch, git.RefUpdate{Name: i.refs.names().marker(), New: commit})
	if errors.Is(err, errConflict) {
		_, err = i.snapshots.listChecked(ctx)
	}
	return err
}

// recommit makes a local state's history anew with the configured author and
// signature, since a host judges every commit of a push. It moves the local refs
// before anything is published, so that the two sides never differ.
func (i *initialiser) recommit(ctx context.Context, env unit.EnvironmentName, tip git.CommitID) (git.CommitID, error) {
	if i.at.Committer == (git.Committer{}) {
		return tip, nil
	}
	history, err := i.at.Repo.History().Log(ctx, tip, "", 0)
	if err != nil {
		return "", err
	}
	batch := i.refs.newBatch()
	var remade git.CommitID
	for _, entry := range slices.Backward(history) {
		commit := git.Commit{Tree: entry.Tree, Parent: remade, Message: entry.Message, At: entry.At}
		// The history tells who mended the state by hand from the commit's author.
		if author := git.Identity(entry.Author); !strings.HasPrefix(entry.Message, titlePrefix) && author.Valid() {
			commit.Author = author
		}
		if remade, err = batch.Commit(ctx, commit); err != nil {
			return "", i.refs.writeFailure(err)
		}
	}
	// Should the machine stop between the two refs, a seen ref that is gone does
	// no harm, while one that names the old history would pass for a rewind.
	local := localStore(i.at)
	return remade, local.refs.publish(ctx, leaseTries, batch,
		git.RefUpdate{Name: local.refs.names().seen(env), Unchecked: true},
		git.RefUpdate{Name: local.refs.names().state(env), Old: tip, New: remade})
}
