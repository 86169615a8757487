package native

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// knownParts is the lists and objects of a plan that nyl reads, or knows to do nothing.
var knownParts = []string{
	"action_invocations", "checks", "configuration", "output_changes", "planned_values", "prior_state",
	"relevant_attributes", "resource_changes", "resource_drift", "variables",
}

// knownActions is what a plan may do with a resource of each mode. Only a managed one is changed.
var knownActions = map[tfjson.ResourceMode][]string{
	modeManaged:   {"no-op", "create", "update", "delete", "forget", "delete create", "create delete", "forget create", "create forget"},
	modeData:      {"no-op", "read", "delete"},
	modeEphemeral: {"no-op", "open"},
}

// filled says whether a JSON value is a list or an object with something in it.
type filled bool

func (f *filled) UnmarshalJSON(text []byte) error {
	*f = (text[0] == '[' || text[0] == '{') && strings.TrimSpace(string(text[1:len(text)-1])) != ""
	return nil
}

// CheckUnderstood refuses a plan that does, or leaves undone, what its summary
// would not show. That part would be applied without having been reviewed.
func (p *Plan) CheckUnderstood() error {
	for _, name := range slices.Sorted(maps.Keys(p.parts)) {
		if bool(p.parts[name]) && !slices.Contains(knownParts, name) {
			return fmt.Errorf("it has %q, which nyl can't review", name)
		}
	}
	switch {
	case p.Errored:
		return errors.New(`it is marked "errored"`)
	case p.Complete != nil && !*p.Complete:
		return errors.New(`it is not marked "complete", so applying it would leave changes undone`)
	}
	for _, r := range p.ResourceChanges {
		known, knownMode := knownActions[r.Mode]
		if !knownMode {
			return fmt.Errorf("it has the mode %q for %s, which nyl doesn't know", r.Mode, r.Address)
		}
		if actions := spell(r.Change.Actions); !slices.Contains(known, actions) {
			return fmt.Errorf("it has the action %q for %s, which nyl doesn't know", actions, r.Address)
		}
	}
	return nil
}

func spell(actions tfjson.Actions) string {
	words := make([]string, len(actions))
	for i, action := range actions {
		words[i] = string(action)
	}
	return strings.Join(words, " ")
}
