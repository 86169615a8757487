package driver

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// Action is what a plan does to one resource.
type Action string

// The actions.
const (
	ActionCreate  Action = "create"
	ActionUpdate  Action = "update"
	ActionReplace Action = "replace"
	ActionDelete  Action = "delete"
	ActionMove    Action = "move"
	ActionImport  Action = "import"
	ActionForget  Action = "forget"
	// ActionInvoke runs a provider's action, whose effects no plan can list.
	ActionInvoke Action = "invoke"
)

// Change is one action on one resource. A resource that is moved or imported
// and also altered has a Change for each.
type Change struct {
	Address string `json:"address"`
	Action  Action `json:"action"`
	// From is the old address of a move.
	From string `json:"from,omitempty"`
	// Deposed names an object that a failed replacement left behind.
	Deposed string `json:"deposed,omitempty"`
	// Values is a digest of the values before and after, with the sensitive ones masked.
	Values digest.Digest `json:"values"`
	// Trigger says what sets off an invoke, and Config is its configuration, masked.
	Trigger string       `json:"trigger,omitempty"`
	Config  digest.Value `json:"config,omitzero"`
	Detail  Detail       `json:"detail,omitzero"`
}

// Detail is a change's values in a form that can be compared with those of a
// later plan, which may know more of them. It is in no change digest.
type Detail struct {
	// Before is a digest of all that the change starts from.
	Before digest.Digest `json:"before,omitempty"`
	// After is masked, and holds Unknown wherever only the apply can tell.
	After digest.Value `json:"after,omitzero"`
}

// Unknown stands for a value that is not known until the apply.
var Unknown = digest.Object(map[string]digest.Value{"(unknown)": digest.Bool(true)})

// Plan is what an execution would do. It holds no sensitive value.
type Plan struct {
	Changes []Change `json:"changes,omitempty"`
	// OutputChanges is a digest of each changing output's masked values, by name.
	OutputChanges map[string]digest.Digest `json:"outputChanges,omitempty"`
	// OutputDetails has the same names.
	OutputDetails map[string]Detail `json:"outputDetails,omitempty"`
	// Variables is a digest of the masked input variables as the plan saw them.
	Variables digest.Digest `json:"variables,omitempty"`
	// Opaque says that something would change, but that the kind can't list it.
	// Under OperationVerify it means drift.
	Opaque bool `json:"opaque,omitempty"`
	// Inert says that Apply will only read. An empty plan is not inert when
	// applying it would change the stored state.
	Inert bool `json:"inert,omitempty"`
	// Unrepeatable, if set, says why no two plans of the unit can be alike.
	Unrepeatable string `json:"unrepeatable,omitempty"`
	// Known holds the declared, non-sensitive outputs that are known in full.
	Known Published `json:"known,omitzero"`
	// State is nil for a kind without one.
	State *NativeState `json:"state,omitempty"`
	// Text is the readable diff, masked.
	Text     string       `json:"text,omitempty"`
	Warnings finding.List `json:"warnings,omitempty"`
	// NativeFile is a private file with the tool's own JSON. It stays in the worker.
	NativeFile string `json:"-"`
}

// Empty reports whether the plan changes nothing.
func (p Plan) Empty() bool { return !p.Opaque && len(p.Changes) == 0 && len(p.OutputChanges) == 0 }

// Creates reports whether the plan makes a new object, also as a replacement.
func (p Plan) Creates() bool {
	return slices.ContainsFunc(p.Changes, func(change Change) bool {
		return change.Action == ActionCreate || change.Action == ActionReplace
	})
}
