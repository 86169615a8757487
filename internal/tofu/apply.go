package tofu

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// finalReadTimeout bounds the reading of the state after an apply, which goes
// ahead even when the execution has been interrupted.
const finalReadTimeout = 5 * time.Minute

// Apply implements driver.Execution. It is never retried.
func (e *execution) Apply(ctx context.Context) (driver.Outcome, error) {
	plan := e.planned
	if plan == nil || e.readOnly() && !plan.Inert {
		return driver.Outcome{}, errors.New("there is no plan that may be applied")
	}
	e.planned = nil
	outcome := driver.Outcome{ToolVersion: e.version.String()}
	if plan.Inert {
		outcome.Published, outcome.State = plan.Known, plan.State
		return outcome, nil
	}

	output := &transcript{
		log: e.host.Log, stepDone: e.reportSteps(plan.steps),
		provisioners: &provisioners{log: e.host.Log, masker: e.host.Masker, waiting: plan.makesSecrets},
	}
	failed := e.applyPlan(ctx, output)
	unsaved := e.keepUnsavedState(failed)
	state, unread := e.finalState(ctx)
	if unread == nil {
		outcome.State = e.facts(state)
	}
	// What was held may quote values that only an up-to-date state marks sensitive.
	if unread == nil && unsaved == nil && (failed == nil || !failed.died()) {
		e.release(output)
	} else {
		output.provisioners.withhold()
	}
	switch {
	case failed != nil:
		failure := e.applyFailure(failed, unsaved)
		ended := failedApply{createProgress: output.creates, stderr: failed.stderr, stateLost: failure.Uncertain}
		ended.interrupted = ended.interrupted || ctx.Err() != nil
		if unsaved == nil {
			ended.state = state
		}
		if lost := ended.unconfirmed(plan.creates); len(lost) > 0 {
			failure.Findings = append(failure.Findings, unconfirmedFinding(lost, e.host.Masker, e.selection()))
		}
		return outcome, failure
	case unread != nil:
		return outcome, appliedButUnread(unread)
	case !plan.Warnings.Has(CodeStateLimit):
		outcome.Warnings = e.warnOfSize(outcome.State.Bytes)
	}
	if e.destroying() {
		return outcome, nil
	}
	for _, warning := range checkWarnings(state.FailedChecks(), e.masks.present) {
		if !slices.Contains(plan.Warnings, warning) {
			outcome.Warnings = append(outcome.Warnings, warning)
		}
	}
	recorded, err := e.outputs().fromState(state)
	if err != nil {
		return outcome, err
	}
	outcome.Outputs = recorded
	e.outputs().log(e.host.Log, recorded)
	return outcome, nil
}

func (e *execution) applyPlan(ctx context.Context, output *transcript) *callError {
	options := []tfexec.ApplyOption{tfexec.DirOrPlan(e.planFile()), tfexec.LockTimeout(e.lockTimeout()), e.parallelism()}
	apply, tool := call{command: "apply", stdout: output}, e.installed()
	switch {
	case tool.takesVariablesWithPlan() && (e.isOpenTofu() || e.hasEphemeralVariables()):
		// A plan stores no ephemeral variable, and OpenTofu holds the others against it.
		for _, file := range e.varFiles {
			options = append(options, tfexec.VarFile(file))
		}
	case tool.evaluatesEarly() && e.encrypted():
		// OpenTofu 1.8 to 1.10 refuse the flag, yet need the variables for the keys.
		unlink, err := linkVarFiles(e.root.Dir, e.varFiles)
		defer unlink()
		if err != nil {
			return &callError{command: apply.command, cause: err}
		}
	}
	if e.destroying() {
		apply.flags = tool.teardownFlags()
	}
	failed := e.run(apply, func() error { return e.cli.Apply(ctx, options...) })
	if failed != nil && failed.exit == nil && output.finished {
		return nil // the interrupt came too late to matter
	}
	return failed
}

func (e *execution) release(output *transcript) {
	held := output.rest()
	output.provisioners.release()
	if held != "" {
		e.logf("%s", e.masks.present(held))
	}
}

// reportSteps returns the function that counts a resource done at its last step.
func (e *execution) reportSteps(steps map[string]int) func(address string) {
	left := maps.Clone(steps)
	progress := driver.Progress{Step: "apply", Total: len(left)}
	e.host.Report(progress)
	return func(address string) {
		if left[address]--; left[address] == 0 {
			progress.Done++
			e.host.Report(progress)
		}
	}
}

// finalState reads the state after an apply, however that ended, and learns its secrets.
func (e *execution) finalState(ctx context.Context) (*native.State, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalReadTimeout)
	defer cancel()
	state, err := e.readState(ctx)
	if err != nil {
		return nil, err
	}
	e.masks.learnState(state)
	return state, nil
}

func (e *execution) applyFailure(failed *callError, unsaved *driver.Failure) *driver.Failure {
	failure := e.explain(failed)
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
