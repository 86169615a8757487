package reconcile

import (
	"context"
	"errors"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/worker"
)

// ExitCode is a command's exit status.
type ExitCode int

// The exit statuses.
const (
	ExitDone      ExitCode = 0
	ExitError     ExitCode = 1
	ExitWaiting   ExitCode = 2
	ExitFailed    ExitCode = 3
	ExitUncertain ExitCode = 4
	// ExitRefused is exec's own, since all others may be the tool's.
	ExitRefused ExitCode = 125
)

// Worse returns the status that wins when both apply.
func (c ExitCode) Worse(other ExitCode) ExitCode {
	rank := []ExitCode{ExitDone, ExitWaiting, ExitError, ExitFailed, ExitUncertain}
	if slices.Index(rank, other) > slices.Index(rank, c) {
		return other
	}
	return c
}

// Fail adds the error that stopped a command, if there was one, and returns the report.
func (r *Report) Fail(err error) *Report {
	if err == nil {
		return r
	}
	findings := finding.From(err, finding.Internal)
	if errors.Is(err, context.Canceled) {
		findings = finding.List{interrupted()}
	}
	r.Findings = append(r.Findings, findings...)
	r.ExitCode = r.ExitCode.Worse(exitFor(findings))
	return r
}

func exitFor(findings finding.List) ExitCode {
	switch {
	case findings.Has(receipt.CodeLeaseLost), findings.Has(worker.CodeInterrupted):
		return ExitUncertain
	case findings.Has(receipt.CodeBusy):
		return ExitWaiting
	default:
		return ExitError
	}
}

func interrupted() finding.Finding {
	return finding.Errorf(worker.CodeInterrupted, "the run was interrupted").WithHint("nyl status says what each unit needs to go on")
}
