package approval

import (
	"slices"

	"nyl/internal/driver"
	"nyl/internal/unit"
)

// needsReviewers reports whether a plan changes more than one of its environment's review rules lets pass.
func needsReviewers(c Case) bool {
	if c.Plan.Empty() && c.Target.Operation != driver.OperationDestroy {
		return false
	}
	return slices.ContainsFunc(c.Reviews, func(rule unit.Review) bool {
		c.Policy = rule.AutoApprove
		return len(checkPolicy(c)) > 0
	})
}
