package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/review"
)

// Plan is what a report shows of a plan.
type Plan struct {
	Target approval.Target
	// Digest and Parts are empty where there is nothing to approve, and Known unless the report can serve as a review.
	Digest digest.Digest
	Parts  map[string]digest.Digest
	Known  map[string]approval.KnownValues
	// Resources is nil for a kind that can't list its changes.
	Resources []Resource
	Changes   *Changes
	Diff      string
	Inert     bool
	Checks    []Check
	// Actions is the plan as a pull request lists it, and Review is nil unless its reviews were counted.
	Actions []string
	Review  *review.Tally
}

// Check is a check's verdict on a plan. Output is masked, and empty for one that passed unless it is always reported.
type Check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Output string `json:"output"`
}

// NewPlan returns a plan's summary, with no digest.
func NewPlan(target approval.Target, plan driver.Plan) *Plan {
	p := &Plan{Target: target, Diff: plan.Text, Inert: plan.Inert}
	if p.Resources, p.Changes = summarize(plan); plan.State == nil {
		p.Resources = nil
	}
	return p
}

// NewPlanToApprove returns a plan's summary with its digests. One for a review also has its known values.
func NewPlanToApprove(target approval.Target, plan driver.Plan, forReview bool) *Plan {
	p := NewPlan(target, plan)
	p.Actions = listActions(target.Operation, plan, p.Resources)
	if p.Digest, p.Parts = approval.Digest(target, plan), approval.Parts(plan); forReview {
		p.Known = approval.Known(plan)
	}
	return p
}

// Resource is one action on one address.
type Resource struct {
	Address string        `json:"address"`
	Action  driver.Action `json:"action"`
	From    string        `json:"from,omitempty"`
	Deposed string        `json:"deposed,omitempty"`
	// Trigger and Config are an invoke's. Config is masked.
	Trigger string       `json:"trigger,omitempty"`
	Config  digest.Value `json:"config,omitzero"`
}

// Changes counts a plan's actions.
type Changes struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Move    int `json:"move"`
	Import  int `json:"import"`
	Forget  int `json:"forget"`
	Invoke  int `json:"invoke,omitempty"`
	Outputs int `json:"outputs"`
}

// Destructive reports whether anything is deleted or replaced.
func (c Changes) Destructive() bool { return c.Delete+c.Replace > 0 }

func (c Changes) String() string {
	var counts []string
	for _, count := range []struct {
		n    int
		what string
	}{
		{c.Delete, "to delete"}, {c.Replace, "to replace"}, {c.Forget, "to forget"}, {c.Invoke, "to invoke"}, {c.Create, "to create"},
		{c.Update, "to update"}, {c.Import, "to import"}, {c.Move, "to move"}, {c.Outputs, "in outputs"},
	} {
		if count.n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count.n, count.what))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "no changes")
}

// summarize lists a plan's actions, the most harmful first, and counts them.
func summarize(plan driver.Plan) ([]Resource, *Changes) {
	order := []driver.Action{
		driver.ActionDelete, driver.ActionReplace, driver.ActionForget, driver.ActionInvoke,
		driver.ActionCreate, driver.ActionUpdate, driver.ActionImport, driver.ActionMove,
	}
	resources := make([]Resource, len(plan.Changes))
	counts := map[driver.Action]int{}
	for i, change := range plan.Changes {
		resources[i] = Resource{Address: change.Address, Action: change.Action, From: change.From, Deposed: change.Deposed, Trigger: change.Trigger, Config: change.Config}
		counts[change.Action]++
	}
	slices.SortStableFunc(resources, func(a, b Resource) int {
		return cmp.Or(slices.Index(order, a.Action)-slices.Index(order, b.Action), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Deposed, b.Deposed))
	})
	return resources, &Changes{
		Create: counts[driver.ActionCreate], Update: counts[driver.ActionUpdate], Replace: counts[driver.ActionReplace],
		Delete: counts[driver.ActionDelete], Move: counts[driver.ActionMove], Import: counts[driver.ActionImport],
		Forget: counts[driver.ActionForget], Invoke: counts[driver.ActionInvoke], Outputs: len(plan.OutputChanges),
	}
}
