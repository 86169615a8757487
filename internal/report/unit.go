package report

import (
	"fmt"
	"slices"
	"time"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/review"
	"nyl/internal/unit"
)

// Unit is one unit's part of a Report.
type Unit struct {
	Kind  driver.Kind     `json:"kind"`
	State lifecycle.State `json:"state"`
	// Adoption is set by adopt alone.
	Adoption lifecycle.Adoption `json:"adoption,omitempty"`
	// Description and Annotations come from its metadata.
	Description string            `json:"description,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Executed says that this command gave the unit a new receipt, tore it down, or tried to.
	Executed bool     `json:"executed"`
	Reasons  []string `json:"reasons"`
	// Next is the command that gets the unit going again.
	Next string `json:"next,omitempty"`
	// Needs names the units that it depends on.
	Needs []unit.Name `json:"needs,omitempty"`
	// Reads names those of other environments as ENV/UNIT, in a command of several.
	Reads        []unit.Name `json:"reads,omitempty"`
	ExecutionKey digest.Key  `json:"executionKey,omitempty"`

	// DeclarationKey stands for the own spec and files of a unit that a plan leaves deferred.
	DeclarationKey digest.Digest `json:"declarationKey,omitempty"`
	// These are set when the unit was planned. A kind that can't list its changes has no Resources.
	Operation    driver.Operation                `json:"operation,omitempty"`
	ChangeDigest digest.Digest                   `json:"changeDigest,omitempty"`
	Changes      *Changes                        `json:"changes,omitempty"`
	Resources    []Resource                      `json:"resources,omitzero"`
	DigestParts  map[string]digest.Digest        `json:"digestParts,omitempty"`
	KnownValues  map[string]approval.KnownValues `json:"knownValues,omitempty"`
	Checks       []Check                         `json:"checks,omitempty"`
	// Review is set for a plan that needs an approval, in a command that reads pull requests.
	Review *review.Tally `json:"review,omitempty"`
	// Actions is the plan as a pull request lists it.
	Actions []string `json:"-"`
	// Diff is the tool's readable plan, masked.
	Diff string `json:"-"`
	// Inert says that applying the plan only reads.
	Inert bool `json:"-"`

	Findings finding.List `json:"findings"`

	// These come from the record.
	Approval     *receipt.Approval       `json:"approval,omitempty"`
	LastSuccess  time.Time               `json:"lastSuccess,omitzero"`
	LastVerified time.Time               `json:"lastVerified,omitzero"`
	Drift        *receipt.Drift          `json:"drift,omitempty"`
	NativeState  *driver.NativeState     `json:"nativeState,omitempty"`
	Outputs      map[string]digest.Value `json:"-"`
	// StateLimit is how many bytes of it the backend can store, or zero for any number.
	StateLimit int `json:"-"`
	// SecretPending says that the Secret of publish is yet to be written or deleted.
	SecretPending bool `json:"secretPending,omitempty"`

	// Elapsed is how long this command worked on the unit.
	Elapsed time.Duration `json:"-"`
}

// Account is all that is to be told of a unit.
type Account struct {
	Kind     driver.Kind
	About    unit.About
	Needs    []unit.Name
	Reads    []unit.ID
	Decision lifecycle.Decision
	Adoption lifecycle.Adoption
	// Record is nil for a unit that has none, and Plan for one that was not planned.
	Record         *receipt.Record
	Plan           *Plan
	Next           string
	Executed       bool
	Elapsed        time.Duration
	DeclarationKey digest.Digest
	StateLimit     int
	SecretPending  bool
}

// Exit returns the exit status that the unit calls for. A Secret that is behind counts as due work.
func (a Account) Exit(exitOf func(lifecycle.State) ExitCode) ExitCode {
	if a.SecretPending {
		return exitOf(lifecycle.StateDue)
	}
	return exitOf(a.Decision.State)
}

// WithoutAdviceToApply returns the account for a commit that reconcile would refuse.
func (a Account) WithoutAdviceToApply() Account {
	if state := a.Decision.State; state == lifecycle.StatePendingTeardown || state == lifecycle.StateDue || state == lifecycle.StateAwaitingApproval {
		a.Next = ""
	}
	return a
}

// WithAdviceToMove points a leaving unit that may have been renamed to state mv, rather than to its teardown.
func (a Account) WithAdviceToMove(renamed unit.ID, move Command) Account {
	if a.Decision.State == lifecycle.StatePendingTeardown && a.Plan == nil {
		reason := fmt.Sprintf("the new unit %s has its kind and source; if that is no rename, run: %s", renamed.Unit, a.Next)
		a.Next, a.Decision.Reasons = move.String(), append(slices.Clip(a.Decision.Reasons), reason)
	}
	return a
}

// NewUnit writes a unit's part of a report. Nothing else does.
func NewUnit(a Account) *Unit {
	d := a.Decision
	u := &Unit{
		Kind: a.Kind, State: d.State, Adoption: a.Adoption, Executed: a.Executed, Next: a.Next, Needs: a.Needs, Elapsed: a.Elapsed,
		Reasons: append([]string{}, d.Reasons...), Findings: append(finding.List{}, d.Findings...),
		ExecutionKey: d.Key, DeclarationKey: a.DeclarationKey, Description: a.About.Description, Annotations: a.About.Annotations,
		StateLimit: a.StateLimit, SecretPending: a.SecretPending,
	}
	for _, producer := range a.Reads {
		u.Reads = append(u.Reads, producer.Qualified())
	}
	if p := a.Plan; p != nil {
		u.Operation, u.ExecutionKey, u.Diff, u.Inert = p.Target.Operation, p.Target.Key, p.Diff, p.Inert
		u.ChangeDigest, u.DigestParts, u.KnownValues = p.Digest, p.Parts, p.Known
		u.Resources, u.Changes, u.Checks, u.Actions, u.Review = p.Resources, p.Changes, p.Checks, p.Actions, p.Review
	}
	r := a.Record
	if r == nil {
		return u
	}
	if u.NativeState = r.Native; r.Receipt != nil {
		u.LastSuccess, u.Approval, u.Outputs = r.Receipt.Finished, &r.Receipt.Approval, r.Receipt.Outputs
	}
	if r.Verification != nil {
		u.LastVerified, u.Drift = r.Verification.At, r.Verification.Drift
	}
	return u
}
