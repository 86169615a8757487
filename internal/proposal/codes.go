package proposal

import "nyl/internal/finding"

const (
	// CodeUndecided warns of something that could not be decided. Complete the
	// unit as the hint says before its first run.
	CodeUndecided finding.Code = "NYL-INIT-UNDECIDED"
	// CodeKind marks a --kind whose units can't be discovered. Name another.
	CodeKind finding.Code = "NYL-INIT-KIND"
	// CodeWrite marks a file that could not be made, or that has appeared
	// meanwhile. Nothing was written: remove the cause and run the command again.
	CodeWrite finding.Code = "NYL-INIT-WRITE"
)
