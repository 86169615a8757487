package approval

import (
	"fmt"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

const mostOffencesListed = 100

// leastPolicy returns the strictest policy that allows an action.
func leastPolicy(action driver.Action) unit.Policy {
	switch action {
	case driver.ActionCreate, driver.ActionImport, driver.ActionMove:
		return unit.PolicyCreateOnly
	case driver.ActionUpdate:
		return unit.PolicyApply
	default:
		return unit.PolicyFullControl
	}
}

func checkPolicy(c Case) finding.List {
	var offences []string
	require := func(least unit.Policy, what string) {
		if c.Policy.Stricter(least) != least {
			offences = append(offences, what)
		}
	}
	switch {
	case c.Target.Operation == driver.OperationDestroy:
		require(unit.PolicyFullControl, "a teardown")
	case c.Plan.Opaque && c.Record.Receipt == nil:
		require(unit.PolicyCreateOnly, "a first run")
	case c.Plan.Opaque:
		require(unit.PolicyApply, "a further run")
	case len(c.Plan.Changes) == 0 && !c.Plan.Inert:
		require(unit.PolicyCreateOnly, "a write to the native state")
	}
	for _, change := range c.Plan.Changes {
		require(leastPolicy(change.Action), fmt.Sprintf("%s %s", change.Action, change.Address))
	}
	if len(offences) == 0 {
		return nil
	}
	if more := len(offences) - mostOffencesListed; more > 0 {
		offences = append(offences[:mostOffencesListed], fmt.Sprintf("and %d more", more))
	}
	return finding.List{finding.Errorf(CodePolicyDenied, "policy %s forbids: %s", c.Policy, strings.Join(offences, ", ")).
		WithHint("no approval overrides a policy: change the unit, or the policy of the unit, its sync or its Environment")}
}

func needsFullControl(change driver.Change) bool {
	return leastPolicy(change.Action) == unit.PolicyFullControl
}
