package reconcile

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"time"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/secret"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// run is one pass over the selected units of an environment.
type run struct {
	*environment
	// preview says that nothing is applied.
	preview  bool
	selected []unit.Name
	// approvals are the user's, and again is this command, less the approvals.
	approvals Approvals
	grants    grants
	again     commandLine
	others    []*environment
	renames   map[unit.Name]lifecycle.Owner
	renaming  sync.Mutex
	readers   map[unit.Name][]string

	pool      *source.Pool
	cache     string
	secrets   *secret.Store
	scheduler *scheduler

	mu sync.Mutex
	// offers holds what the units that have had their turn give to others.
	offers map[unit.Name]lifecycle.Offer
	// approvable holds the --approve value of each unit that waits for one.
	approvable map[unit.Name]string
	// halt is why nothing more may start.
	halt error
}

func (e *environment) newRun(preview bool) *run {
	return &run{environment: e, preview: preview, offers: map[unit.Name]lifecycle.Offer{}, approvable: map[unit.Name]string{}}
}

// turn is what a unit does when its predecessors have ended. It returns the unit's report.
type turn func(context.Context) *UnitReport

// newTask wraps a turn with what every turn shares: the report, the clock and the observer.
func (r *run) newTask(ctx context.Context, name unit.Name, take turn) *task {
	return &task{name: name, cost: r.expectedDuration(name), do: func() {
		started := time.Now()
		entry := take(ctx)
		entry.Elapsed = time.Since(started)
		r.addRecord(name, entry)
		r.mu.Lock()
		if earlier := r.report.Units[name]; earlier != nil {
			entry.Executed = entry.Executed || earlier.Executed
		}
		r.report.Units[name] = entry
		r.mu.Unlock()
		r.Observer.UnitEnded(name, entry)
	}}
}

func (r *run) expectedDuration(name unit.Name) time.Duration {
	const unknown = 10 * time.Second
	if record := r.ledger.get(name); record != nil && record.Receipt != nil {
		return max(record.Receipt.Finished.Sub(record.Receipt.Started), time.Millisecond)
	}
	return unknown
}

// execute runs the tasks, and returns what halted them, if anything did.
func (r *run) execute(ctx context.Context, tasks []*task) error {
	if len(tasks) == 0 {
		return nil
	}
	if err := r.equip(); err != nil {
		return err
	}
	total := 0
	for _, t := range tasks {
		if t.cost > 0 { // a joint has none
			total++
		}
	}
	r.Observer.RunStarted(r.name, total)
	defer r.Observer.RunEnded()
	r.scheduler = &scheduler{limit: cmp.Or(r.options.Concurrency, r.config.Concurrency)}
	r.scheduler.run(tasks)
	return r.halted(ctx)
}

// equip finds the folders and the secrets that jobs need.
func (r *run) equip() error {
	runDir, err := r.cacheFolder("NYL_RUN_DIR", "run")
	if err != nil {
		return err
	}
	if r.cache, err = r.cacheFolder("NYL_CACHE_DIR", "cache"); err != nil {
		return err
	}
	r.pool = source.NewPool(r.repo, runDir)
	r.secrets = secret.NewStore(r.config.Secrets, filepath.Join(r.repo.Root, r.files.Project))
	return nil
}

// halted returns why nothing more may start, or nil.
func (r *run) halted(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.halt != nil || r.ledger.writer == nil {
		return cmp.Or(r.halt, ctx.Err())
	}
	select {
	case <-r.ledger.writer.Lost():
		return finding.Errorf(receipt.CodeLeaseLost, "this run lost its lease on %s, so it started nothing more", r.name).
			WithHint("see where things stand with: %s", r.command("status"))
	default:
		return ctx.Err()
	}
}

// record commits a unit's event. If that fails the run halts, since whatever it
// did next could not be written down either.
func (r *run) record(ctx context.Context, name unit.Name, record *receipt.Record, subject, body string) {
	r.keep(r.ledger.put(ctx, name, record, subject, body))
}

// keep halts the run on an error, and reports whether there was none.
func (r *run) keep(err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.halt = cmp.Or(r.halt, err)
	return err == nil
}

// decideNow decides a unit on what its producers offer at this point of the run.
func (r *run) decideNow(ctx context.Context, name unit.Name, refresh bool) standing {
	return r.decide(ctx, name, refresh, func(env unit.EnvironmentName, producer unit.Name) lifecycle.Offer {
		if env != "" {
			return r.foreign[lifecycle.Owner{Environment: env, Unit: producer}]
		}
		r.mu.Lock()
		offer, hadTurn := r.offers[producer]
		r.mu.Unlock()
		if hadTurn {
			return offer
		}
		offer = lifecycle.OfferOf(r.standings[producer].Decision, r.ledger.get(producer))
		if offer.Supply == lifecycle.SupplyPending && !r.preview {
			return lifecycle.Offer{Why: offer.Why + " and is not selected"}
		}
		return offer
	})
}

func (r *run) provide(name unit.Name, offer lifecycle.Offer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offers[name] = offer
}

// linkProducers makes each task wait for those of the unit's producers, also
// through producers that have no task of their own.
func (r *run) linkProducers(tasks map[unit.Name]*task) (joints []*task) {
	all := map[unit.Name]*task{}
	for _, name := range r.declared.Order {
		var after []*task
		for _, producer := range r.needs(name) {
			if first := all[producer]; first != nil {
				after = append(after, first)
			}
		}
		if t := tasks[name]; t != nil {
			t.after, all[name] = append(t.after, after...), t
		} else if len(after) > 0 {
			all[name] = &task{name: name, after: after, do: func() {}}
			joints = append(joints, all[name])
		}
	}
	return joints
}

// conclude sets the report's exit status from its units', and its next command.
func (r *run) conclude(exitOf func(*UnitReport) ExitCode) {
	next, kept := r.again, r.again
	for _, name := range r.report.Names() {
		entry := r.report.Units[name]
		r.report.ExitCode = r.report.ExitCode.Worse(entry.exit).Worse(exitOf(entry))
		// An approval that is yet to be used stays in every command: without its digest, a unit would be unbound.
		if r.approvable[name] == "" && !entry.State.Settled() && !entry.State.Gone() {
			next, kept = next.option("--approve", r.grants.flagValue(name)), kept.option("--approve", r.grants.flagValue(name))
		}
		next = next.option("--approve", r.approvable[name])
	}
	if len(r.approvable) > 0 {
		r.report.Next = next.String()
	}
	again := r.again.String()
	for name, entry := range r.report.Units {
		if value := r.approvable[name]; value != "" || entry.Next == again {
			entry.Next = kept.option("--approve", value).String()
		}
	}
}

// exitOfState is the exit status of a unit that a writing command leaves in a state.
func exitOfState(entry *UnitReport) ExitCode {
	switch state := entry.State; {
	case state == lifecycle.StateUncertain:
		return ExitUncertain
	case state == lifecycle.StateFailed:
		return ExitFailed
	case state.Settled(), state.Gone():
		return ExitDone
	default:
		return ExitWaiting
	}
}

// exitOfReading is the exit status of a unit for a command that does not wait for anything.
func exitOfReading(detailed bool) func(*UnitReport) ExitCode {
	return func(entry *UnitReport) ExitCode {
		exit := exitOfState(entry)
		switch {
		case detailed && entry.State == lifecycle.StateDrifted:
			return ExitWaiting
		case !detailed && exit == ExitWaiting:
			return ExitDone
		default:
			return exit
		}
	}
}
