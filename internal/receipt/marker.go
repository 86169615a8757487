package receipt

import (
	"context"
	"sync"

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

// markerReader reads the markers of shared state, and checks that this project's is its own.
type markerReader struct {
	at   Location
	refs *stateRefs

	mu sync.Mutex
	// verified is the marker that was last found to be this project's.
	verified marker
}

func (r *markerReader) lastVerified() marker {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.verified
}

func (r *markerReader) readMarker(ctx context.Context, ref git.RefName, commit git.CommitID) (m marker, err error) {
	content, err := r.refs.readFile(ctx, ref, commit, markerFile)
	if err == nil {
		m, err = decodeVersioned[marker](content)
	}
	if err != nil {
		return m, r.refs.unreadable(ctx, ref, markerFile, err)
	}
	return m, nil
}

// checkMarker refuses shared state that was initialised for another repository's project.
func (r *markerReader) checkMarker(ctx context.Context, commit git.CommitID) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if commit == r.verified.commit {
		return nil
	}
	m, err := r.readMarker(ctx, r.refs.names().marker(), commit)
	if err != nil {
		return err
	}
	foreign, err := r.unrelated(ctx, m)
	if err != nil {
		return err
	}
	if foreign {
		return finding.Errorf(CodeForeign, "the state of project %q in %s was started from an unrelated repository", r.at.Project, r.refs.remote.URL()).
			WithHint("set another project.name; or, if this repository has replaced that one, run `git push %s :%s` and `nyl state init`",
				r.refs.pushTarget(), r.refs.names().marker())
	}
	m.commit = commit
	r.verified = m
	return nil
}

// unrelated reports whether a marker is plainly another repository's. Either
// sign alone would not do: addresses change, and histories are rewritten.
func (r *markerReader) unrelated(ctx context.Context, m marker) (bool, error) {
	if r.at.Previews {
		return r.startedElsewhere(ctx, m)
	}
	if m.FirstCommit == "" {
		return false, nil
	}
	if ok, err := r.at.Repo.History().Has(ctx, string(m.FirstCommit)); ok || err != nil {
		return false, err
	}
	origin, err := r.originURL(ctx)
	if err != nil || origin == r.refs.remote.URL() || origin != "" && origin == m.Origin {
		return false, err
	}
	first, err := r.at.Repo.History().FirstCommit(ctx)
	return first != "", err
}

func (r *markerReader) originURL(ctx context.Context) (string, error) {
	remotes, err := r.at.Repo.Remotes(ctx)
	if origin := remotes["origin"]; origin != nil {
		return origin.URL(), nil
	}
	return "", err
}
