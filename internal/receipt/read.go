package receipt

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"strings"
	"sync"

	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/unit"
)

// snapshot is a state commit, decoded. It never changes.
type snapshot struct {
	commit  git.CommitID
	header  Header
	records map[unit.Name]*Record
	// units and rescued hold the files of those folders.
	units, rescued git.Folder
	// allFormat1 says that no record needs a newer format. If it is false, that is not known.
	allFormat1 bool
}

// snapshots turns state commits into checked snapshots, and changes into the next commit.
type snapshots struct {
	at      Location
	refs    *stateRefs
	markers *markerReader
	guards  *guards

	mu sync.Mutex
	// latest spares a second read the decoding of unchanged records.
	latest map[unit.EnvironmentName]*snapshot
}

func (s *snapshots) emptySnapshot(env unit.EnvironmentName) *snapshot {
	return &snapshot{header: s.stamp(Header{}, env, format1), records: map[unit.Name]*Record{}}
}

// stamp fills the fields of a header that are the store's.
func (s *snapshots) stamp(h Header, env unit.EnvironmentName, format int) Header {
	h.FormatVersion, h.Project, h.Environment, h.Folder = format, s.at.Project, env, s.at.Folder
	return h
}

func (snap *snapshot) state() *State {
	return &State{Header: snap.header, Records: maps.Clone(snap.records), Commit: snap.commit}
}

func (snap *snapshot) hasOpenAttempt() bool {
	for _, r := range snap.records {
		if r.Attempt != nil {
			return true
		}
	}
	return false
}

// current returns an environment's state as it is now.
func (s *snapshots) current(ctx context.Context, env unit.EnvironmentName) (*snapshot, view, error) {
	if err := checkEnvironment(env); err != nil {
		return nil, view{}, err
	}
	v, err := s.freshView(ctx, env)
	if err != nil {
		return nil, v, err
	}
	snap, err := s.checked(ctx, env, v)
	return snap, v, err
}

// checked returns the state that a view shows, once all checks have passed.
func (s *snapshots) checked(ctx context.Context, env unit.EnvironmentName, v view) (*snapshot, error) {
	snap, err := s.load(ctx, env, v)
	if err != nil {
		return nil, err
	}
	return snap, s.guards.checkOtherSide(ctx, env, v)
}

// load reads the state that a view shows, and checks that it is this project's
// and continues what the clone has seen.
func (s *snapshots) load(ctx context.Context, env unit.EnvironmentName, v view) (*snapshot, error) {
	n := s.refs.names()
	tip, seen := v.tips[n.state(env)], v.clone[n.seen(env)]
	s.mu.Lock()
	snap := s.latest[env]
	s.mu.Unlock()
	if tip == "" || snap == nil {
		snap = s.emptySnapshot(env)
	}
	if snap.commit != tip {
		var err error
		if tip != seen {
			if err = s.refs.fetch(ctx, n.state(env), tip); err != nil {
				return nil, err
			}
		}
		if snap, err = s.decode(ctx, env, tip, snap); err != nil {
			return nil, err
		}
		s.keep(env, snap)
	}
	if err := s.guards.checkContinuity(ctx, env, v); err != nil {
		return nil, err
	}
	if tip != seen {
		s.refs.remember(ctx, git.RefUpdate{Name: n.seen(env), Old: seen, New: tip})
	}
	return snap, nil
}

func (s *snapshots) keep(env unit.EnvironmentName, snap *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest[env] = snap
}

// decode reads a state commit, and takes unchanged records from an earlier one.
func (s *snapshots) decode(ctx context.Context, env unit.EnvironmentName, commit git.CommitID, earlier *snapshot) (*snapshot, error) {
	snap := s.emptySnapshot(env)
	snap.commit = commit
	// The header comes first: a newer format may hold any other file.
	content, err := s.at.Repo.ReadObject(ctx, string(commit)+":"+headerFile)
	if err == nil {
		snap.header, err = decodeHeader(content, s.at.Repo.Format)
	}
	if err != nil {
		return nil, s.refs.unreadable(ctx, s.refs.names().state(env), headerFile, err)
	}
	if err := s.guards.checkOwner(ctx, env, snap.header); err != nil {
		return nil, err
	}
	// Git takes a commit in place of its tree.
	entries, err := s.at.Repo.ReadTree(ctx, git.TreeID(commit))
	if err != nil {
		return nil, s.refs.unreadable(ctx, s.refs.names().state(env), "the tree", err)
	}
	var changed []git.Entry
	for _, entry := range entries {
		folder, file := path.Split(entry.Path)
		switch name, isRecord := strings.CutSuffix(file, recordSuffix); {
		case entry.Path == headerFile:
		case folder == rescuedFolder+"/" && strings.HasSuffix(file, rescuedSuffix):
			snap.rescued.PutFile(file, entry.Blob)
		case folder != unitsFolder+"/" || !isRecord:
			return nil, s.refs.unreadable(ctx, s.refs.names().state(env), entry.Path, errors.New("no such file belongs in the state"))
		case earlier.units.File(file) == entry.Blob:
			snap.units.PutFile(file, entry.Blob)
			snap.records[unit.Name(name)] = earlier.records[unit.Name(name)]
		default:
			snap.units.PutFile(file, entry.Blob)
			changed = append(changed, entry)
		}
	}
	return snap, s.decodeRecords(ctx, env, changed, snap.records)
}

// decodeRecords works in chunks, so that some cores decode while git reads for another.
func (s *snapshots) decodeRecords(ctx context.Context, env unit.EnvironmentName, files []git.Entry, into map[unit.Name]*Record) error {
	const chunk = 128
	var starts []int
	for start := 0; start < len(files); start += chunk {
		starts = append(starts, start)
	}
	records := make([]*Record, len(files))
	if err := cmp.Or(parallel.Map(starts, func(start int) error {
		return s.decodeChunk(ctx, env, files[start:min(start+chunk, len(files))], records[start:])
	})...); err != nil {
		return err
	}
	for _, record := range records {
		into[record.Name] = record
	}
	return nil
}

func (s *snapshots) decodeChunk(ctx context.Context, env unit.EnvironmentName, files []git.Entry, into []*Record) error {
	ids := make([]git.BlobID, len(files))
	for i, file := range files {
		ids[i] = file.Blob
	}
	contents, err := s.at.Repo.ReadBlobs(ctx, ids)
	if err != nil {
		return s.refs.unreadable(ctx, s.refs.names().state(env), "a record", err)
	}
	for i, file := range files {
		name := unit.Name(strings.TrimSuffix(path.Base(file.Path), recordSuffix))
		if into[i], err = decodeRecord(name, contents[i], s.at.Repo.Format); err != nil {
			return s.refs.unreadable(ctx, s.refs.names().state(env), file.Path, err)
		}
	}
	return nil
}
