package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Report is the result of a command. Its JSON is part of the public contract.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Command is the command's words, such as "plan" or "state mv".
	Command     string                    `json:"command"`
	Project     unit.ProjectName          `json:"project"`
	Environment unit.EnvironmentName      `json:"environment"`
	ExitCode    ExitCode                  `json:"exitCode"`
	Findings    finding.List              `json:"findings"`
	Units       map[unit.Name]*UnitReport `json:"units"`
	// Messages says what a command did that is not about one unit's state.
	Messages []string `json:"messages,omitempty"`
	// Next is the command that approves all that waits, or carries out this plan.
	Next    string         `json:"next,omitempty"`
	History []HistoryEntry `json:"history,omitempty"`
	Version string         `json:"version,omitempty"`
}

// The identity of a Report document.
const (
	reportAPIVersion = "gitops.nyl/v1"
	reportKind       = "Report"
)

// NewReport returns an empty report.
func NewReport(command string) *Report {
	return &Report{APIVersion: reportAPIVersion, Kind: reportKind, Command: command, Findings: finding.List{}, Units: map[unit.Name]*UnitReport{}}
}

// Names returns the reported units' names in order.
func (r *Report) Names() []unit.Name { return slices.Sorted(maps.Keys(r.Units)) }

// Sayf adds a message.
func (r *Report) Sayf(format string, args ...any) {
	r.Messages = append(r.Messages, fmt.Sprintf(format, args...))
}

// hasPlans reports whether a preview found anything to carry out, and nothing against it.
func (r *Report) hasPlans() (found bool) {
	for _, u := range r.Units {
		if u.Findings.HasErrors() {
			return false
		}
		found = found || u.ChangeDigest != "" && !u.State.Settled()
	}
	return found
}

// UnitReport is one unit's part of a Report.
type UnitReport struct {
	Kind  driver.Kind     `json:"kind"`
	State lifecycle.State `json:"state"`
	// Executed says that this command gave the unit a new receipt, tore it down, or tried to.
	Executed bool     `json:"executed"`
	Reasons  []string `json:"reasons"`
	// Next is the command that gets the unit going again.
	Next string `json:"next,omitempty"`
	// Needs names the units that it depends on.
	Needs        []unit.Name `json:"needs,omitempty"`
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
	// Diff is the tool's readable plan, masked.
	Diff string `json:"-"`
	// Inert says that applying the plan only reads.
	Inert bool `json:"-"`

	Findings finding.List `json:"findings"`

	// These come from the record.
	Approval     *receipt.Approval   `json:"approval,omitempty"`
	LastSuccess  time.Time           `json:"lastSuccess,omitzero"`
	LastVerified time.Time           `json:"lastVerified,omitzero"`
	Drift        *receipt.Drift      `json:"drift,omitempty"`
	NativeState  *driver.NativeState `json:"nativeState,omitempty"`

	// Elapsed is how long this command worked on the unit.
	Elapsed time.Duration `json:"-"`

	exit ExitCode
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
	count := map[driver.Action]int{}
	for i, change := range plan.Changes {
		resources[i] = Resource{Address: change.Address, Action: change.Action, From: change.From, Deposed: change.Deposed, Trigger: change.Trigger, Config: change.Config}
		count[change.Action]++
	}
	slices.SortStableFunc(resources, func(a, b Resource) int {
		return cmp.Or(slices.Index(order, a.Action)-slices.Index(order, b.Action), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Deposed, b.Deposed))
	})
	return resources, &Changes{
		Create: count[driver.ActionCreate], Update: count[driver.ActionUpdate], Replace: count[driver.ActionReplace],
		Delete: count[driver.ActionDelete], Move: count[driver.ActionMove], Import: count[driver.ActionImport],
		Forget: count[driver.ActionForget], Invoke: count[driver.ActionInvoke], Outputs: len(plan.OutputChanges),
	}
}

// HistoryEntry is one event of the audit trail.
type HistoryEntry struct {
	Commit  git.CommitID `json:"commit"`
	At      time.Time    `json:"at"`
	By      string       `json:"by"`
	Units   []unit.Name  `json:"units"`
	Summary string       `json:"summary"`
	Details string       `json:"details,omitempty"`
}
