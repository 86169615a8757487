package command

import "nyl/internal/finding"

const (
	// CodeSpec marks a field that can't be used as written, such as a workingDir
	// that is no folder of the source tree. Correct the field.
	CodeSpec finding.Code = "NYL-COMMAND-SPEC"
	// CodeFileUncovered warns of a script that the command runs and whose changes
	// would not make the unit due. Add it to files.
	CodeFileUncovered finding.Code = "NYL-COMMAND-FILE-UNCOVERED"
	// CodeProgram marks a program that can't be started, so nothing ran. Install
	// it, or commit it with its executable bit.
	CodeProgram finding.Code = "NYL-COMMAND-PROGRAM"
	// CodeFailed marks a program that failed or was interrupted. Read its
	// transcript; unless the unit is idempotent, check what it did and run nyl recover.
	CodeFailed finding.Code = "NYL-COMMAND-FAILED"
	// CodeOutputs marks a NYL_OUTPUTS file that is not one JSON object. Correct
	// what the command writes there.
	CodeOutputs finding.Code = "NYL-COMMAND-OUTPUTS"
)
