package approval

import "nyl/internal/finding"

const (
	// CodeStateMissing: a unit had a native state, and its backend now has none.
	// Restore or migrate the state, or accept the empty one with recover.
	CodeStateMissing finding.Code = "NYL-TOFU-STATE-MISSING"
	// CodeStateReplaced: the backend holds another state than the recorded one, or
	// an older. Restore it, or acknowledge it with recover and review the plan.
	CodeStateReplaced finding.Code = "NYL-TOFU-STATE-REPLACED"
	// CodePolicyDenied: the plan holds an action that the policy forbids. Change
	// the unit, or the policy.
	CodePolicyDenied finding.Code = "NYL-POLICY-DENIED"
	// CodeDigestMismatch: the plan is not the approved one. Review it again.
	CodeDigestMismatch finding.Code = "NYL-APPROVAL-MISMATCH"
	// CodeDigestRequired: a bare approval was given where a digest is needed.
	CodeDigestRequired finding.Code = "NYL-APPROVAL-DIGEST-REQUIRED"
)
