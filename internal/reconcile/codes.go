package reconcile

import (
	"nyl/internal/finding"
)

const (
	// CodeCheckFailed: a check objects to the plan. Change the unit, or the check.
	CodeCheckFailed finding.Code = "NYL-CHECK-FAILED"
	// CodePublishCluster: the kubeconfig names another cluster than the one that has the unit's Secret.
	CodePublishCluster finding.Code = "NYL-PUBLISH-CLUSTER"
	// CodeRetried warns that an attempt failed, and that the unit's retry made another.
	CodeRetried finding.Code = "NYL-RETRIED"
	// CodeReviewFile: the file of --approve-plan is not this environment's plan report.
	CodeReviewFile finding.Code = "NYL-APPROVAL-FILE"
	// CodeTeardownConsumers: other units still use the unit. Tear them down first,
	// or reconcile them without the dependency.
	CodeTeardownConsumers finding.Code = "NYL-TEARDOWN-CONSUMERS"
	// CodeTeardownRemains: the unit has no teardown, so what it made stays behind.
	CodeTeardownRemains finding.Code = "NYL-TEARDOWN-REMAINS"
)
