package reconcile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/source"
	"nyl/internal/worker"
)

// session is a job's worker with its checkouts.
type session struct {
	*worker.Process
	attempt   receipt.AttemptID
	checkouts []*source.Checkout
	done      chan struct{}
	// keepsState says that the unit's later runs build on this one's work, so they may miss a file that it writes.
	keepsState bool
}

// Apply lets the worker go ahead. What a plan writes, every plan writes again, so only an apply's files are watched.
func (s *session) Apply() worker.Result {
	if s.keepsState {
		s.checkouts[0].WatchWrites()
	}
	return s.Process.Apply()
}

// open makes a job's checkout and starts its worker.
func (r *run) open(ctx context.Context, j *job) (*session, error) {
	name := j.name()
	j.started = r.now()
	r.Observer.UnitStarted(name)
	work, err := r.prepareWork(ctx, j)
	if err != nil {
		return nil, err
	}
	checkout, err := r.checkOut(ctx, j)
	if err != nil {
		return nil, err
	}
	s := &session{attempt: receipt.AttemptID(newUID()), checkouts: []*source.Checkout{checkout}, done: make(chan struct{})}
	s.keepsState = j.operation == driver.OperationApply && !j.sent.Scope.IsZero()
	work.Request.Folders = driver.Folders{Worktree: checkout.Worktree, Project: j.sent.Source.Folder, Source: checkout.Source, Cache: r.cache}
	work.Folder, work.Inherit = r.attemptFolder(name, s.attempt), []*os.File{checkout.Lock}
	for file := range j.external {
		work.PrivateFiles = append(work.PrivateFiles, filepath.Join(checkout.Worktree, file))
	}
	work.Log = func(line string) { r.Observer.UnitLine(name, line) }
	work.Progress = func(progress driver.Progress) { r.Observer.UnitProgress(name, progress) }
	if err = r.placeChecks(ctx, j, s, work.Checks); err == nil {
		s.Process, err = worker.Start(ctx, work)
	}
	if err != nil {
		s.release(j)
		return nil, err
	}
	go func() {
		select {
		case <-r.HardStop:
			s.Kill()
		case <-s.done:
		}
	}()
	return s, nil
}

// close ends the worker, and returns the path of a state that it rescued.
func (r *run) close(j *job, s *session) (rescued string) {
	rescued = s.Close()
	close(s.done)
	s.release(j)
	if written := s.checkouts[0].Written; len(written) > 0 {
		j.entry.Findings = append(j.entry.Findings, finding.Warnf(CodeFilesLeft, "the apply wrote files into its checkout, which is thrown away: %s", r.listPaths(written)).
			WithHint("no later run finds them, so a resource that manages one (such as a local_file) drifts for ever, and a plan or teardown that reads one fails; "+
				"write them to an absolute path, or build them before the run and list them in externalFiles"))
	}
	return rescued
}

func (s *session) release(j *job) {
	for _, checkout := range s.checkouts {
		if err := checkout.Release(); err != nil {
			j.entry.Findings = append(j.entry.Findings, finding.Warnf(CodeFolder, "the checkout %s could not be cleaned: %v", checkout.Source, err).
				WithHint("remove it; it may hold private files"))
		}
		for _, file := range checkout.Salvaged {
			j.entry.Findings = append(j.entry.Findings, finding.Warnf(CodeStateRescued, "a tool that was killed left a native state that its backend refused; it is now %s", file).
				WithHint("compare it with the backend's, and push it with nyl exec if it is newer"))
		}
	}
}

func (r *run) checkOut(ctx context.Context, j *job) (*source.Checkout, error) {
	name, from := j.name(), j.sent.Source
	waiting := func() { r.Observer.Notice(fmt.Sprintf("%s: waiting for another nyl that is using its checkout", name)) }
	// What a killed worker left in the checkout has to reach its attempt's folder before the checkout is reset.
	if open := j.record.Attempt; open != nil {
		if _, err := worker.Collect(ctx, r.attemptFolder(name, open.ID), waiting); err != nil {
			return nil, err
		}
	}
	if j.record.Sent != nil && j.record.Sent.Source == from {
		if err := r.store.FetchSource(ctx, r.name, from); err != nil {
			return nil, err
		}
	}
	if j.external == nil {
		external, faults := r.externals().read(j.sent.Spec)
		if faults != nil {
			return nil, faults
		}
		j.external = external
	}
	return r.pool.Checkout(ctx, source.CheckoutRequest{
		Place: r.place(string(name)),
		Tree:  from.Tree, Remote: from.Remote, External: j.external, Waiting: waiting,
	})
}

// placeChecks makes today's checks run among today's files. A teardown or a
// repair has the recorded tree checked out, where their rules are old or absent.
// The checks of a unit that has left stay there: their files may have left with it.
func (r *run) placeChecks(ctx context.Context, j *job, s *session, checks []worker.Check) error {
	if r.declaration(j.name()) == nil {
		checks = checks[:len(r.rules().Checks)]
	}
	if len(checks) == 0 || j.operation == driver.OperationVerify || r.outdated || r.stateOnly {
		return nil
	}
	today, err := r.sourceOf(ctx, nil)
	if err != nil || today.Tree == j.sent.Source.Tree {
		return err
	}
	checkout, err := r.pool.Checkout(ctx, source.CheckoutRequest{Place: r.place(string(j.name()) + "+checks"), Tree: today.Tree, Waiting: func() {}})
	if err != nil {
		return err
	}
	s.checkouts = append(s.checkouts, checkout)
	for i := range checks {
		checks[i].Dir = filepath.Join(checkout.Worktree, today.Folder)
	}
	return nil
}

func (r *run) place(name string) source.Place {
	return source.Place{Project: string(r.config.Name), Environment: string(r.name), Unit: name}
}
