package receipt

import "nyl/internal/finding"

const (
	// CodeBusy says that another run is writing the environment. Wait for it, or
	// break its lease if it is dead.
	CodeBusy finding.Code = "NYL-STATE-BUSY"
	// CodeLeaseLost says that this run may write no more: its lease was taken, or
	// could not be renewed. Run the command again.
	CodeLeaseLost finding.Code = "NYL-LEASE-LOST"
	// CodeFormat says that a newer nyl wrote the state. Upgrade.
	CodeFormat finding.Code = "NYL-STATE-FORMAT"
	// CodeRewound says that the state ref has lost commits that this clone saw,
	// or is gone. Restore the ref, or accept the loss.
	CodeRewound finding.Code = "NYL-STATE-REWOUND"
	// CodeDamaged says that a file of the state can't be read. Commit a sound
	// version on top of the state ref.
	CodeDamaged finding.Code = "NYL-STATE-DAMAGED"
	// CodeForeign says that another project wrote the state, or that this one's name
	// changed. Give each project a name of its own, and keep it.
	CodeForeign finding.Code = "NYL-STATE-FOREIGN"
	// CodeUninitialised says that state.repository holds nothing of the project, or
	// that local state waits to be published. Correct the setting, or run `nyl state init`.
	CodeUninitialised finding.Code = "NYL-STATE-UNINITIALISED"
	// CodeDiverged says that an environment has both a local and a shared state.
	// Give one of them up.
	CodeDiverged finding.Code = "NYL-STATE-DIVERGED"
	// CodeWrite says that the state could not be written. Restore write access,
	// and run the command again.
	CodeWrite finding.Code = "NYL-STATE-WRITE"
	// CodeSourceLost says that a tree that a unit ran from is not to be had. Use the
	// clone that holds it, or name another source.
	CodeSourceLost finding.Code = "NYL-STATE-SOURCE-LOST"
	// CodeRescue says that a rescued state can't be sealed, found or opened. Check
	// the recipients and the identity.
	CodeRescue finding.Code = "NYL-STATE-RESCUE"
)
