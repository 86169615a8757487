package receipt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// stateSearch looks elsewhere for the state of a project that seems to have none.
// If its units are on record under another name, or in a place that nyl.toml no
// longer names, they would all be created again.
type stateSearch struct {
	at      Location
	refs    *stateRefs
	markers *markerReader

	mu     sync.Mutex
	result searchResult
}

// everyProject spells the refs of all projects, as patterns.
var everyProject = names{project: "*"}

// checkNotRenamedInClone goes by the states that the clone holds or has fetched.
func (s *stateSearch) checkNotRenamedInClone(ctx context.Context) error {
	patterns := []string{string(everyProject.state("*"))}
	if !s.refs.shared() {
		patterns = append(patterns, string(everyProject.asShared().seen("*")), everyProject.trackingPattern())
	}
	others, err := s.at.Repo.ListRefs(ctx, patterns...)
	if err != nil {
		return err
	}
	for _, ref := range slices.Sorted(maps.Keys(others)) {
		h, err := s.formerHeader(ctx, ref, others[ref])
		if err != nil {
			return err
		}
		if h != nil {
			return s.renamed(*h, "git update-ref -d "+string(ref))
		}
	}
	return nil
}

// checkNotRenamedOnRemote goes by the states of the other projects in state.repository.
func (s *stateSearch) checkNotRenamedOnRemote(ctx context.Context) error {
	var branches git.Refs
	if err := s.at.Backoff.Read(ctx, s.refs.remote, func() (err error) {
		branches, err = s.refs.remote.Branches(ctx, branchPrefix+BranchFolder)
		return err
	}); err != nil {
		return err
	}
	return s.checkNotRenamedAmong(ctx, branches)
}

func (s *stateSearch) checkNotRenamedAmong(ctx context.Context, branches git.Refs) error {
	for _, ref := range slices.Sorted(maps.Keys(branches)) {
		project, _, _ := strings.Cut(strings.TrimPrefix(string(ref), branchPrefix+BranchFolder), "/")
		other := names{project: project, shared: true}
		env, ok := other.environmentOf(ref)
		if !ok || ref != other.state(env) || other == s.refs.names() {
			continue
		}
		if err := s.refs.fetch(ctx, ref, branches[ref]); err != nil {
			return err
		}
		h, err := s.formerHeader(ctx, ref, branches[ref])
		if err != nil {
			return err
		}
		if h == nil {
			continue
		}
		switch ours, err := s.sameSource(ctx, *h, other.marker(), branches[other.marker()]); {
		case err != nil:
			return err
		case ours:
			return s.renamed(*h, fmt.Sprintf("git push %s %s:%snyl-retired/%s/%s :%s", s.refs.pushTarget(), branches[ref], branchPrefix, project, env, ref))
		}
	}
	return nil
}

// formerHeader returns the header of a state that has units of this folder under
// another name, and nil for any other state.
func (s *stateSearch) formerHeader(ctx context.Context, ref git.RefName, commit git.CommitID) (*Header, error) {
	if hasUnits, err := s.at.Repo.History().Has(ctx, string(commit)+":"+unitsFolder); !hasUnits {
		return nil, err
	}
	// The state may be of a newer format, so unknown fields are passed over.
	var h Header
	content, err := s.at.Repo.ReadObject(ctx, string(commit)+":"+headerFile)
	if err == nil {
		err = json.Unmarshal(content, &h)
	}
	if err == nil && (h.Folder == "" || h.Project == "") {
		err = errors.New("project or folder is missing")
	}
	switch {
	case err != nil:
		return nil, localStore(s.at).refs.unreadable(ctx, ref, headerFile, fmt.Errorf("%w; it may be this project's state under another name", err))
	case h.Folder != s.at.Folder || h.Project == s.at.Project:
		return nil, nil
	}
	return &h, nil
}

// sameSource reports whether another project's shared state may have been written
// from this source repository. Several repositories can share one for their states.
func (s *stateSearch) sameSource(ctx context.Context, h Header, markerRef git.RefName, markerCommit git.CommitID) (bool, error) {
	if markerCommit == "" {
		return true, nil
	}
	m, err := s.markers.readMarker(ctx, markerRef, markerCommit)
	if err != nil {
		return false, err
	}
	remotes, err := s.at.Repo.Remotes(ctx)
	if err != nil {
		return false, err
	}
	origin := remotes["origin"]
	switch {
	case origin == nil || m.Origin == "" || h.SourceCommit == "":
		foreign, err := s.markers.unrelated(ctx, m)
		return !foreign, err
	case git.RepositoryAt(origin.URL()) == git.RepositoryAt(m.Origin):
		return true, nil
	}
	// The repository may have moved. If so, it has the commit that was last reconciled.
	if found, err := s.at.Repo.History().Has(ctx, string(h.SourceCommit)); found || err != nil {
		return found, err
	}
	var found bool
	err = s.at.Backoff.Read(ctx, origin, func() (err error) {
		if found = origin.Deepen(ctx, git.KeepDepth, h.SourceCommit) == nil; !found {
			// Only a remote that answers has said no.
			_, err = origin.DefaultTips(ctx)
		}
		return err
	})
	return found, err
}

func (s *stateSearch) renamed(former Header, forget string) error {
	return finding.Errorf(CodeForeign, "the project in this folder is recorded as %q, and project.name is now %q", former.Project, s.at.Project).
		WithHint("restore project.name in nyl.toml; or, to have nyl forget the units of environment %q, run `%s`", former.Environment, forget)
}

// findSharedStates stands in for the remote-tracking refs that a shallow or
// single-branch clone lacks. It returns the project's shared states as the refs
// that remember them, and adds those to the clone. Only a writer must be sure:
// for a reader, a remote that can't be reached holds none.
func (s *stateSearch) findSharedStates(ctx context.Context, writing bool) (git.Refs, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.at.Offline || s.result.sure || s.result.made && !writing {
		return s.result.found, nil
	}
	remotes, err := s.at.Repo.PartlyFetchedRemotes(ctx)
	if err != nil {
		return nil, err
	}
	result := searchResult{made: true, sure: true, found: git.Refs{}}
	for _, name := range slices.Sorted(maps.Keys(remotes)) {
		at := s.at
		at.Repository = name
		shared := newStore(at, remotes[name]).search
		branches, err := shared.stateBranches(ctx, writing)
		switch {
		case err != nil && writing:
			return nil, err
		case err != nil:
			result.sure = false
			continue
		}
		if err := shared.fetchStates(ctx, branches, result.found); err != nil {
			return nil, err
		}
	}
	s.result = result
	return result.found, nil
}

// searchResult is what findSharedStates has learnt.
type searchResult struct {
	// made says that the remotes were asked, and sure that all of them answered.
	made, sure bool
	found      git.Refs
}

// stateBranches lists the shared states of all projects.
func (s *stateSearch) stateBranches(ctx context.Context, writing bool) (branches git.Refs, err error) {
	if !writing {
		bounded, cancel := context.WithTimeout(ctx, git.OptionalReadTimeout)
		defer cancel()
		return s.refs.remote.Unattended().Branches(bounded, branchPrefix+BranchFolder)
	}
	err = s.at.Backoff.Retry(ctx, git.ReadTries, func() (err error) {
		branches, err = s.refs.remote.Branches(ctx, branchPrefix+BranchFolder)
		return err
	})
	if !git.Failed(err) {
		return branches, err
	}
	return nil, finding.Errorf(git.CodeUnreachable, "can't tell whether project %q has a shared state: this clone holds only a part of %s, which can't be read: %s",
		s.at.Project, s.refs.remote.URL(), oneLine(err.Error())).
		WithHint("check the network and Git's credentials, which only this first write needs; or run it in a full clone")
}

// fetchStates fetches and remembers this project's states among the branches, and adds them to found.
func (s *stateSearch) fetchStates(ctx context.Context, branches, found git.Refs) error {
	n := s.refs.names()
	var fetched []unit.EnvironmentName
	for ref, tip := range branches {
		if env, ok := n.environmentOf(ref); ok && ref == n.state(env) {
			if err := s.refs.fetch(ctx, ref, tip); err != nil {
				return err
			}
			fetched = append(fetched, env)
		}
	}
	if fetched == nil {
		return s.checkNotRenamedAmong(ctx, branches)
	}
	// All or none: once the clone has one of these refs, it does not look again.
	var updates []git.RefUpdate
	for _, env := range fetched {
		found[n.seen(env)] = branches[n.state(env)]
		updates = append(updates, git.RefUpdate{Name: n.seen(env), New: branches[n.state(env)]})
	}
	s.refs.remember(ctx, updates...)
	return nil
}
