// Package receipt keeps nyl's own state in Git: a record for each unit, one line
// of history for each environment, and one writer at a time. A write is durable
// when it returns, and is refused if anyone else wrote first.
package receipt

import (
	"crypto/rand"
	"strings"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// Header is state.json: what is recorded of an environment as a whole.
type Header struct {
	FormatVersion int                  `json:"formatVersion"`
	Project       unit.ProjectName     `json:"project"`
	Environment   unit.EnvironmentName `json:"environment"`
	// Folder is the project folder from the worktree root.
	Folder string `json:"folder"`
	// SourceCommit is the commit that was last reconciled.
	SourceCommit git.CommitID `json:"sourceCommit,omitempty"`
	Rules        unit.Rules   `json:"rules,omitzero"`
	// Preview is set in the state of a preview.
	Preview *Tenure `json:"preview,omitempty"`
	// Pass is the latest, if another environment is promoted from this one. Admission is the latest, if Rules has a promotion.
	Pass      *Pass      `json:"pass,omitempty"`
	Admission *Admission `json:"admission,omitempty"`
}

// UID tells apart the incarnations of a unit's name.
type UID string

// Record is all that is known of one unit. A stored Record is never changed in
// place: a change is a copy.
type Record struct {
	Name      unit.Name         `json:"name"`
	UID       UID               `json:"uid"`
	Kind      driver.Kind       `json:"kind"`
	Labels    map[string]string `json:"labels,omitempty"`
	About     unit.About        `json:"about,omitzero"`
	Governing unit.Governing    `json:"governing,omitzero"`
	// Edges names the units of this environment that it was last declared to need.
	Edges []unit.Name `json:"edges,omitempty"`

	// Sent is what the tool was last given. It is nil until then, and the unit owns nothing.
	Sent *Sent `json:"sent,omitempty"`
	// Native is the state seen after the last attempt, failed or not.
	Native *driver.NativeState `json:"native,omitempty"`
	// Revision counts the attempts that set out to change something.
	Revision int      `json:"revision,omitempty"`
	Receipt  *Receipt `json:"receipt,omitempty"`
	// OutputRevisions holds, for each sensitive output that another unit reads, the Revision that last changed it.
	OutputRevisions map[string]int `json:"outputRevisions,omitempty"`
	// Superseded says that an attempt or a repair came after the receipt.
	Superseded bool `json:"superseded,omitempty"`

	Attempt *Attempt `json:"attempt,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Unconfirmed says that an apply was lost, and may have made resources that the
	// native state does not know.
	Unconfirmed     bool             `json:"unconfirmed,omitempty"`
	Hold            *Note            `json:"hold,omitempty"`
	Repair          *Repair          `json:"repair,omitempty"`
	Acknowledgement *Acknowledgement `json:"acknowledgement,omitempty"`
	Rescue          *Rescue          `json:"rescue,omitempty"`
	// Review, if set, says why the next plan needs a reviewed digest.
	Review       string        `json:"review,omitempty"`
	Verification *Verification `json:"verification,omitempty"`
	Retained     bool          `json:"retained,omitempty"`
	Publication  Publication   `json:"publication,omitzero"`
}

// Publication is what is known of the Secret that holds a unit's outputs.
type Publication struct {
	// Secret may exist, in the cluster with the fingerprint Cluster.
	Secret  unit.SecretName `json:"secret,omitzero"`
	Cluster string          `json:"cluster,omitempty"`
	// Current says that it holds the receipt's outputs.
	Current bool `json:"current,omitempty"`
	// Failure is why the last write or deletion failed.
	Failure finding.List `json:"failure,omitempty"`
}

// IsZero reports whether nothing is known.
func (p Publication) IsZero() bool {
	return p.Secret.IsZero() && p.Cluster == "" && !p.Current && len(p.Failure) == 0
}

// LostApply reports whether an apply may have made resources that the native
// state does not know. It takes an open attempt for a lost one.
func (r *Record) LostApply() bool {
	return r.Unconfirmed || r.Attempt != nil && r.Attempt.Operation == driver.OperationApply
}

// UnconfirmedCreates returns the recorded findings that name creates which began and never ended.
func (r *Record) UnconfirmedCreates() (found finding.List) {
	if r.Failure == nil {
		return nil
	}
	for _, f := range r.Failure.Findings {
		if f.Code == driver.CodeCreateUnconfirmed {
			found = append(found, f)
		}
	}
	return found
}

// Sent is enough to run a unit again after its manifest and files are gone.
type Sent struct {
	Spec   unit.Spec     `json:"spec"`
	Bound  unit.Bindings `json:"bound,omitempty"`
	Source Source        `json:"source"`
	Scope  driver.Scope  `json:"scope,omitzero"`
	Traits Traits        `json:"traits,omitzero"`
}

// Traits is what the unit's driver said of it; see driver.Description.
type Traits struct {
	Secrets    []string `json:"secrets,omitempty"`
	Origin     string   `json:"origin,omitempty"`
	Repeatable bool     `json:"repeatable,omitempty"`
	Verifies   bool     `json:"verifies,omitempty"`
	Remains    string   `json:"remains,omitempty"`

	NeedsFormat2 bool `json:"needsFormat2,omitempty"`
}

// Source is the trees that a unit ran from. The sources ref keeps them.
type Source struct {
	Commit git.CommitID `json:"commit,omitempty"`
	Tree   git.TreeID   `json:"tree"`
	Folder string       `json:"folder"`
	// Remote is the tree of a source outside the project.
	Remote git.TreeID `json:"remote,omitempty"`
	// Untracked says that Tree holds untracked files, so it never leaves its clone.
	Untracked bool `json:"untracked,omitempty"`
}

// Inputs is a unit's key, and enough of its parts to say why it changed.
type Inputs struct {
	Key digest.Key `json:"key"`
	// Parts maps each part's name to a short digest of it.
	Parts map[string]string `json:"parts"`
	// Tracked holds the mark that each tracked producer had.
	Tracked map[unit.Name]string `json:"tracked,omitempty"`
}

// Receipt says that a unit was brought to the state that its inputs declare.
type Receipt struct {
	Inputs
	driver.Published
	ToolVersion string    `json:"toolVersion,omitempty"`
	Approval    Approval  `json:"approval"`
	Started     time.Time `json:"started"`
	Finished    time.Time `json:"finished"`
}

// Approval says on whose word a plan was applied.
type Approval struct {
	// By is empty when no one had to approve.
	By     string        `json:"by,omitempty"`
	Digest digest.Digest `json:"digest,omitempty"`
	// Reviewed says that the approver named this digest, or saw this plan.
	Reviewed bool `json:"reviewed"`
	// PullRequest is the one on which it was approved. By then lists its approvers.
	PullRequest int `json:"pullRequest,omitempty"`
}

// AttemptID names an attempt, and its folder on the machine that made it.
type AttemptID string

// Attempt is the intent to change something. It is recorded before the tool
// may, and holds all that its receipt will need.
type Attempt struct {
	ID        AttemptID        `json:"id"`
	Operation driver.Operation `json:"operation"`
	Inputs    Inputs           `json:"inputs,omitzero"`
	Approval  Approval         `json:"approval"`
	By        string           `json:"by"`
	Started   time.Time        `json:"started"`
	// HoldAfter keeps the unit down once a teardown succeeds.
	HoldAfter *Note `json:"holdAfter,omitempty"`
	// Job is nil for an attempt on the machine that nyl ran on.
	Job *Job `json:"job,omitempty"`
}

// Job is the Kubernetes Job that an attempt runs as. With it, any clone can collect the outcome.
type Job struct {
	// Context is the one that the Runner named, if any.
	Context string `json:"context,omitempty"`
	// Server and Authority, a fingerprint of its certificate authority, tell the cluster from others.
	Server    string `json:"server"`
	Authority string `json:"authority,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Failure is why the last run of a unit failed.
type Failure struct {
	Operation    driver.Operation `json:"operation"`
	Key          digest.Key       `json:"key,omitempty"`
	Findings     finding.List     `json:"findings"`
	NonRetryable bool             `json:"nonRetryable,omitempty"`
	// Scope is the state that the failure was fetched in.
	Scope driver.Scope `json:"scope,omitzero"`
	At    time.Time    `json:"at"`
}

// Destroying reports whether it was a teardown that failed.
func (f *Failure) Destroying() bool { return f.Operation == driver.OperationDestroy }

// Note is who did something, why and when.
type Note struct {
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// Repair marks a call of the native tool by hand.
type Repair struct {
	Note
	// Args is masked.
	Args []string `json:"args"`
	// Status is nil until the tool has ended.
	Status *int `json:"status,omitempty"`
}

// Acknowledgement is a person's word, through recover, that a unit may run
// again. It lasts until the next success.
type Acknowledgement struct {
	Note
	// Finding is the state guard's code that was acknowledged, if any, and Scope
	// the only state for which that holds.
	Finding finding.Code `json:"finding,omitempty"`
	Scope   driver.Scope `json:"scope,omitzero"`
}

// Rescue is a native state that its backend refused.
type Rescue struct {
	Attempt AttemptID `json:"attempt"`
	At      time.Time `json:"at"`
	// Sealed says that an encrypted copy is stored beside the record.
	Sealed bool `json:"sealed,omitempty"`
}

// Verification is the last check of a unit against reality.
type Verification struct {
	At    time.Time `json:"at"`
	Drift *Drift    `json:"drift,omitempty"`
	// Failed says that the check itself failed, and Drift is an earlier one's.
	Failed bool `json:"failed,omitempty"`
}

// Drift is how reality differs from a receipt.
type Drift struct {
	Digest  digest.Digest `json:"digest"`
	Summary string        `json:"summary"`
}

// Stamp returns a time as records hold it.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// NewUID returns an id that no incarnation or attempt has had.
func NewUID() UID { return UID(strings.ToLower(rand.Text())) }
