package worker

import (
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// CodeTimeout marks an execution that took longer than its unit's timeout. Find
// what it waited for, or raise spec.timeout.
const CodeTimeout finding.Code = "NYL-TIMEOUT"

// CodeWorkerLost marks a worker process that was killed or crashed. If it was
// applying, check the native state and its lock before running the unit again.
const CodeWorkerLost finding.Code = "NYL-WORKER-LOST"

// CodeWorkerSetup marks a worker that could not get its process or its folders.
// Make room in, or give access to, the folder that the message names.
const CodeWorkerSetup finding.Code = "NYL-WORKER-SETUP"

// CodeExecution marks a failure for which the unit's kind has no code of its
// own. The message and the unit's transcript give the cause.
const CodeExecution finding.Code = "NYL-EXECUTION-FAILED"

func setupFault(what string, err error) finding.Finding {
	return finding.Errorf(CodeWorkerSetup, "can't %s: %v", what, err).
		WithHint("check the free space, the permissions and the limits on processes and open files")
}

func lostFault(format string, args ...any) finding.Finding {
	return finding.Errorf(CodeWorkerLost, format, args...).
		WithHint("a tool that is killed may leave its state unsaved and locked")
}

func interruptedFault() finding.Finding {
	return finding.Errorf(driver.CodeInterrupted, "the run was interrupted")
}
