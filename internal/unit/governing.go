package unit

import (
	"cmp"
	"time"
)

// Governing is the fields that say whether and when a unit may run. They are
// not in its key. Records store them, so their JSON is part of the state format.
type Governing struct {
	Approval Approval `json:"approval,omitzero"`
	// Policy and Checks are the unit's own; its environment's Rules come on top.
	Policy    Policy       `json:"policy,omitempty"`
	Checks    []Check      `json:"checks,omitempty"`
	Sync      *Sync        `json:"sync,omitempty"`
	DependsOn []Dependency `json:"dependsOn,omitempty"`
	// Retain is deletionPolicy: Retain.
	Retain bool `json:"retain,omitempty"`
	// Timeout is zero for the default.
	Timeout     Duration `json:"timeout,omitempty"`
	Passthrough []string `json:"passthrough,omitempty"`
	// Credentials has those of the unit's ProviderConfigs, and then its own.
	Credentials []Credentials `json:"credentials,omitempty"`
	Retry       *Retry        `json:"retry,omitempty"`
	// Runner is empty for the machine that nyl runs on.
	Runner  RunnerName `json:"runner,omitempty"`
	Publish Publish    `json:"publish,omitzero"`
}

// TimeLimit returns the Timeout, or the default.
func (g Governing) TimeLimit() time.Duration { return cmp.Or(time.Duration(g.Timeout), time.Hour) }

// Credentials is a command that prints variables for one execution.
type Credentials struct {
	Command []string `json:"command"`
	// Config names the ProviderConfig that has it. It is empty for the unit's own.
	Config string `json:"config,omitempty"`
}

// Rules is what an environment imposes on all its units.
type Rules struct {
	Policy        Policy     `json:"policy,omitempty"`
	Checks        []Check    `json:"checks,omitempty"`
	ProtectedRefs []string   `json:"protectedRefs,omitempty"`
	Promotion     *Promotion `json:"promotion,omitempty"`
	Review        *Review    `json:"review,omitempty"`
}

// Approval says who releases a unit. The zero Approval is auto.
type Approval struct {
	Manual bool `json:"manual,omitempty"`
	// BindPlan is bind: plan; otherwise the approval is of the desired state.
	BindPlan      bool `json:"bindPlan,omitempty"`
	RequireDigest bool `json:"requireDigest,omitempty"`
}

// Policy bounds the actions that a plan may hold. Aliases are resolved, and the
// empty Policy is PolicyFullControl.
type Policy string

// The policies, from the strictest.
const (
	PolicyObserve     Policy = "observe"
	PolicyCreateOnly  Policy = "create-only"
	PolicyApply       Policy = "apply"
	PolicyFullControl Policy = "full-control"
)

// Stricter returns the one of two policies that allows less.
func (p Policy) Stricter(other Policy) Policy {
	for _, policy := range []Policy{PolicyObserve, PolicyCreateOnly, PolicyApply} {
		if p == policy || other == policy {
			return policy
		}
	}
	return PolicyFullControl
}

// Check is a command that judges a native plan.
type Check struct {
	Name    string   `json:"name"`
	Command []string `json:"command"`
	// Advisory is severity: warning, and AlwaysReported is report: always.
	Advisory       bool `json:"advisory,omitempty"`
	AlwaysReported bool `json:"alwaysReported,omitempty"`
}

// Sync is a unit's schedule of drift checks. It has a Period or a Schedule.
type Sync struct {
	Period   Duration `json:"period,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	Timezone string   `json:"timezone,omitempty"`
	// Policy bounds repairs. It is never empty.
	Policy Policy `json:"policy"`
}

// Dependency is one dependsOn entry.
type Dependency struct {
	Unit  Name `json:"unit"`
	Track bool `json:"track,omitempty"`
}

// Duration is a span of time, stored as text such as "1h30m0s".
type Duration time.Duration

// MarshalText writes the span as text.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (d *Duration) UnmarshalText(text []byte) error {
	span, err := time.ParseDuration(string(text))
	*d = Duration(span)
	return err
}

// Stricter returns the rule that demands all that either does.
func (a Approval) Stricter(other Approval) Approval {
	switch {
	case !a.Manual:
		return other
	case !other.Manual:
		return a
	}
	// Binding to the plan lets an empty plan pass, so it is the stricter only where a digest is demanded.
	digest := a.RequireDigest || other.RequireDigest
	return Approval{Manual: true, BindPlan: digest || a.BindPlan && other.BindPlan, RequireDigest: digest}
}
