package reconcile

import (
	"maps"
	"slices"

	"nyl/internal/approval"
	"nyl/internal/engine"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// conclusion says how a command's turns become its report.
type conclusion struct {
	// again is this command, less its approvals of single units, which are in named.
	again report.Command
	named map[unit.ID]approval.Grant

	exitOf func(lifecycle.State) report.ExitCode
	// approveAlone, if set, spells the approval of one unit, for a command that takes none itself.
	approveAlone func(*engine.Environment, *turn) report.Command
	// ownNextOnly says that no one command carries out what the run found.
	ownNextOnly bool
}

// runsOf returns the runs of some procedures.
func runsOf[P procedure](procedures []P) []*run {
	runs := make([]*run, len(procedures))
	for i, p := range procedures {
		runs[i] = p.base()
	}
	return runs
}

// write writes the runs' reports: their units, their exit statuses and the next command.
func (c conclusion) write(runs ...*run) {
	if len(runs) == 0 {
		return
	}
	var all engine.Environments
	byName, refused := map[unit.EnvironmentName]*run{}, false
	for _, r := range runs {
		all, byName[r.env.Name], refused = append(all, r.env), r, refused || r.refused
	}
	repeat, approveAll := c.nextCommands(all.Command(), byName)
	// remedies holds the commands that release the units which this run has left stopped.
	remedies := map[unit.ID]string{}
	for _, id := range inOrderOfRemedies(all, runs) {
		r := byName[id.Environment]
		t := r.turns[id.Unit]
		account := t.account(r.env)
		switch remedy := t.decision.Remedy; {
		case t.next != nil:
			account.Next = t.next.String()
		case remedy == lifecycle.RemedyApprove && c.approveAlone != nil:
			account.Next = c.approveAlone(r.env, t).String()
		case remedy == lifecycle.RemedyApprove, remedy == lifecycle.RemedyRepeat, account.Next == c.again.String():
			account.Next = repeat.Option("--approve", t.approval).String()
		}
		if t.decision.WaitsForProducer() {
			producers := r.env.Producers(id.Unit)
			if at := slices.IndexFunc(producers, func(producer unit.ID) bool { _, ok := remedies[producer]; return ok }); at >= 0 {
				account.Next, remedies[id] = remedies[producers[at]], remedies[producers[at]]
			}
		} else if t.decision.NeedsPerson() && (t.state() != lifecycle.StateHeld || t.executed) {
			remedies[id] = account.Next
		}
		r.report(t, account, account.Exit(c.exitOf))
	}
	if !refused && !c.ownNextOnly {
		all.Command().Report.Next = approveAll.String()
	}
}

// inOrderOfRemedies returns the units that have a turn, with producers first.
func inOrderOfRemedies(all engine.Environments, runs []*run) (ids []unit.ID) {
	left := map[unit.ID]bool{}
	for _, r := range runs {
		for name := range r.turns {
			left[r.env.ID(name)] = true
		}
	}
	for _, id := range all.Units() {
		if left[id] {
			ids = append(ids, id)
			delete(left, id)
		}
	}
	// The rest have just lost their records.
	return append(ids, slices.SortedFunc(maps.Keys(left), unit.ID.Compare)...)
}

// report puts a unit into its environment's report.
func (r *run) report(t *turn, account report.Account, exit report.ExitCode) {
	if renamed, ok := r.gate.neighbours.Renames[t.name]; ok && r.canTakeRecord(renamed) {
		account = account.WithAdviceToMove(renamed, r.env.Command.Commands().Move(r.env.ID(t.name), renamed))
	}
	if r.refused {
		account = account.WithoutAdviceToApply()
	}
	result := r.env.Report()
	result.Units[t.name], result.ExitCode = report.NewUnit(account), result.ExitCode.Worse(t.exit).Worse(exit)
}

// canTakeRecord reports whether state mv could give a unit of this run another's record: it has never run.
func (r *run) canTakeRecord(id unit.ID) bool {
	record := r.env.Ledger.Get(id.Unit)
	return id.Environment == r.env.Name && (record == nil || record.Sent == nil)
}

// nextCommands returns the command that repeats the run, and the one that
// approves all that waits or carries out a preview, or nil if there is none.
func (c conclusion) nextCommands(command *engine.Command, runs map[unit.EnvironmentName]*run) (repeat, approveAll report.Command) {
	repeat, approveAll = slices.Clone(c.again), slices.Clone(c.again)
	// An environment that has stopped has no turns, and has used none of its approvals.
	turns := map[unit.ID]*turn{}
	for id := range c.named {
		turns[id] = &turn{}
	}
	for _, r := range runs {
		for name, t := range r.turns {
			turns[r.env.ID(name)] = t
		}
	}
	waits := false
	for _, id := range slices.SortedFunc(maps.Keys(turns), unit.ID.Compare) {
		t, unused := turns[id], c.named[id].Flag(command.Label(id))
		switch {
		case t.approval != "":
			approveAll, waits = append(approveAll, "--approve", t.approval), true
		case unused != "" && !t.state().Settled() && !t.state().Gone():
			// An approval that is yet to be used stays in every command: without its digest, a unit would be unbound.
			repeat, approveAll = append(repeat, "--approve", unused), append(approveAll, "--approve", unused)
		}
	}
	// A preview that has missed an environment would recommend a command that applies there unseen.
	missed := len(runs) < len(command.Report.Environments) && slices.ContainsFunc(slices.Collect(maps.Values(runs)), func(r *run) bool { return r.preview })
	if missed || !waits && !hasPlans(runs) {
		approveAll = nil
	}
	return repeat, approveAll
}

// hasPlans reports whether a preview found anything to carry out, and nothing against it.
func hasPlans(runs map[unit.EnvironmentName]*run) (found bool) {
	for _, r := range runs {
		for _, t := range r.turns {
			if !r.preview || t.decision.Findings.HasErrors() {
				return false
			}
			found = found || t.plan != nil && t.plan.Digest != "" && !t.state().Settled()
		}
	}
	return found
}
