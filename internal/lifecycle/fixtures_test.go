package lifecycle

import (
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

var (
	noon  = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	scope = driver.Scope{Type: "local", Address: "path=/state/db"}
	note  = receipt.Note{By: "operator", Reason: "testing", At: noon}
)

func value(text string) digest.Value {
	v, err := digest.Parse([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

// desired is a unit with one variable and one file.
func desired(changes ...func(*Desired)) *Desired {
	d := &Desired{
		Unit:      &unit.Unit{Name: "db", Kind: "OpenTofu"},
		Info:      driver.Info{Behaviour: 1, ReferenceField: "variables"},
		KeyFields: value(`{"source": {"path": "db"}, "variables": {"size": 1}}`),
		Matched:   []File{{Path: "db/main.tf", Mode: "100644", Content: "aaaa"}},
	}
	for _, change := range changes {
		change(d)
	}
	return d
}

func edited(d *Desired) { d.Matched[0].Content = "bbbb" }

// readsNetwork makes the variable a reference to network/id.
func readsNetwork(d *Desired) {
	d.KeyFields = d.KeyFields.With("variables", value(`{"size": {"fromUnit": {"unit": "network", "output": "id"}}}`))
	d.Unit.Spec.References = []unit.Reference{{At: "/variables/size", Unit: "network", Output: "id"}}
}

func dependsOnNetwork(track bool) func(*Desired) {
	return func(d *Desired) { d.Unit.Governing.DependsOn = []unit.Dependency{{Unit: "network", Track: track}} }
}

func offering(supply Supply, mark, id string) Offers {
	offer := Offer{Supply: supply, Mark: mark, Why: "is busy"}
	if id != "" {
		offer.Values.Outputs = map[string]digest.Value{"id": value(id)}
	}
	return func(unit.EnvironmentName, unit.Name) Offer { return offer }
}

var (
	firstState = &driver.NativeState{Lineage: "one", Serial: 1, Resources: 1}
	creating   = driver.Plan{Changes: []driver.Change{{Address: "a.b", Action: driver.ActionCreate}}, State: &driver.NativeState{}}
)

// begun is the record of a unit whose tool was just let go, with network/id at 7.
func begun(d *Desired, r *receipt.Record, operation driver.Operation, plan driver.Plan) *receipt.Record {
	if r == nil {
		r = Fresh(d.Unit, "uid")
	}
	up := Resolve(d.Unit, offering(SupplyReady, "net/1", "7"))
	inputs := receipt.Inputs{Key: d.Key(up.Bound), Parts: d.Parts(up.Bound), Tracked: up.Tracked}
	sent := receipt.Sent{Spec: d.Unit.Spec, Bound: up.Bound, Scope: scope, Traits: receipt.Traits{Repeatable: true, Verifies: true, Origin: "db"}}
	return Begin(r, receipt.Attempt{ID: "attempt", Operation: operation, Inputs: inputs, By: "operator", Started: noon}, sent, plan)
}

func applied(d *Desired) *receipt.Record {
	return Finish(begun(d, nil, driver.OperationApply, creating), End{Outcome: driver.Outcome{State: firstState}, At: noon})
}

// again opens a further attempt over the applied unit.
func again(d *Desired, operation driver.Operation) *receipt.Record {
	return begun(d, applied(desired()), operation, driver.Plan{Changes: creating.Changes, State: firstState})
}

func failed(r *receipt.Record, nonRetryable bool) *receipt.Record {
	return Finish(r, End{Outcome: driver.Outcome{State: firstState}, Failure: &driver.Failure{NonRetryable: nonRetryable}, At: noon})
}
