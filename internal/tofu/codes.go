package tofu

import (
	"nyl/internal/finding"
)

const (
	// CodeToolMissing means that terraform or tofu is not installed where nyl looks. Install it.
	CodeToolMissing finding.Code = "NYL-TOFU-TOOL-MISSING"
	// CodeVersionMismatch means that no installed tool has the version that the
	// unit pins. Install that version, or change `version`.
	CodeVersionMismatch finding.Code = "NYL-TOFU-VERSION-MISMATCH"
	// CodeVersionUnsupported means that the installed tool is older than nyl
	// supports. It is a warning for one that is newer than nyl was tested with.
	CodeVersionUnsupported finding.Code = "NYL-TOFU-VERSION-UNSUPPORTED"
	// CodeCheckBlock warns that a check block of the module fails.
	CodeCheckBlock finding.Code = "NYL-TOFU-CHECK"
	// CodeStateOutdated warns that the stored state lags behind the module, and
	// that the observe policy or adopt keeps nyl from writing it.
	CodeStateOutdated finding.Code = "NYL-TOFU-STATE-OUTDATED"
	// CodeFailed means that a command of the tool failed. The message holds its
	// diagnostics; the next run tries again.
	CodeFailed finding.Code = "NYL-TOFU-FAILED"
	// CodeUnreadable means that nyl can't read the plan or state that the tool
	// printed. Look for a wrapper on PATH that alters the output, or upgrade nyl.
	CodeUnreadable finding.Code = "NYL-TOFU-UNREADABLE"
	// CodeStateLocked means that another run holds the native state's lock. Wait
	// for it, or release a dead run's lock with `nyl exec -- force-unlock`; then `nyl recover --retry`.
	CodeStateLocked finding.Code = "NYL-TOFU-STATE-LOCKED"
	// CodeStateUnsaved means that the backend refused the state after an apply.
	// Repair the backend and push the rescued state with `nyl exec -- state push`.
	CodeStateUnsaved finding.Code = "NYL-TOFU-STATE-UNSAVED"
	// CodeCheckoutPath warns that a plan holds the checkout's path, so its digest
	// differs between machines. Drop abspath() and path.cwd, or set project.runDir.
	CodeCheckoutPath finding.Code = "NYL-TOFU-CHECKOUT-PATH"
	// CodeNotReadOnly means that `nyl inspect` was given a subcommand or a flag that
	// may write the state. Use `nyl exec` for it.
	CodeNotReadOnly finding.Code = "NYL-TOFU-NOT-READ-ONLY"
	// CodeRelay warns that the provider relay met a fault, which changed no result.
	CodeRelay finding.Code = "NYL-TOFU-RELAY"
	// CodeStateLimit means that a state is near, or would pass, the 1 MiB that a
	// Kubernetes Secret holds. Split the unit, or move it to another backend.
	CodeStateLimit finding.Code = "NYL-TOFU-STATE-LIMIT"
	// CodeStateChunked means that a state is split over several Kubernetes
	// Secrets and can't be read whole. Shrink or move it with Terraform, or restore the lost part.
	CodeStateChunked finding.Code = "NYL-TOFU-STATE-CHUNKED"
)
