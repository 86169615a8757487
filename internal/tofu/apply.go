package tofu

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

// finalReadTimeout bounds the reading of the state after an apply, which goes
// ahead even when the execution has been interrupted.
const finalReadTimeout = 5 * time.Minute

// applier applies a saved plan, and finds out how far the apply came.
type applier struct {
	unit      *unitRun
	tool      *tool
	explainer explainer
	states    stateReader
	size      stateSize
	rescuer   rescuer
}

func (a applier) apply(ctx context.Context, plan *planned) (driver.Outcome, error) {
	outcome := driver.Outcome{ToolVersion: a.tool.version.String()}
	if plan.Inert {
		outcome.Published, outcome.State = plan.Known, plan.State
		return outcome, nil
	}

	output := &transcript{
		log: a.unit.host.Log, stepDone: a.reportSteps(plan.steps),
		provisioners: &provisioners{log: a.unit.host.Log, masker: a.unit.host.Masker, waiting: plan.makesSecrets},
	}
	failed := a.applyPlan(ctx, output)
	unsaved := a.rescuer.keepUnsavedState(failed)
	state, unread := a.states.final(ctx)
	if unread == nil {
		outcome.State = a.size.facts(state)
	}
	// What was held may quote values that only an up-to-date state marks sensitive.
	if unread == nil && unsaved == nil && (failed == nil || !failed.died()) {
		a.logHeld(output)
	} else {
		output.provisioners.withhold()
	}
	switch {
	case failed != nil:
		failure := a.applyFailure(failed, unsaved)
		ended := failedApply{createProgress: output.creates, stderr: failed.stderr, stateLost: failure.Uncertain}
		ended.interrupted = ended.interrupted || ctx.Err() != nil
		if unsaved == nil {
			ended.state = state
		}
		if lost := ended.unconfirmed(plan.creates); len(lost) > 0 {
			failure.Findings = append(failure.Findings, unconfirmedFinding(lost, a.unit.host.Masker, a.unit.selection()))
		}
		for _, create := range plan.creates {
			if output.creates.completed[create.Address] {
				outcome.Created = append(outcome.Created, create.MaskedAddress(a.unit.host.Masker))
			}
		}
		return outcome, failure
	case unread != nil:
		return outcome, appliedButUnread(unread)
	case !plan.Warnings.Has(CodeStateLimit):
		outcome.Warnings = a.size.warn(outcome.State.Bytes)
	}
	if a.unit.destroying() {
		return outcome, nil
	}
	for _, warning := range checkWarnings(state.FailedChecks(), a.unit.masks.present) {
		if !slices.Contains(plan.Warnings, warning) {
			outcome.Warnings = append(outcome.Warnings, warning)
		}
	}
	recorded, err := a.unit.outputs().fromState(state)
	if err != nil {
		return outcome, err
	}
	outcome.Outputs = recorded
	a.unit.outputs().log(a.unit.host.Log, recorded)
	return outcome, nil
}

func (a applier) applyPlan(ctx context.Context, output *transcript) *callError {
	options := []tfexec.ApplyOption{tfexec.DirOrPlan(a.unit.planFile()), tfexec.LockTimeout(a.unit.lockTimeout()), a.unit.parallelism()}
	apply, installed := call{command: "apply", stdout: output}, a.tool.installed()
	switch {
	case installed.takesVariablesWithPlan() && (a.unit.kind.isOpenTofu() || a.unit.hasEphemeralVariables()):
		// A plan stores no ephemeral variable, and OpenTofu holds the others against it.
		for _, file := range a.unit.varFiles {
			options = append(options, tfexec.VarFile(file))
		}
	case installed.evaluatesEarly() && a.unit.encrypted():
		// OpenTofu 1.8 to 1.10 refuse the flag, yet need the variables for the keys.
		unlink, err := linkVarFiles(a.unit.root.Dir, a.unit.varFiles)
		defer unlink()
		if err != nil {
			return &callError{command: apply.command, cause: err}
		}
	}
	if a.unit.destroying() {
		apply.flags = installed.teardownFlags()
	}
	failed := a.tool.run(apply, func() error { return a.tool.cli.Apply(ctx, options...) })
	if failed != nil && failed.exit == nil && output.finished {
		return nil // the interrupt came too late to matter
	}
	return failed
}

func (a applier) logHeld(output *transcript) {
	held := output.rest()
	output.provisioners.release()
	if held != "" {
		a.unit.logf("%s", a.unit.masks.present(held))
	}
}

// reportSteps returns the function that counts a resource done at its last step.
func (a applier) reportSteps(steps map[string]int) func(address string) {
	left := maps.Clone(steps)
	progress := driver.Progress{Step: "apply", Total: len(left)}
	a.unit.host.Report(progress)
	return func(address string) {
		if left[address]--; left[address] == 0 {
			progress.Done++
			a.unit.host.Report(progress)
		}
	}
}

func (a applier) applyFailure(failed *callError, unsaved *driver.Failure) *driver.Failure {
	failure := a.explainer.explain(failed)
	if unsaved != nil {
		unsaved.Findings = append(unsaved.Findings, failure.Findings...)
		return unsaved
	}
	failure.Uncertain = failed.died()
	return failure
}

func appliedButUnread(err error) error {
	findings := finding.From(err, CodeUnreadable)
	findings[0].Message = "the apply finished, but its outputs are unknown: " + findings[0].Message
	return findings
}
