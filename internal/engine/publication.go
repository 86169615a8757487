package engine

import (
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// AwaitsPublication reports whether a unit in this state has a Secret to write, or one to delete.
func (e *Environment) AwaitsPublication(name unit.Name, state lifecycle.State) bool {
	record := e.Ledger.Get(name)
	return state.Settled() && record != nil && record.Receipt != nil && lifecycle.AwaitsPublication(record, e.Governing(name).Publish.Secret)
}

// withPendingSecret adds to an account that its Secret is behind, unless the run has just said why.
func (e *Environment) withPendingSecret(name unit.Name, a report.Account) report.Account {
	if a.SecretPending = true; a.Next == "" {
		a.Next = e.Line("reconcile").With(e.Source.Flags(false)...).Unit(name).String()
	}
	recorded, findings := a.Record.Publication, slices.Clip(a.Decision.Findings)
	switch wanted := e.Governing(name).Publish.Secret; {
	case len(recorded.Failure) > 0:
		for _, f := range recorded.Failure {
			if !findings.Has(f.Code) {
				findings = append(findings, f.AsWarning())
			}
		}
	case wanted.IsZero():
		findings = append(findings, finding.Warnf(CodePublishPending, "the Secret %s is yet to be deleted", recorded.Secret))
	default:
		findings = append(findings, finding.Warnf(CodePublishPending, "its outputs are yet to be written to the Secret %s", wanted))
	}
	a.Decision.Findings = findings
	return a
}
