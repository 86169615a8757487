package tofu

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// planned is what Apply needs of the saved plan.
type planned struct {
	driver.Plan
	// steps counts the operations that each address has before it.
	steps map[string]int
	// makesSecrets says that the apply will make values that are to be masked.
	makesSecrets bool
	creates      []native.Create
}

// Plan implements driver.Execution.
func (e *execution) Plan(ctx context.Context) (driver.Plan, error) {
	if err := e.initialise(ctx); err != nil {
		return driver.Plan{}, err
	}
	e.host.Report(driver.Progress{Step: "plan"})
	diff, err := e.savePlan(ctx)
	if err != nil {
		return driver.Plan{}, err
	}
	saved, err := e.showPlan(ctx)
	if err != nil {
		return driver.Plan{}, err
	}
	state, err := native.StateOfPlan(e.planFile())
	if err != nil {
		if state, err = e.readState(ctx); err != nil {
			return driver.Plan{}, err
		}
	}
	plan, err := e.review(saved, state, diff)
	if err != nil {
		return driver.Plan{}, err
	}
	if plan.Empty() {
		var warnings finding.List
		plan.Inert, warnings = judgeEmptyPlan(e.request, state, func() stateLag { return e.measureLag(ctx) })
		plan.Warnings = append(plan.Warnings, warnings...)
	}
	e.planned = &planned{plan, saved.Steps(), saved.MakesSecrets(), saved.Creates()}
	return plan, nil
}

// readOnly reports whether the backend must be left as it is.
func (e *execution) readOnly() bool {
	return e.request.Preview || e.request.Observe || e.request.Operation == driver.OperationVerify
}

func (e *execution) destroying() bool { return e.request.Operation == driver.OperationDestroy }

func (e *execution) lockTimeout() string { return cmp.Or(e.spec.LockTimeout, "0s") }

func (e *execution) parallelism() *tfexec.ParallelismOption {
	const toolsDefault = 10
	return tfexec.Parallelism(cmp.Or(e.spec.Parallelism, toolsDefault))
}

// savePlan writes the plan file and returns its diff, not yet masked.
func (e *execution) savePlan(ctx context.Context) (string, error) {
	options := []tfexec.PlanOption{
		tfexec.Out(e.planFile()), tfexec.Destroy(e.destroying()), e.parallelism(),
		tfexec.Lock(!e.readOnly()), tfexec.LockTimeout(e.lockTimeout()),
	}
	for _, file := range e.varFiles {
		options = append(options, tfexec.VarFile(file))
	}
	for _, address := range e.request.Replace {
		options = append(options, tfexec.Replace(address))
	}
	output := &transcript{log: e.host.Log}
	failed := e.run(call{command: "plan", stdout: output}, func() error {
		_, err := e.cli.Plan(ctx, options...)
		return err
	})
	if failed == nil {
		return planTrailer.ReplaceAllString(output.rest(), ""), nil
	}
	// Nothing says what is sensitive in the part of a diff that a failed plan
	// prints, so it is withheld. The diagnostics can quote only what the state has.
	if _, locked := e.heldLock(failed); !locked {
		if state, _ := e.pullState(ctx); state != nil {
			e.masks.learnState(state)
		}
	}
	return "", e.explain(failed)
}

// showPlan reads the saved plan, learns its secrets, and refuses what can't be reviewed.
func (e *execution) showPlan(ctx context.Context) (*native.Plan, error) {
	var output bytes.Buffer
	failed := e.run(call{command: "show", flags: e.varFlags("show"), stdout: &output}, func() error {
		_, err := e.cli.ShowPlanFile(ctx, e.planFile())
		return err
	})
	// It is no matter if only terraform-exec can't decode the output.
	if failed != nil && (failed.exit != nil || failed.interrupted() || output.Len() == 0) {
		return nil, e.explain(failed)
	}
	saved, err := native.ParsePlan(output.Bytes())
	if err != nil {
		return nil, e.unreadable("plan", err)
	}
	e.masks.learnPlan(saved)
	e.masks.learn(saved.ActionSecrets()...)
	if err := saved.CheckUnderstood(); err != nil {
		return nil, e.unreadable("plan", err)
	}
	return saved, nil
}

// review releases the diff, and makes the checks that come before any effect.
func (e *execution) review(saved *native.Plan, state *native.State, diff string) (driver.Plan, error) {
	plan, err := saved.Summary(e.host.Masker)
	if err != nil {
		return plan, e.unreadable("plan", err)
	}
	plan.Text = e.masks.present(diff)
	e.logf("%s", plan.Text)
	plan.State = e.facts(state)
	if e.root.Module.CallsPlanTimestamp {
		plan.Unrepeatable = "the module calls plantimestamp(), which differs in every plan"
	}
	if e.request.Operation == driver.OperationApply {
		if plan.Known.Outputs, err = e.outputs().fromPlan(saved); err != nil {
			return plan, err
		}
	}
	if plan.Warnings = e.checkSize(saved, plan); plan.Warnings.HasErrors() {
		return plan, plan.Warnings
	}
	plan.Warnings = append(plan.Warnings, e.installed().checkSupport()...)
	if !e.destroying() {
		plan.Warnings = append(plan.Warnings, checkWarnings(saved.FailedChecks(), e.masks.present)...)
	}
	if !e.destroying() && strings.Contains(diff, e.request.Folders.Source) {
		plan.Warnings = append(plan.Warnings, finding.Warnf(CodeCheckoutPath, "the plan holds the checkout's path, so another machine may plan otherwise").
			WithHint("use path.module without abspath(), or give every machine the same NYL_RUN_DIR"))
	}
	if e.request.KeepNativePlan {
		plan.NativeFile = e.private("plan.json")
		return plan, os.WriteFile(plan.NativeFile, saved.JSON, 0o600)
	}
	return plan, nil
}
