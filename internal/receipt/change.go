package receipt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// Change is one thing that happened, and one entry of the history.
type Change struct {
	// Subject says in a line what was done; Body says why, and from which source.
	Subject, Body string
	// Put is applied after Delete. The records must not be changed afterwards.
	Put    []*Record
	Delete []unit.Name
	// Header, if set, replaces all but the fields that the store fills.
	Header *Header
	// Rescued holds native states from Seal. Each is kept while its unit's record has a sealed Rescue.
	Rescued map[unit.Name][]byte
	// Patience is how long the change may wait to go out in another's commit.
	Patience time.Duration
}

// pending is a Change that is known to be fit for storing.
type pending struct {
	Change
	entry Entry
	// files holds the content of each record in Put.
	files [][]byte
	// done is closed when err is set.
	done chan struct{}
	err  error
}

// encodeChange refuses whatever a reader would take for damage.
func (s *snapshots) encodeChange(change Change, who string) (*pending, error) {
	p := &pending{Change: change, entry: Entry{Who: who, Subject: change.Subject, Body: change.Body}, done: make(chan struct{})}
	var touched []unit.Name
	for _, record := range change.Put {
		content, err := encode(record)
		if err == nil {
			_, err = decodeRecord(record.Name, content, s.at.Repo.Format)
		}
		if err != nil {
			return nil, fmt.Errorf("can't store the record of %q: %w", record.Name, err)
		}
		p.files, touched = append(p.files, content), append(touched, record.Name)
	}
	for name, sealed := range change.Rescued {
		if !IsSealed(sealed) {
			return nil, fmt.Errorf("can't store the rescued state of %q: it is not encrypted", name)
		}
		touched = append(touched, name)
	}
	p.entry.Units = union(touched, change.Delete)
	return p, nil
}

// advance adds to the batch the commit that follows snap, and returns its snapshot.
func (s *snapshots) advance(ctx context.Context, batch *git.Batch, env unit.EnvironmentName, snap *snapshot, changes []*pending) (*snapshot, error) {
	next := &snapshot{header: snap.header, records: maps.Clone(snap.records), units: snap.units.Clone(), rescued: snap.rescued.Clone()}
	entries := make([]Entry, len(changes))
	next.allFormat1 = snap.allFormat1
	for i, change := range changes {
		next.apply(batch, change)
		entries[i] = change.entry
		next.allFormat1 = next.allFormat1 && change.Header == nil && !slices.ContainsFunc(change.Put, (*Record).needsFormat2)
	}
	format := format1
	if !next.allFormat1 {
		format = next.lowestFormat()
	}
	next.header, next.allFormat1 = s.stamp(next.header, env, format), format == format1
	header, err := encode(next.header)
	if err != nil {
		return nil, err
	}
	var root git.Folder
	root.PutFile(headerFile, batch.Blob(header))
	for name, folder := range map[string]*git.Folder{unitsFolder: &next.units, rescuedFolder: &next.rescued} {
		if !folder.IsEmpty() {
			root.PutFolder(name, batch.Tree(folder))
		}
	}
	next.commit, err = batch.Commit(ctx, git.Commit{Tree: batch.Tree(&root), Parent: snap.commit, Message: commitMessage(entries)})
	return next, s.refs.writeFailure(err)
}

// apply changes a snapshot that nobody else has yet.
func (snap *snapshot) apply(batch *git.Batch, change *pending) {
	if change.Header != nil {
		snap.header = *change.Header
	}
	// A renamed unit takes its rescued state along.
	carried := map[AttemptID]git.BlobID{}
	for _, name := range change.Delete {
		if r := snap.records[name]; r != nil && r.Rescue != nil {
			carried[r.Rescue.Attempt] = snap.rescued.File(rescuedFile(name))
		}
		delete(snap.records, name)
		snap.units.RemoveFile(recordFile(name))
	}
	for i, r := range change.Put {
		snap.records[r.Name] = r
		snap.units.PutFile(recordFile(r.Name), batch.Blob(change.files[i]))
		if r.Rescue != nil && carried[r.Rescue.Attempt] != "" {
			snap.rescued.PutFile(rescuedFile(r.Name), carried[r.Rescue.Attempt])
		}
	}
	for name, sealed := range change.Rescued {
		snap.rescued.PutFile(rescuedFile(name), batch.Blob(sealed))
	}
	for _, name := range change.entry.Units {
		if r := snap.records[name]; r == nil || r.Rescue == nil || !r.Rescue.Sealed {
			snap.rescued.RemoveFile(rescuedFile(name))
		}
	}
}

// stateUpdates returns the update of the state ref, followed by that of the ref which records that a state exists.
func (r *stateRefs) stateUpdates(env unit.EnvironmentName, from, to git.CommitID, known bool) []git.RefUpdate {
	n := r.names()
	updates := []git.RefUpdate{{Name: n.state(env), Old: from, New: to}}
	switch {
	case !r.shared():
		updates = append(updates, git.RefUpdate{Name: n.seen(env), New: to, Unchecked: true})
	case !known:
		updates = append(updates, git.RefUpdate{Name: n.known(env), New: to})
	}
	return updates
}
