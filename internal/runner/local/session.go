package local

import (
	"context"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/secret"
	"nyl/internal/source"
	"nyl/internal/worker"
)

// session is an execution's worker with its checkouts.
type session struct {
	// folder is the project's, from the worktree root.
	folder string
	worker *worker.Process
	// checkouts has the unit's own first.
	checkouts []*source.Checkout
	closed    chan struct{}
	// keepsState says that the unit's later runs build on this one's work, so they may miss a file that it writes.
	keepsState bool
}

var _ runner.Foreground = (*session)(nil)

func (s *session) killOn(hardStop <-chan struct{}) {
	select {
	case <-hardStop:
		s.worker.Kill()
	case <-s.closed:
	}
}

func (s *session) Job() *receipt.Job { return nil }

func (s *session) Plan() (driver.Plan, []runner.CheckResult, *driver.Failure) {
	plan, checks, failed := s.worker.Plan()
	if failed != nil {
		return plan, nil, failed.Failure
	}
	results := make([]runner.CheckResult, len(checks))
	for i, check := range checks {
		results[i] = runner.CheckResult(check)
	}
	return plan, results, nil
}

func (s *session) ReadOutputs(names []string) (driver.StoredOutputs, *driver.Failure) {
	stored, failed := s.worker.ReadOutputs(names)
	if failed != nil {
		return stored, failed.Failure
	}
	return stored, nil
}

func (s *session) Ready() *driver.Failure {
	if failed := s.worker.Ready(); failed != nil {
		return failed.Failure
	}
	return nil
}

func (s *session) GiveUp() *driver.Failure {
	if failed := s.worker.GiveUp(); failed != nil {
		return failed.Failure
	}
	return nil
}

func (s *session) Intend() { s.worker.Intend() }

// Apply lets the worker go ahead. What a plan writes, every plan writes again, so only an apply's files are watched.
func (s *session) Apply() runner.Result {
	if s.keepsState {
		s.checkouts[0].WatchWrites()
	}
	return runner.Result{End: endOf(s.worker.Apply())}
}

func (s *session) Prepare(invocation driver.Invocation) (driver.Command, []string, *driver.Failure) {
	command, sensitive, failed := s.worker.Prepare(invocation)
	if failed != nil {
		return command, nil, failed.Failure
	}
	return command, sensitive, nil
}

func (s *session) Run(ctx context.Context, command driver.Command, streams runner.Streams, masker *secret.Masker) (int, error) {
	return s.worker.RunForeground(ctx, command, worker.Streams(streams), masker)
}

func (s *session) Close() (runner.Remains, error) {
	rescued, err := readRescued(s.worker.Close())
	close(s.closed)
	return runner.Remains{Rescued: rescued, Warnings: s.release()}, err
}

// release gives up the checkouts, and warns of what was left in them.
func (s *session) release() (warnings finding.List) {
	for _, checkout := range s.checkouts {
		if err := checkout.Release(); err != nil {
			warnings = append(warnings, finding.Warnf(project.CodeFolder, "the checkout %s could not be cleaned: %v", checkout.Source, err).
				WithHint("remove it; it may hold private files"))
		}
		for _, file := range checkout.Salvaged {
			warnings = append(warnings, finding.Warnf(runner.CodeStateRescued, "a tool that was killed left a native state that its backend refused; it is now %s", file).
				WithHint("compare it with the backend's, and push it with nyl exec if it is newer"))
		}
	}
	if written := s.checkouts[0].Written; len(written) > 0 {
		warnings = append(warnings, finding.Warnf(runner.CodeFilesLeft, "the apply wrote files into its checkout, which is thrown away: %s", project.ListPaths(s.folder, written)).
			WithHint("no later run finds them, so a resource that manages one (such as a local_file) drifts for ever, and a plan or teardown that reads one fails; "+
				"write them to an absolute path, or build them before the run and list them in externalFiles"))
	}
	return warnings
}
