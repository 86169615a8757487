package report

import (
	"time"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// Lag is how far an environment is behind the one that it is promoted from.
type Lag struct {
	From unit.EnvironmentName `json:"from"`
	// Commit is the one that it last took, and Hotfix says that it did so without a proof.
	Commit git.CommitID `json:"commit,omitempty"`
	Hotfix bool         `json:"hotfix,omitempty"`
	// Behind counts the commits that have passed in From since, and Since is when the first of them did.
	Behind int       `json:"behind"`
	Since  time.Time `json:"since,omitzero"`
	// Proven is the newest of them that is proven, and NextProof is when the next soak ends.
	Proven    git.CommitID `json:"proven,omitempty"`
	NextProof time.Time    `json:"nextProof,omitzero"`
}
