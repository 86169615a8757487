package reconcile

import (
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// conclusion says how a run's turns become its report.
type conclusion struct {
	exitOf func(lifecycle.State) report.ExitCode
	// approveAlone, if set, spells the approval of one unit, for a command that takes none itself.
	approveAlone func(*turn) report.Command
	// ownNextOnly says that no one command carries out what the run found.
	ownNextOnly bool
	// unreadable holds the units whose own inputs are at fault, whatever a check of their recorded source found.
	unreadable unit.Set
	// refused says that reconcile would refuse this commit, so nothing may recommend it.
	refused bool
	// declarationKeys holds those of the units that a plan leaves deferred.
	declarationKeys map[unit.Name]digest.Digest
}

// conclude writes the run's report: its units, its exit status and its next command.
func (r *run) conclude(c conclusion) {
	result, again := r.env.Command.Report, r.again.String()
	repeat, approveAll := r.nextCommands()
	// remedies holds the commands that release the units which this run has left stopped.
	remedies := map[unit.Name]string{}
	for _, name := range r.selected { // producers come first
		t := r.turns[name]
		if t == nil {
			continue
		}
		account := t.account(r.env)
		account.DeclarationKey = c.declarationKeys[name]
		switch remedy := t.decision.Remedy; {
		case remedy == lifecycle.RemedyApprove && c.approveAlone != nil:
			account.Next = c.approveAlone(t).String()
		case remedy == lifecycle.RemedyApprove, remedy == lifecycle.RemedyRepeat, account.Next == again:
			account.Next = repeat.Option("--approve", t.approval).String()
		}
		stopped := slices.IndexFunc(t.needs, func(producer unit.Name) bool { _, ok := remedies[producer]; return ok })
		if t.decision.WaitsForProducer() && stopped >= 0 {
			account.Next, remedies[name] = remedies[t.needs[stopped]], remedies[t.needs[stopped]]
		} else if t.decision.NeedsPerson() && (t.state() != lifecycle.StateHeld || t.executed) {
			remedies[name] = account.Next
		}
		if renamed, ok := r.gate.neighbours.Renames[name]; ok && r.canTakeRecord(renamed) {
			account = account.WithAdviceToMove(renamed, r.env.Command.Commands().Move(r.env.ID(name), renamed))
		}
		if c.refused {
			account = account.WithoutAdviceToApply()
		}
		result.Units[name] = report.NewUnit(account)
		result.ExitCode = result.ExitCode.Worse(t.exit).Worse(c.exitOf(t.state()))
		if c.unreadable[name] {
			result.ExitCode = result.ExitCode.Worse(report.ExitError)
		}
	}
	if !c.refused && !c.ownNextOnly {
		result.Next = approveAll.String()
	}
}

// canTakeRecord reports whether state mv could give a unit of this run another's record: it has never run.
func (r *run) canTakeRecord(id unit.ID) bool {
	record := r.env.Ledger.Get(id.Unit)
	return id.Environment == r.env.Name && (record == nil || record.Sent == nil)
}

// nextCommands returns the command that repeats the run, and the one that
// approves all that waits or carries out a preview, or nil if there is none.
func (r *run) nextCommands() (repeat, approveAll report.Command) {
	repeat, approveAll = slices.Clone(r.again), slices.Clone(r.again)
	waits := false
	for _, name := range slices.Sorted(maps.Keys(r.turns)) {
		t := r.turns[name]
		unused := r.gate.grants.Named[r.env.ID(name)].Flag(name)
		switch {
		case t.approval != "":
			approveAll, waits = append(approveAll, "--approve", t.approval), true
		case unused != "" && !t.state().Settled() && !t.state().Gone():
			// An approval that is yet to be used stays in every command: without its digest, a unit would be unbound.
			repeat, approveAll = append(repeat, "--approve", unused), append(approveAll, "--approve", unused)
		}
	}
	if !waits && !r.hasPlans() {
		approveAll = nil
	}
	return repeat, approveAll
}

// hasPlans reports whether a preview found anything to carry out, and nothing against it.
func (r *run) hasPlans() (found bool) {
	for _, t := range r.turns {
		if !r.preview || t.decision.Findings.HasErrors() {
			return false
		}
		found = found || t.plan != nil && t.plan.Digest != "" && !t.state().Settled()
	}
	return found
}
