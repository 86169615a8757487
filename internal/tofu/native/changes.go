package native

import (
	"cmp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/secret"
)

// Summary returns the plan's changes, output changes and variables. The masker
// must know the plan's Secrets, since the tools copy them to unmarked places.
// It is whole only for a plan that passes CheckUnderstood.
func (p *Plan) Summary(masker *secret.Masker) (driver.Plan, error) {
	summary := driver.Plan{OutputChanges: map[string]digest.Digest{}, OutputDetails: map[string]driver.Detail{}, Variables: p.variablesDigest(masker)}
	for _, resource := range p.ResourceChanges {
		summary.Changes = append(summary.Changes, resource.changes(masker)...)
	}
	for _, invoked := range p.Invocations {
		c, err := invoked.change(masker)
		if err != nil {
			return driver.Plan{}, err
		}
		summary.Changes = append(summary.Changes, c)
	}
	slices.SortFunc(summary.Changes, func(a, b driver.Change) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Deposed, b.Deposed), cmp.Compare(a.Action, b.Action),
			cmp.Compare(a.Trigger, b.Trigger), cmp.Compare(a.Values, b.Values))
	})
	for name, c := range p.OutputChanges {
		if !c.Actions.NoOp() {
			summary.OutputChanges[name] = c.digest(masker)
			// A partial apply may have stored some outputs, so what they start from is left out.
			summary.OutputDetails[name] = driver.Detail{After: c.detail(masker).After}
		}
	}
	return summary, nil
}

// Steps counts, by address, the operations whose end an apply will announce.
func (p *Plan) Steps() map[string]int {
	counts := map[string]int{}
	for _, resource := range p.ResourceChanges {
		for _, action := range resource.Change.Actions {
			if resource.Mode == modeManaged && action != tfjson.ActionNoop && action != tfjson.ActionForget {
				counts[resource.Address]++
			}
		}
	}
	return counts
}

func (r resourceChange) changes(masker *secret.Masker) []driver.Change {
	actions := r.actions()
	if r.Mode != modeManaged || len(actions) == 0 {
		return nil
	}
	values, detail := r.Change.digest(masker), r.Change.detail(masker)
	changes := make([]driver.Change, len(actions))
	for i, action := range actions {
		// A for_each key can be a secret that has lost its mark.
		changes[i] = driver.Change{Address: maskAddress(masker, r.Address), Action: action, Deposed: r.DeposedKey, Values: values, Detail: detail}
		if action == driver.ActionMove {
			changes[i].From = maskAddress(masker, r.PreviousAddress)
		}
	}
	return changes
}

func (r resourceChange) actions() []driver.Action {
	var actions []driver.Action
	if r.PreviousAddress != "" && r.PreviousAddress != r.Address {
		actions = append(actions, driver.ActionMove)
	}
	if !r.Change.Importing.IsZero() {
		actions = append(actions, driver.ActionImport)
	}
	if r.Change.Actions.Replace() {
		return append(actions, driver.ActionReplace)
	}
	for _, action := range r.Change.Actions {
		if action != tfjson.ActionNoop {
			actions = append(actions, driver.Action(action))
		}
	}
	return actions
}

func (c change) digest(masker *secret.Masker) digest.Digest {
	before, after := c.before(), c.after()
	parts := []digest.Value{
		before.hide(after), after.hide(before), before.differences(after),
		trueLeaves(c.BeforeMarks), trueLeaves(c.AfterMarks), trueLeaves(c.Unknown), c.Importing,
	}
	// The order of the actions tells a replacement that creates first from one that doesn't.
	return digest.Of(digest.Array(digest.Strings(c.Actions), masker.MaskValue(digest.Array(parts...))))
}

func (p *Plan) variablesDigest(masker *secret.Masker) digest.Digest {
	variables := map[string]digest.Value{}
	for name, declared := range p.Configuration.Root.Variables {
		if !declared.Sensitive && !declared.Ephemeral {
			variables[name] = masker.MaskValue(p.Variables[name].Value)
		}
	}
	return digest.Of(digest.Object(variables))
}
