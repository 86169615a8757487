package reconcile

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// ledger is an environment's records as this command knows them. With a writer,
// it changes only by a commit that has succeeded.
type ledger struct {
	header receipt.Header
	// otherWriter says that an open attempt belongs to a run that still lives.
	otherWriter bool
	writer      *receipt.Writer

	mu      sync.RWMutex
	records map[unit.Name]*receipt.Record
	// nextHeader goes out with the next commit, but is no reason for one.
	nextHeader *receipt.Header
}

func (p *project) readLedger(ctx context.Context, name unit.EnvironmentName) (*ledger, error) {
	state, err := p.store.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	return &ledger{header: state.Header, records: state.Records, otherWriter: state.Live}, nil
}

func (l *ledger) get(name unit.Name) *receipt.Record {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.records[name]
}

func (l *ledger) all() map[unit.Name]*receipt.Record {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return maps.Clone(l.records)
}

// commit records a change. An interrupt does not stop it: what happened must be written down.
func (l *ledger) commit(ctx context.Context, change receipt.Change) error {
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

// put records one unit's event. A nil record deletes the unit's.
func (l *ledger) put(ctx context.Context, name unit.Name, r *receipt.Record, subject, body string) error {
	change := receipt.Change{Subject: fmt.Sprintf("%s: %s", name, subject), Body: body}
	if r == nil {
		change.Delete = []unit.Name{name}
	} else {
		change.Put = []*receipt.Record{r}
	}
	return l.commit(ctx, change)
}

// lock makes this command the environment's one writer, reads the records
// afresh, and takes in what lost runs left behind.
func (e *environment) lock(ctx context.Context) error {
	e.warnIfEphemeral()
	writer, err := e.store.Lock(ctx, e.name, receipt.LockOptions{
		Who: e.operator(), Command: e.report.Command, Wait: e.options.WaitLease,
		Waiting: func(holder receipt.Holder) {
			// What was read of other environments will be old when the wait ends.
			e.environments.keepOnly(e.name)
			e.Observer.Notice(fmt.Sprintf("waiting for the %s that %s is running in %s", holder.Command, holder.Who, e.name))
		},
	})
	if err != nil {
		return err
	}
	state := writer.State()
	e.ledger = &ledger{header: state.Header, records: map[unit.Name]*receipt.Record{}, writer: writer}
	maps.Copy(e.ledger.records, state.Records)
	e.forget()
	return e.takeInAttempts(ctx)
}

func (e *environment) unlock() {
	if e.ledger.writer == nil {
		return
	}
	// All is recorded by now, and a lease that stays behind lapses by itself.
	e.warn(finding.From(e.ledger.writer.Close(), finding.Internal)...)
}

func (p *project) warnIfEphemeral() {
	if p.inCI() && !p.store.Shared() {
		p.warn(finding.Warnf(CodeStateEphemeral, "CI is set and nyl's state is local, so the receipts will vanish with this checkout").
			WithHint(`set [state] repository = "origin" in nyl.toml, and run nyl state init once`))
	}
}
