package approval

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

func randomPlan(random *rand.Rand) driver.Plan {
	actions := []driver.Action{driver.ActionCreate, driver.ActionUpdate, driver.ActionDelete, driver.ActionMove}
	plan := driver.Plan{Variables: "variables", OutputChanges: map[string]digest.Digest{"id": "value"}}
	for range 1 + random.IntN(8) {
		// Few addresses, so that some repeat, as a deposed object's does.
		plan.Changes = append(plan.Changes, driver.Change{
			Address: fmt.Sprint("thing.n", random.IntN(4)), Action: actions[random.IntN(len(actions))], Values: digest.Digest(fmt.Sprint(random.IntN(3))),
		})
	}
	return plan
}

func TestDigestIgnoresOrderAndSeesEveryChange(t *testing.T) {
	alterations := map[string]func(*Target, *driver.Plan, int){
		"project":     func(s *Target, _ *driver.Plan, _ int) { s.Project += "x" },
		"environment": func(s *Target, _ *driver.Plan, _ int) { s.Environment += "x" },
		"unit":        func(s *Target, _ *driver.Plan, _ int) { s.Unit += "x" },
		"operation":   func(s *Target, _ *driver.Plan, _ int) { s.Operation = driver.OperationDestroy },
		"key":         func(s *Target, _ *driver.Plan, _ int) { s.Key += "x" },
		"variables":   func(_ *Target, p *driver.Plan, _ int) { p.Variables += "x" },
		"output":      func(_ *Target, p *driver.Plan, _ int) { p.OutputChanges = map[string]digest.Digest{"id": "other"} },
		"no output":   func(_ *Target, p *driver.Plan, _ int) { p.OutputChanges = nil },
		"address":     func(_ *Target, p *driver.Plan, i int) { p.Changes[i].Address += "x" },
		"action":      func(_ *Target, p *driver.Plan, i int) { p.Changes[i].Action = driver.ActionReplace },
		"from":        func(_ *Target, p *driver.Plan, i int) { p.Changes[i].From = "x" },
		"deposed":     func(_ *Target, p *driver.Plan, i int) { p.Changes[i].Deposed = "x" },
		"values":      func(_ *Target, p *driver.Plan, i int) { p.Changes[i].Values += "x" },
		"dropped":     func(_ *Target, p *driver.Plan, i int) { p.Changes = slices.Delete(p.Changes, i, i+1) },
		"doubled":     func(_ *Target, p *driver.Plan, i int) { p.Changes = append(p.Changes, p.Changes[i]) },
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		target, plan := Target{Project: "main", Environment: "prod", Unit: "db", Operation: driver.OperationApply, Key: "key"}, randomPlan(random)
		want := Digest(target, plan)

		random.Shuffle(len(plan.Changes), func(i, j int) { plan.Changes[i], plan.Changes[j] = plan.Changes[j], plan.Changes[i] })
		plan.Text, plan.State = "another text", &driver.NativeState{Serial: seed}
		if Digest(target, plan) != want {
			t.Fatalf("seed %d: the order, the text or the serial changed the digest", seed)
		}
		i := random.IntN(len(plan.Changes))
		for name, alter := range alterations {
			otherSubject, other := target, plan
			other.Changes = slices.Clone(plan.Changes)
			if alter(&otherSubject, &other, i); Digest(otherSubject, other) == want {
				t.Fatalf("seed %d: %s is not in the digest", seed, name)
			}
		}
	}
}
