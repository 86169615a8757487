package native

import (
	"cmp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// FailedCheck is a check block that fails. Nothing in it is masked.
type FailedCheck struct {
	Address string
	// Messages lacks those that refer to sensitive values, which the tools leave out.
	Messages []string
}

// storedChecks is the results of one block's checks in a state.
type storedChecks struct {
	Kind    tfjson.CheckKind `json:"object_kind"`
	Objects []struct {
		Address  string             `json:"object_addr"`
		Status   tfjson.CheckStatus `json:"status"`
		Messages []string           `json:"failure_messages"`
	} `json:"objects"`
}

// FailedChecks returns the check blocks that are known to fail before the apply.
func (p *Plan) FailedChecks() []FailedCheck {
	var failed []FailedCheck
	for _, block := range p.Checks {
		for _, instance := range block.Instances {
			if !blockFails(block.Address.Kind, instance.Status) {
				continue
			}
			check := FailedCheck{Address: instance.Address.ToDisplay}
			for _, problem := range instance.Problems {
				check.Messages = append(check.Messages, problem.Message)
			}
			failed = append(failed, check)
		}
	}
	return byAddress(failed)
}

// FailedChecks returns the check blocks that failed in the last apply.
func (s *State) FailedChecks() []FailedCheck {
	var failed []FailedCheck
	for _, block := range s.Checks {
		for _, object := range block.Objects {
			if blockFails(block.Kind, object.Status) {
				failed = append(failed, FailedCheck{object.Address, object.Messages})
			}
		}
	}
	return byAddress(failed)
}

// blockFails leaves out preconditions and the like, whose failure is an error of the tool.
func blockFails(kind tfjson.CheckKind, status tfjson.CheckStatus) bool {
	return kind == tfjson.CheckKindCheckBlock && status != tfjson.CheckStatusPass && status != tfjson.CheckStatusUnknown
}

func byAddress(checks []FailedCheck) []FailedCheck {
	slices.SortFunc(checks, func(a, b FailedCheck) int { return cmp.Compare(a.Address, b.Address) })
	return checks
}
