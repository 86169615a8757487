package lifecycle

import (
	"testing"

	"nyl/internal/receipt"
	"nyl/internal/unit"
)

func TestMayRun(t *testing.T) {
	module, script := desired(func(d *Desired) { d.Info.Plans = true }), desired()
	current, refresh := Decision{State: StateCurrent}, Rerun{Refresh: true}
	for name, test := range map[string]struct {
		rerun    Rerun
		prospect Prospect
		want     bool
	}{
		"due":                                    {Rerun{}, Prospect{Desired: module, Decision: Decision{State: StateDue, Action: ActionApply}}, true},
		"current":                                {Rerun{}, Prospect{Desired: module, Decision: current, Follows: true}, false},
		"deferred behind a producer that runs":   {Rerun{}, Prospect{Desired: module, Decision: Decision{State: StateDeferred}, Follows: true}, true},
		"deferred behind one that does not":      {Rerun{}, Prospect{Desired: module, Decision: Decision{State: StateDeferred}}, false},
		"held":                                   {refresh, Prospect{Desired: module, Decision: Decision{State: StateHeld}, Follows: true}, false},
		"refreshed":                              {refresh, Prospect{Desired: module, Decision: current}, true},
		"a resource is replaced":                 {Rerun{Replace: map[unit.Name][]string{"db": {"a.b"}}}, Prospect{Desired: module, Decision: current}, true},
		"a migration is not repeated in passing": {refresh, Prospect{Desired: script, Decision: current}, false},
		"unless it is named":                     {Rerun{Refresh: true, Named: unit.Set{"db": true}}, Prospect{Desired: script, Decision: current}, true},
		"or repeatable":                          {refresh, Prospect{Desired: script, Decision: current, Traits: receipt.Traits{Repeatable: true}}, true},
		"the successor of another kind":          {Rerun{}, Prospect{Desired: module, Decision: Decision{State: StatePendingTeardown}, Succeeds: true}, true},
	} {
		if got := test.rerun.MayRun(test.prospect); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestConsumerUses(t *testing.T) {
	reader, free := desired(readsNetwork), desired()
	record := applied(reader)
	for name, test := range map[string]struct {
		consumer         Consumer
		inRun, inPreview bool
	}{
		"it still reads the producer": {Consumer{Record: record, Declared: reader.Unit, Settled: true}, true, true},
		"it has left, and stays":      {Consumer{Record: record}, true, true},
		"it was torn down":            {Consumer{GoesToo: true}, false, false},
		"its teardown did not happen": {Consumer{Record: record, GoesToo: true}, true, false},
		"it goes later, in a cycle":   {Consumer{Record: record, GoesToo: true, GoesLater: true}, false, false},
		"it lets go, but has not run": {Consumer{Record: record, Declared: free.Unit}, true, false},
		"it has let go":               {Consumer{Record: record, Declared: free.Unit, Settled: true}, false, false},
	} {
		if inRun, inPreview := test.consumer.Uses("network", false), test.consumer.Uses("network", true); inRun != test.inRun || inPreview != test.inPreview {
			t.Errorf("%s: got %t in a run, and %t in a preview", name, inRun, inPreview)
		}
	}
}

func TestOutdatedManifestsOnlyTighten(t *testing.T) {
	strict := unit.Governing{Retain: true, Policy: unit.PolicyApply, Approval: unit.Approval{Manual: true, BindPlan: true, RequireDigest: true}}
	governed := func(g unit.Governing) *Desired { return desired(func(d *Desired) { d.Unit.Governing = g }) }
	isStrict := func(g unit.Governing) bool {
		return g.Retain && g.Policy == strict.Policy && g.Approval == strict.Approval
	}
	for name, test := range map[string]struct {
		recorded, declared unit.Governing
		authority          Authority
		want               bool
	}{
		"current ones loosen":   {strict, unit.Governing{}, ManifestsCurrent, false},
		"outdated ones do not":  {strict, unit.Governing{}, ManifestsOutdated, true},
		"outdated ones tighten": {unit.Governing{}, strict, ManifestsOutdated, true},
	} {
		if got := GoverningInForce(applied(governed(test.recorded)), governed(test.declared).Unit, test.authority); isStrict(got) != test.want {
			t.Errorf("%s: got %+v", name, got)
		}
		got := RulesInForce(unit.Rules{Policy: test.recorded.Policy}, unit.Rules{Policy: test.declared.Policy}, test.authority)
		if (got.Policy == strict.Policy) != test.want {
			t.Errorf("%s: got the rules %+v", name, got)
		}
	}
}

func TestAReaderInAnotherEnvironmentHoldsItsProducerUntilItHasLetGo(t *testing.T) {
	for name, c := range map[string]struct {
		reader        Reader
		inRun, inPlan bool
	}{
		"declared":          {Reader{Declared: true, LetsGo: true, Settled: true}, true, true},
		"not selected":      {Reader{Recorded: true}, true, true},
		"failed to let go":  {Reader{Recorded: true, LetsGo: true}, true, false},
		"current without":   {Reader{Recorded: true, LetsGo: true, Settled: true}, false, false},
		"already torn down": {Reader{LetsGo: true}, false, false},
	} {
		if run, plan := c.reader.Uses(false), c.reader.Uses(true); run != c.inRun || plan != c.inPlan {
			t.Errorf("%s: it uses its producer in a run: %v, and in a plan: %v", name, run, plan)
		}
	}
}
