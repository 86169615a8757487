package reconcile

import (
	"strings"

	"nyl/internal/finding"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// judgeChecks returns what a report shows of the checks that ran, the objections
// that block a plan, and those that only advise. The results are in the checks' order.
func judgeChecks(checks []unit.Check, results []runner.CheckResult) (shown []report.Check, blocking, advice finding.List) {
	for i, result := range results {
		objection := finding.Errorf(CodeCheckFailed, "check %q objects: %s", result.Name, strings.TrimSpace(result.Output))
		switch {
		case result.Passed && !checks[i].AlwaysReported:
			result.Output = ""
		case result.Passed:
		case checks[i].Advisory:
			advice = append(advice, objection.AsWarning().WithHint("this check only advises, so the plan may still be applied"))
		default:
			blocking = append(blocking, objection.WithHint("no approval overrides a check: change the unit, or the check"))
		}
		shown = append(shown, report.Check(result))
	}
	return shown, blocking, advice
}
