package native

import (
	"fmt"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/secret"
)

// invocation is one run of an action block.
type invocation struct {
	tfjson.ActionInvocation
	Config  digest.Value `json:"config_values"`
	Marks   digest.Value `json:"config_sensitive"`
	Unknown digest.Value `json:"config_unknown"`
}

// ActionSecrets returns the sensitive values in the actions' configurations.
func (p *Plan) ActionSecrets() []digest.Value {
	var secrets []digest.Value
	for _, i := range p.Invocations {
		marked{i.Config, i.Marks}.eachSecret(marked{}, func(value digest.Value, _ marked) { secrets = append(secrets, value) })
	}
	return secrets
}

func (i invocation) change(masker *secret.Masker) (driver.Change, error) {
	// It is nil for an action that is run by -invoke, which nyl never asks for.
	lifecycle := i.LifecycleActionTrigger
	if i.Address == "" || lifecycle == nil {
		return driver.Change{}, fmt.Errorf("it invokes the action %q on a trigger that nyl doesn't know", i.Address)
	}
	trigger := eventName(lifecycle.ActionTriggerEvent) + " of " + maskAddress(masker, lifecycle.TriggeringResourceAddress)
	// The two indexes give the order in which a resource's actions run.
	start := digest.Array(digest.String(trigger), digest.Int(lifecycle.ActionTriggerBlockIndex), digest.Int(lifecycle.ActionsListIndex))
	config := change{After: i.Config, AfterMarks: i.Marks, Unknown: i.Unknown}
	after := config.detail(masker).After
	return driver.Change{
		Address: maskAddress(masker, i.Address), Action: driver.ActionInvoke, Trigger: trigger,
		Config: shownConfig(after, i.Marks),
		Values: digest.Of(digest.Array(start, digest.String(string(config.digest(masker))))),
		Detail: driver.Detail{Before: digest.Of(start), After: after},
	}, nil
}

// eventName spells an event as the module does: AfterCreate is after_create.
func eventName(event string) string {
	return strings.ToLower(strings.NewReplacer("Before", "before_", "After", "after_").Replace(event))
}

// shownConfig returns a planned value for a reviewer, without the arguments that
// are not set, and with the tools' own word in place of each sensitive part.
func shownConfig(planned, marks digest.Value) digest.Value {
	switch {
	case marks.IsTrue():
		return digest.String("(sensitive value)")
	case planned.Type() == digest.TypeArray:
		items := make([]digest.Value, 0, planned.Len())
		for step := range steps(planned) {
			items = append(items, shownConfig(childOf(planned, step), childOf(marks, step)))
		}
		return digest.Array(items...)
	case planned.Type() != digest.TypeObject:
		return planned
	}
	fields := map[string]digest.Value{}
	for name, field := range planned.Fields() {
		if !field.IsZero() {
			fields[name] = shownConfig(field, marks.Field(name))
		}
	}
	return digest.Object(fields)
}
