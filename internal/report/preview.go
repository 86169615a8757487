package report

import (
	"time"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// Preview is what is told of one preview.
type Preview struct {
	Name        unit.EnvironmentName `json:"name"`
	Template    unit.EnvironmentName `json:"template"`
	ID          unit.PreviewID       `json:"id"`
	PullRequest int                  `json:"pullRequest,omitempty"`
	Created     time.Time            `json:"created,omitzero"`
	Expires     time.Time            `json:"expires,omitzero"`
	// Expired says that gc would take it down.
	Expired bool `json:"expired"`
	// Commit is the one that was last reconciled.
	Commit git.CommitID `json:"commit,omitempty"`
	// Units counts those that have something to tear down.
	Units int           `json:"units"`
	Age   time.Duration `json:"-"`
}
