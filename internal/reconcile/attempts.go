package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
	"nyl/internal/worker"
)

// A worker leaves its outcome in its attempt's folder, and the folder goes only
// when that is recorded. So whatever becomes of nyl, the next writer finds it.

func (e *environment) attemptsFolder() string {
	return filepath.Join(e.durable("attempts"), string(e.name))
}

func (e *environment) attemptFolder(name unit.Name, id receipt.AttemptID) string {
	return filepath.Join(e.attemptsFolder(), fmt.Sprintf("%s.%s", name, id))
}

// leftAttempts returns the attempts that have a folder in this clone.
func (e *environment) leftAttempts() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(e.attemptsFolder())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (e *environment) discardAttempt(name unit.Name, id receipt.AttemptID) {
	// One that stays is found again, and then matches no open attempt.
	_ = os.RemoveAll(e.attemptFolder(name, id))
}

// takeInAttempts records what the workers of lost runs left in this clone.
func (e *environment) takeInAttempts(ctx context.Context) error {
	entries, err := e.leftAttempts()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name, id, ok := strings.Cut(entry.Name(), "."); ok && name != "" {
			if err := e.takeIn(ctx, unit.Name(name), receipt.AttemptID(id)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *environment) takeIn(ctx context.Context, name unit.Name, id receipt.AttemptID) error {
	result, err := worker.Collect(ctx, e.attemptFolder(name, id), func() {
		e.Observer.Notice(fmt.Sprintf("%s: waiting for the tool of an earlier run to save its state", name))
	})
	if err != nil {
		return err
	}
	record := e.ledger.get(name)
	switch {
	case result == nil:
	case record != nil && record.Attempt != nil && record.Attempt.ID == id:
		e.Observer.Notice(fmt.Sprintf("%s: taking in the outcome of an earlier run", name))
		return e.closeAttempt(ctx, record, *result, 0)
	case result.Rescued != "":
		return e.recordRescue(ctx, name, id, result.Rescued)
	}
	e.discardAttempt(name, id)
	return nil
}

// closeAttempt records the end of a record's open attempt.
func (e *environment) closeAttempt(ctx context.Context, begun *receipt.Record, result worker.Result, patience time.Duration) error {
	name, attempt := begun.Name, begun.Attempt
	end := lifecycle.End{Outcome: result.Outcome, Failure: result.Failure, NotStarted: result.NotStarted, At: stamp(result.Finished)}
	if result.Rescued != "" && end.Failure == nil {
		end.Failure = &driver.Failure{Findings: finding.List{finding.Errorf(CodeStateRescued, "the backend refused the native state")}}
	}
	change := receipt.Change{
		Subject: fmt.Sprintf("%s: %s", name, describeEnd(attempt.Operation, end)), Body: describeAttempt(begun, describeFailure(end.Failure)),
		Patience: patience,
	}
	if next := lifecycle.Finish(begun, end); next == nil {
		change.Delete = []unit.Name{name}
	} else if err := e.putWithRescue(&change, next, attempt.ID, result.Rescued); err != nil {
		return err
	}
	if err := e.ledger.commit(ctx, change); err != nil {
		return err
	}
	e.discardAttempt(name, attempt.ID)
	return nil
}

func describeEnd(operation driver.Operation, end lifecycle.End) string {
	switch {
	case end.NotStarted:
		return string(operation) + " never started"
	case end.Failure != nil && end.Failure.Uncertain:
		return string(operation) + " was killed"
	case end.Failure != nil:
		return string(operation) + " failed"
	case operation == driver.OperationDestroy:
		return "torn down"
	default:
		return "applied"
	}
}

// describeAttempt is the body of a commit about a record's open attempt.
func describeAttempt(r *receipt.Record, more ...string) string {
	attempt, from := r.Attempt, r.Sent.Source
	lines := slices.Concat(more, []string{
		fmt.Sprintf("Source: commit %s, tree %s", from.Commit, from.Tree), "Key: " + string(attempt.Inputs.Key), "Digest: " + string(attempt.Approval.Digest),
	})
	if by := attempt.Approval.By; by != "" {
		lines = append(lines, "Approved-by: "+oneLine(by), fmt.Sprintf("Reviewed: %t", attempt.Approval.Reviewed))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// describeFailure names a failure's codes. Its text is in the record.
func describeFailure(failure *driver.Failure) string {
	if failure == nil {
		return ""
	}
	codes := map[finding.Code]bool{}
	for _, f := range failure.Findings {
		codes[f.Code] = true
	}
	return "Failure: " + join(sortedKeys(codes))
}
