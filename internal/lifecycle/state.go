package lifecycle

// State is where a unit stands. The names are part of the public contract.
type State string

// The states.
const (
	StateCurrent          State = "current"
	StateDue              State = "due"
	StateBlocked          State = "blocked"
	StateDeferred         State = "deferred"
	StateAwaitingApproval State = "awaiting-approval"
	StateRunning          State = "running"
	StateFailed           State = "failed"
	StateUncertain        State = "uncertain"
	StateDrifted          State = "drifted"
	StateHeld             State = "held"
	StatePendingTeardown  State = "pending-teardown"
	StateRetained         State = "retained"
	StateRemoved          State = "removed"
)

// States lists every state.
func States() []State {
	return []State{
		StateCurrent, StateDue, StateBlocked, StateDeferred, StateAwaitingApproval, StateRunning, StateFailed,
		StateUncertain, StateDrifted, StateHeld, StatePendingTeardown, StateRetained, StateRemoved,
	}
}

// Settled reports whether a unit's receipt carries its present key.
func (s State) Settled() bool { return s == StateCurrent || s == StateDrifted }

// Gone reports whether a unit has left and needs nothing more.
func (s State) Gone() bool { return s == StateRetained || s == StateRemoved }

// Action is what a run would do with a unit.
type Action int

// The actions.
const (
	ActionNone Action = iota
	ActionApply
	// ActionRefresh plans a unit whose receipt is current.
	ActionRefresh
	ActionTeardown
	// ActionDrop deletes a record that owns nothing.
	ActionDrop
)

// Remedy is what a person must do to get a unit going again.
type Remedy int

// The remedies.
const (
	RemedyNone Remedy = iota
	RemedyRecover
	RemedyResume
	RemedyRefresh
	// RemedyRepeat is to give the same command again.
	RemedyRepeat
	// RemedyApprove is to give it again with an approval of the plan.
	RemedyApprove
	// RemedyEdit is a change that no command of nyl's can make.
	RemedyEdit
)
