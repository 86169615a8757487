package report

import (
	"context"
	"errors"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/preview"
	"nyl/internal/promotion"
	"nyl/internal/receipt"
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
	case findings.Has(receipt.CodeLeaseLost), findings.Has(driver.CodeInterrupted):
		return ExitUncertain
	case findings.Has(receipt.CodeBusy), findings.Has(preview.CodeLimit), findings.Has(preview.CodeRemains), findings.Has(promotion.CodePending):
		return ExitWaiting
	default:
		return ExitError
	}
}

func interrupted() finding.Finding {
	return finding.Errorf(driver.CodeInterrupted, "the run was interrupted").WithHint("nyl status says what each unit needs to go on")
}

// ExitOfState is the exit status of a unit that a writing command leaves in a state.
func ExitOfState(state lifecycle.State) ExitCode {
	switch {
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

// ExitOfReading is the exit status of a unit for a command that does not wait for anything.
func ExitOfReading(detailed bool) func(lifecycle.State) ExitCode {
	return func(state lifecycle.State) ExitCode {
		switch exit := ExitOfState(state); {
		case detailed && state == lifecycle.StateDrifted:
			return ExitWaiting
		case !detailed && exit == ExitWaiting:
			return ExitDone
		default:
			return exit
		}
	}
}

// ExitOfChecking leaves the exit status to what a check found, unless the unit needs a person anyway.
func ExitOfChecking(state lifecycle.State) ExitCode {
	if state == lifecycle.StateUncertain {
		return ExitUncertain
	}
	return ExitDone
}

// ExitOfOutcome is the least exit status after an execution, whatever state it leaves its unit in.
func ExitOfOutcome(o lifecycle.Outcome) ExitCode {
	switch {
	case o.Failure != nil && o.Failure.Uncertain:
		return ExitUncertain
	case o.Ending == lifecycle.EndFailed, o.Ending == lifecycle.EndRescued:
		return ExitFailed
	case o.Ending == lifecycle.EndRefused:
		return ExitError
	case o.Ending == lifecycle.EndDrifted, o.Repair && o.Ending != lifecycle.EndApplied:
		return ExitWaiting
	default:
		return ExitDone
	}
}
