package runner

import (
	"nyl/internal/finding"
)

const (
	// CodeFilesLeft warns that an apply wrote files into the checkout, which go with it.
	CodeFilesLeft finding.Code = "NYL-SOURCE-FILES-LEFT"
	// CodeStateRescued: a backend refused a native state, and nyl kept a copy. Push it back.
	CodeStateRescued finding.Code = "NYL-STATE-RESCUED"
	// CodeCluster: a Runner's cluster can't be reached, or refuses a request. The message has the cluster's reason.
	CodeCluster finding.Code = "NYL-RUNNER-CLUSTER"
	// CodeUnfit: a unit needs something that a pod does not have, such as this machine's state folder.
	CodeUnfit finding.Code = "NYL-RUNNER-UNFIT"
	// CodePodStart: a unit's pod did not start, or has no nyl of this version. Nothing was changed.
	CodePodStart finding.Code = "NYL-RUNNER-POD-START"
	// CodePodEnded: a unit's pod was evicted, deleted or killed.
	CodePodEnded finding.Code = "NYL-RUNNER-POD-ENDED"
	// CodeUncollected: an earlier run's Job may have an outcome, and its cluster can't be asked.
	CodeUncollected finding.Code = "NYL-RUNNER-UNCOLLECTED"
)
