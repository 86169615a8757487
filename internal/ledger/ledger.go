// Package ledger keeps one environment's records for a command: the lock or
// lease, each event, and what lost runs left behind. What a ledger shows has been committed.
package ledger

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"nyl/internal/receipt"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Ledger is an environment's records as this command knows them. Once it is
// locked, it changes only by a commit that has succeeded. The zero Ledger is empty.
type Ledger struct {
	store       *receipt.Store
	environment unit.EnvironmentName
	header      receipt.Header
	otherWriter bool
	writer      *receipt.Writer

	mu      sync.RWMutex
	records map[unit.Name]*receipt.Record
	// nextHeader goes out with the next commit, but is no reason for one.
	nextHeader *receipt.Header
}

// Read returns an environment's records. It takes no lock.
func Read(ctx context.Context, store *receipt.Store, environment unit.EnvironmentName) (*Ledger, error) {
	state, err := store.Read(ctx, environment)
	if err != nil {
		return nil, err
	}
	return &Ledger{store: store, environment: environment, header: state.Header, records: state.Records, otherWriter: state.Live}, nil
}

// Of returns a ledger that only shows some records.
func Of(records map[unit.Name]*receipt.Record) *Ledger { return &Ledger{records: records} }

// Lock makes this command the environment's one writer, and reads the records afresh.
func (l *Ledger) Lock(ctx context.Context, options receipt.LockOptions) error {
	writer, err := l.store.Lock(ctx, l.environment, options)
	if err != nil {
		return err
	}
	state := writer.State()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writer, l.header, l.otherWriter, l.records = writer, state.Header, false, map[unit.Name]*receipt.Record{}
	maps.Copy(l.records, state.Records)
	return nil
}

// Unlock gives up the lock, if it was taken.
func (l *Ledger) Unlock() error {
	if l.writer == nil {
		return nil
	}
	return l.writer.Close()
}

// Remove deletes the state of a preview that is locked, and owns nothing. An interrupt does not stop it.
func (l *Ledger) Remove(ctx context.Context) error {
	return l.writer.Remove(context.WithoutCancel(ctx))
}

// Locked reports whether this command is the writer.
func (l *Ledger) Locked() bool { return l.writer != nil }

// LeaseLost reports whether this command was the writer, and may write no more.
func (l *Ledger) LeaseLost() bool {
	if l.writer == nil {
		return false
	}
	select {
	case <-l.writer.Lost():
		return true
	default:
		return false
	}
}

// OtherWriter reports whether an open attempt belongs to a run that still lives.
func (l *Ledger) OtherWriter() bool { return l.otherWriter }

// Header returns what is recorded of the environment as a whole.
func (l *Ledger) Header() receipt.Header { return l.header }

// SetHeader sends a header out with the next commit. No unit may be running.
func (l *Ledger) SetHeader(header receipt.Header) { l.header, l.nextHeader = header, &header }

// Get returns a unit's record, or nil.
func (l *Ledger) Get(name unit.Name) *receipt.Record {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.records[name]
}

// All returns every record.
func (l *Ledger) All() map[unit.Name]*receipt.Record {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return maps.Clone(l.records)
}

// Commit records a change. An interrupt does not stop it: what happened must be written down.
func (l *Ledger) Commit(ctx context.Context, change receipt.Change) error {
	l.mu.Lock()
	change.Header, l.nextHeader = l.nextHeader, nil
	l.mu.Unlock()
	if err := l.writer.Commit(context.WithoutCancel(ctx), change); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range change.Delete {
		delete(l.records, name)
	}
	for _, r := range change.Put {
		l.records[r.Name] = r
	}
	return nil
}

// Put records one unit's event. A nil record deletes the unit's.
func (l *Ledger) Put(ctx context.Context, name unit.Name, r *receipt.Record, subject, body string) error {
	change := receipt.Change{Subject: fmt.Sprintf("%s: %s", name, subject), Body: body}
	if r == nil {
		change.Delete = []unit.Name{name}
	} else {
		change.Put = []*receipt.Record{r}
	}
	return l.Commit(ctx, change)
}

// ReasonLine words a person's reason for the history.
func ReasonLine(reason string) string {
	if reason == "" {
		return ""
	}
	return "Reason: " + words.OneLine(reason)
}
