// Package report holds the result of a command: the Report, its exit status, and
// the commands that it names as the next ones. Views show it, and no run decides by it.
package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// Report is the result of a command. Its JSON is part of the public contract.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Command is the command's words, such as "plan" or "state mv".
	Command     string               `json:"command"`
	Project     unit.ProjectName     `json:"project"`
	Environment unit.EnvironmentName `json:"environment"`
	ExitCode    ExitCode             `json:"exitCode"`
	Findings    finding.List         `json:"findings"`
	Units       map[unit.Name]*Unit  `json:"units"`
	// Environments holds each one's own report, in a command of several, and Order has their names with producers first.
	Environments map[unit.EnvironmentName]*Report `json:"environments,omitempty"`
	Order        []unit.EnvironmentName           `json:"-"`
	// Commit is the one that promote chose.
	Commit git.CommitID `json:"commit,omitempty"`
	// Lag is set by status, for an environment with a promotion rule.
	Lag *Lag `json:"lag,omitempty"`
	// Messages says what a command did that is not about one unit's state.
	Messages []string `json:"messages,omitempty"`
	// Next is the command that approves all that waits, or carries out this plan.
	Next    string         `json:"next,omitempty"`
	History []HistoryEntry `json:"history,omitempty"`
	// Previews is set by nyl preview up and list.
	Previews []Preview `json:"previews,omitzero"`
	Version  string    `json:"version,omitempty"`
}

// The identity of a Report document.
const (
	APIVersion = "gitops.nyl/v1"
	Kind       = "Report"
)

// New returns an empty report.
func New(command string) *Report {
	return &Report{APIVersion: APIVersion, Kind: Kind, Command: command, Findings: finding.List{}, Units: map[unit.Name]*Unit{}}
}

// Names returns the reported units' names in order.
func (r *Report) Names() []unit.Name { return slices.Sorted(maps.Keys(r.Units)) }

// Sayf adds a message.
func (r *Report) Sayf(format string, args ...any) {
	r.Messages = append(r.Messages, fmt.Sprintf(format, args...))
}

// Note returns findings as an error if they hold one, and otherwise adds them as warnings.
func (r *Report) Note(findings finding.List) error {
	if findings = findings.Distinct(); findings.HasErrors() {
		return findings
	}
	r.Warn(findings...)
	return nil
}

// Warn adds findings that do not stop the command.
func (r *Report) Warn(findings ...finding.Finding) {
	if len(findings) == 0 {
		return
	}
	for _, f := range findings {
		r.Findings = append(r.Findings, f.AsWarning())
	}
	r.Findings = r.Findings.Distinct()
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

// Listed is what nyl get environments says of one.
type Listed struct {
	// Declared says that a manifest has it, and Recorded that the state does.
	Declared bool `json:"declared"`
	Recorded bool `json:"recorded"`
	// Template says that previews are made from it, and that it is never run itself.
	Template bool `json:"template,omitempty"`
}
