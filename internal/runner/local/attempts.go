package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/unit"
	"nyl/internal/worker"
)

func (r *Runner) attemptsFolder(environment unit.EnvironmentName) string {
	return filepath.Join(r.project.Folders.Durable("attempts"), string(environment))
}

// attemptFolder is where a worker leaves its result.
func (r *Runner) attemptFolder(a runner.Attempt) string {
	return filepath.Join(r.attemptsFolder(a.Unit.Environment), fmt.Sprintf("%s.%s", a.Unit.Unit, a.ID))
}

// Left returns the attempts that have a folder in this clone.
func (r *Runner) Left(_ context.Context, search runner.Search) (left []runner.Attempt, err error) {
	environment := search.Environment
	entries, err := os.ReadDir(r.attemptsFolder(environment))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, id, ok := strings.Cut(entry.Name(), "."); ok && name != "" {
			left = append(left, runner.Attempt{Unit: unit.ID{Environment: environment, Unit: unit.Name(name)}, ID: receipt.AttemptID(id)})
		}
	}
	return left, err
}

// Collect returns the result in an attempt's folder.
func (r *Runner) Collect(ctx context.Context, a runner.Attempt) (*runner.Result, error) {
	left, err := worker.Collect(ctx, r.attemptFolder(a), func() {
		r.host.Observer.Notice(fmt.Sprintf("%s: waiting for the tool of an earlier run to save its state", a.Unit.Qualified()))
	})
	if err != nil || left == nil {
		return nil, err
	}
	rescued, err := readRescued(left.Rescued)
	return &runner.Result{End: endOf(*left), Rescued: rescued}, err
}

// Discard removes an attempt's folder.
func (r *Runner) Discard(a runner.Attempt) {
	_ = os.RemoveAll(r.attemptFolder(a)) // one that stays is found again, and then matches no open attempt
}

func endOf(result worker.Result) lifecycle.End {
	return lifecycle.End{Outcome: result.Outcome, Failure: result.Failure, NotStarted: result.NotStarted, At: receipt.Stamp(result.Finished)}
}

// readRescued returns nil for no file.
func readRescued(file string) ([]byte, error) {
	if file == "" {
		return nil, nil
	}
	state, err := os.ReadFile(file)
	if err != nil {
		return nil, finding.Errorf(runner.CodeStateRescued, "a backend refused a native state, and its copy can't be read: %v", err).
			WithHint("it is the only record of real resources; keep %s safe", file)
	}
	return state, nil
}
