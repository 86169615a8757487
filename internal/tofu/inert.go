package tofu

import (
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// stateLag says whether applying a plan with no changes would change the stored
// state. The tools show no change for a new dependency, another provider
// configuration or an object that is gone, yet later deletes go by what is stored.
type stateLag int

const (
	stateCurrent stateLag = iota
	stateOutdated
	// stateUnjudged is for a plan that is encrypted, or a state that can't be read.
	stateUnjudged
)

// judgeEmptyPlan reports whether a plan with no changes can be skipped, and warns
// where it must be skipped although the state would change.
func judgeEmptyPlan(request driver.Request, state *native.State, lag func() stateLag) (inert bool, warnings finding.List) {
	exists := state.Facts().Exists()
	switch {
	case request.Operation == driver.OperationDestroy:
		// A teardown plans nothing for objects that are gone, but it must take them out of the state.
		contents, err := state.Contents()
		return !exists || err == nil && contents.Empty(), nil
	case !exists || request.RewriteState:
		return false, nil
	case request.Operation == driver.OperationVerify:
		return true, nil
	}
	found := lag()
	if found == stateCurrent || !request.Observe {
		return found == stateCurrent, nil
	}
	how := "lags behind the module or its objects"
	if found == stateUnjudged {
		how = "may lag behind the module (nyl can't look into an encrypted plan or an unreadable state)"
	}
	why, where := "the observe policy keeps nyl from writing it", " under another policy"
	if request.Adopt {
		why, where = "adopt leaves it as it is", ""
	}
	return true, finding.List{finding.Warnf(CodeStateOutdated, "the stored state %s, and %s", how, why).
		WithHint("before anything is deleted, reconcile the unit once with --refresh%s; that changes no resource", where)}
}
