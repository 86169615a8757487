package worker

import (
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

func TestOnlyAFailureThatLeftNothingUnknownIsTransient(t *testing.T) {
	const pattern, transcript = "Rate exceeded", "Error: Rate\n  exceeded\n"
	with := func(code finding.Code) *driver.Failure { return &driver.Failure{Findings: finding.List{{Code: code}}} }
	for name, c := range map[string]struct {
		result Result
		want   string
	}{
		"a wrapped error":       {Result{Failure: with(CodeExecution)}, pattern},
		"a lock":                {Result{Failure: &driver.Failure{NonRetryable: true}}, ""},
		"a killed tool":         {Result{Failure: &driver.Failure{Uncertain: true}}, ""},
		"an unsaved state":      {Result{Failure: with(CodeExecution), Rescued: "errored.tfstate"}, ""},
		"an unconfirmed create": {Result{Failure: with(driver.CodeCreateUnconfirmed)}, ""},
		"a timeout":             {Result{Failure: with(CodeTimeout)}, ""},
		"an interrupt":          {Result{Failure: with(CodeExecution), Interrupted: true}, ""},
	} {
		if got := transientMatch(&c.result, transcript, []string{"other", pattern}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
