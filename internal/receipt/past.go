package receipt

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// Past reads what an environment's state has been, up to the time at which it
// was opened. It is not safe for concurrent use.
type Past struct {
	store *Store
	env   unit.EnvironmentName
	tip   git.CommitID
	// timeline is the longest that has been read. It starts with the history itself if whole is set.
	timeline []Moment
	whole    bool
	// Headers is each version of the header, newest first.
	Headers []HeaderVersion
}

// HeaderVersion is a header with the state that first had it.
type HeaderVersion struct {
	Header Header
	Commit git.CommitID
	Tree   git.TreeID
}

// Moment is one step in the history of an environment's records.
type Moment struct {
	Commit git.CommitID
	At     time.Time
	// Records holds those that changed, with nil for one that went. The first moment of a timeline holds them all.
	Records map[unit.Name]*Record
}

// Past fetches an environment's history. A version of a file that is damaged,
// and has been mended since, reads as if the file had been absent.
func (s *Store) Past(ctx context.Context, env unit.EnvironmentName) (*Past, error) {
	state, err := s.Read(ctx, env)
	if err != nil {
		return nil, err
	}
	p := &Past{store: s, env: env, tip: state.Commit}
	if p.tip == "" {
		return p, nil
	}
	if err := s.refs.fetchHistory(ctx, p.tip); err != nil {
		return nil, err
	}
	revisions, err := s.at.Repo.History().Revisions(ctx, "", p.tip, headerFile)
	if err != nil {
		return nil, err
	}
	contents, err := p.read(ctx, revisions)
	for _, revision := range revisions {
		if header, err := decodeHeader(contents[revision.Files[headerFile]], s.at.Repo.Format); err == nil {
			p.Headers = append(p.Headers, HeaderVersion{header, revision.Commit, revision.Tree})
		}
	}
	return p, err
}

// read returns the content of every file that the revisions change.
func (p *Past) read(ctx context.Context, revisions []git.Revision) (map[git.BlobID][]byte, error) {
	contents := map[git.BlobID][]byte{}
	for _, revision := range revisions {
		for _, blob := range revision.Files {
			contents[blob] = nil
		}
	}
	delete(contents, "")
	ids := slices.Collect(maps.Keys(contents))
	if err := p.store.refs.fetchBlobs(ctx, ids); err != nil {
		return nil, err
	}
	read, err := p.store.at.Repo.ReadBlobs(ctx, ids)
	for i := range read {
		contents[ids[i]] = read[i]
	}
	return contents, err
}

// Timeline returns the records' history up to now, oldest first. It holds
// the given commit, and starts no later than since, unless the state is younger.
func (p *Past) Timeline(ctx context.Context, commit git.CommitID, since time.Time) ([]Moment, error) {
	holds := slices.ContainsFunc(p.timeline, func(m Moment) bool { return m.Commit == commit })
	if p.whole || holds && !p.timeline[0].At.After(since) {
		return p.timeline, nil
	}
	if len(p.timeline) > 0 {
		// A search that goes ever further back doubles its reach, and so reads no part often.
		since = since.Add(-p.timeline[len(p.timeline)-1].At.Sub(p.timeline[0].At).Abs())
	}
	repo := p.store.at.Repo
	base, err := repo.History().LastBefore(ctx, commit, since)
	if err != nil {
		return nil, err
	}
	revisions, err := repo.History().Revisions(ctx, base.Commit, p.tip)
	if err != nil {
		return nil, err
	}
	if base.Commit != "" {
		entries, err := repo.ReadTree(ctx, base.Tree)
		if err != nil {
			return nil, err
		}
		base.Files = map[string]git.BlobID{}
		for _, entry := range entries {
			base.Files[entry.Path] = entry.Blob
		}
		revisions = append(revisions, base)
	}
	contents, err := p.read(ctx, revisions)
	if err != nil {
		return nil, err
	}
	p.timeline, p.whole = nil, base.Commit == ""
	for _, revision := range slices.Backward(revisions) {
		moment := Moment{Commit: revision.Commit, At: revision.At, Records: map[unit.Name]*Record{}}
		for file, blob := range revision.Files {
			if name, ok := strings.CutSuffix(path.Base(file), recordSuffix); ok && path.Dir(file) == unitsFolder {
				record, err := decodeRecord(unit.Name(name), contents[blob], repo.Format)
				if moment.Records[unit.Name(name)] = record; err != nil {
					moment.Records[unit.Name(name)] = nil
				}
			}
		}
		p.timeline = append(p.timeline, moment)
	}
	return p.timeline, nil
}

// ReadPinned returns the records of an environment as they were in a pinned state.
func (s *Store) ReadPinned(ctx context.Context, env unit.EnvironmentName, tree git.TreeID) (map[unit.Name]*Record, error) {
	found, err := s.at.Repo.History().Has(ctx, string(tree))
	if err == nil && !found {
		var state *State
		if state, err = s.Read(ctx, env); err == nil && state.Commit != "" {
			err = s.refs.fetchHistory(ctx, state.Commit)
		}
	}
	if err != nil {
		return nil, err
	}
	entries, err := s.at.Repo.ReadTree(ctx, tree)
	if errors.Is(err, git.ErrMissing) {
		return nil, s.refs.unreadable(ctx, s.refs.names().state(env), "the history", err)
	} else if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry git.Entry) bool { return path.Dir(entry.Path) != unitsFolder })
	ids := make([]git.BlobID, len(entries))
	for i, entry := range entries {
		ids[i] = entry.Blob
	}
	if err := s.refs.fetchBlobs(ctx, ids); err != nil {
		return nil, err
	}
	records := map[unit.Name]*Record{}
	return records, s.snapshots.decodeRecords(ctx, env, entries, records)
}

// Pin returns the name under which ReadPinned finds an environment's state as it is now. It is empty if there is none.
func (s *Store) Pin(ctx context.Context, env unit.EnvironmentName) (git.TreeID, error) {
	state, err := s.Read(ctx, env)
	if err != nil || state.Commit == "" {
		return "", err
	}
	_, tree, err := s.at.Repo.ResolveCommit(ctx, string(state.Commit))
	return tree, err
}

// fetchBlobs brings in one go the files of the history that a partial clone has left out.
func (r *stateRefs) fetchBlobs(ctx context.Context, ids []git.BlobID) error {
	if !r.shared() {
		return nil
	}
	return r.at.Backoff.Read(ctx, r.remote, func() error { return r.remote.FetchBlobs(ctx, ids) })
}
