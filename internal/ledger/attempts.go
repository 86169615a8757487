package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Attempts records how executions begin and end. A runner's copy of a result is
// discarded only when the result is recorded.
type Attempts struct {
	Ledger  *Ledger
	Runner  runner.Runner
	Rescues Rescues
	Now     func() time.Time
	// Notice and Warn tell the user of what an earlier run left.
	Notice func(string)
	Warn   func(...finding.Finding)
}

func (a Attempts) search(ctx context.Context, runners []*unit.Runner) runner.Search {
	history := sync.OnceValue(func() []receipt.Entry {
		entries, _ := a.Ledger.store.History(ctx, a.Ledger.environment, "", 0) // what a sweep misses is left to the next
		return entries
	})
	return runner.Search{Environment: a.Ledger.environment, Records: a.Ledger.All(), Runners: runners, TornDown: func(job string) bool {
		return slices.ContainsFunc(history(), func(entry receipt.Entry) bool {
			return strings.HasSuffix(entry.Subject, ": "+tornDown) && slices.Contains(strings.Split(entry.Body, "\n"), jobKey+job)
		})
	}}
}

// AnyLeft reports whether an earlier run left anything to take in.
func (a Attempts) AnyLeft(ctx context.Context) (bool, error) {
	left, err := a.Runner.Left(ctx, a.search(ctx, nil))
	return len(left) > 0, err
}

// TakeInAll records what the executions of lost runs left, here and on some Runners.
// uncollected gets the error of a result that is out of reach, and returns nil to go on without it.
func (a Attempts) TakeInAll(ctx context.Context, runners []*unit.Runner, uncollected func(runner.Attempt, error) error) error {
	left, err := a.Runner.Left(ctx, a.search(ctx, runners))
	if err != nil {
		return err
	}
	for _, attempt := range left {
		result, err := a.Runner.Collect(ctx, attempt)
		if err != nil {
			err = uncollected(attempt, err)
		} else {
			err = a.takeIn(ctx, attempt, result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a Attempts) takeIn(ctx context.Context, left runner.Attempt, result *runner.Result) error {
	switch record := a.Ledger.Get(left.Unit.Unit); {
	case result == nil:
	case record != nil && record.Attempt != nil && record.Attempt.ID == left.ID:
		a.Notice(fmt.Sprintf("%s: taking in the outcome of an earlier run", left.Unit.Qualified()))
		return a.Close(ctx, record, *result, 0)
	case result.Rescued != nil:
		return a.RecordRescue(ctx, left, result.Rescued)
	}
	a.Runner.Discard(left)
	return nil
}

// Intent is an attempt that is about to change something.
type Intent struct {
	Begun *receipt.Record
	// Reasons and Plan say, for the history, why it runs and what it will do.
	Reasons []string
	Plan    string
	// Others is further records that must be written with it.
	Others []*receipt.Record
}

// Open records an intent. The tool may change nothing before this has returned.
func (a Attempts) Open(ctx context.Context, intent Intent) error {
	begun := intent.Begun
	return a.Ledger.Commit(ctx, receipt.Change{
		Subject: fmt.Sprintf("%s: begin %s", begun.Name, begun.Attempt.Operation),
		Body:    describeAttempt(begun, "Why: "+words.OneLine(strings.Join(intent.Reasons, "; ")), "Plan: "+intent.Plan),
		Put:     append([]*receipt.Record{begun}, intent.Others...),
	})
}

// Close records the end of a record's open attempt. It may wait for up to patience to share a commit.
func (a Attempts) Close(ctx context.Context, begun *receipt.Record, result runner.Result, patience time.Duration) error {
	name, attempt, end := begun.Name, begun.Attempt, result.End
	if result.Rescued != nil && end.Failure == nil {
		end.Failure = &driver.Failure{Findings: finding.List{finding.Errorf(runner.CodeStateRescued, "the backend refused the native state")}}
	}
	change := receipt.Change{
		Subject: fmt.Sprintf("%s: %s", name, describeEnd(attempt.Operation, end)), Body: describeAttempt(begun, DescribeFailure(end.Failure)),
		Patience: patience,
	}
	if next := lifecycle.Finish(begun, end); next == nil {
		change.Delete = []unit.Name{name}
	} else if err := a.putWithRescue(&change, next, attempt.ID, result.Rescued); err != nil {
		return err
	}
	if err := a.Ledger.Commit(ctx, change); err != nil {
		return err
	}
	a.Runner.Discard(runner.Attempt{Unit: unit.ID{Environment: a.Ledger.environment, Unit: name}, ID: attempt.ID, Job: attempt.Job})
	return nil
}

// These words are read back from the history.
const (
	tornDown = "torn down"
	jobKey   = "Job: "
)

// Teardowns returns when a unit of each name was last torn down. Only the history knows.
func Teardowns(ctx context.Context, store *receipt.Store, env unit.EnvironmentName) (map[unit.Name]time.Time, error) {
	entries, err := store.History(ctx, env, "", 0)
	last := map[unit.Name]time.Time{}
	for _, entry := range slices.Backward(entries) {
		if name, ok := strings.CutSuffix(entry.Subject, ": "+tornDown); ok {
			last[unit.Name(name)] = entry.At
		}
	}
	return last, err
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
		return tornDown
	case end.Adopted:
		return "adopted"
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
	if attempt.Job != nil {
		lines = append(lines, jobKey+attempt.Job.Name)
	}
	if by := attempt.Approval.By; by != "" {
		lines = append(lines, "Approved-by: "+words.OneLine(by), fmt.Sprintf("Reviewed: %t", attempt.Approval.Reviewed))
	}
	if number := attempt.Approval.PullRequest; number != 0 {
		lines = append(lines, fmt.Sprintf("Pull-request: %d", number))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// DescribeFailure names a failure's codes. Its text is in the record.
func DescribeFailure(failure *driver.Failure) string {
	if failure == nil {
		return ""
	}
	codes := map[finding.Code]bool{}
	for _, f := range failure.Findings {
		codes[f.Code] = true
	}
	return "Failure: " + words.Join(slices.Sorted(maps.Keys(codes)))
}
