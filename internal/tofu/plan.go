package tofu

import (
	"bytes"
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

// planner saves a plan, and makes the checks that come before any effect.
type planner struct {
	unit      *unitRun
	tool      *tool
	explainer explainer
	states    stateReader
	size      stateSize
}

// plan plans a module that has been initialised.
func (p planner) plan(ctx context.Context) (*planned, error) {
	p.unit.host.Report(driver.Progress{Step: "plan"})
	diff, err := p.savePlan(ctx)
	if err != nil {
		return nil, err
	}
	saved, err := p.showPlan(ctx)
	if err != nil {
		return nil, err
	}
	state, err := native.StateOfPlan(p.unit.planFile())
	if err != nil {
		if state, err = p.states.read(ctx); err != nil {
			return nil, err
		}
	}
	plan, err := p.review(saved, state, diff)
	if err != nil {
		return nil, err
	}
	if plan.Empty() {
		var warnings finding.List
		plan.Inert, warnings = judgeEmptyPlan(p.unit.request, state, func() stateLag { return p.states.measureLag(ctx) })
		plan.Warnings = append(plan.Warnings, warnings...)
	}
	return &planned{plan, saved.Steps(), saved.MakesSecrets(), saved.Creates()}, nil
}

// savePlan writes the plan file and returns its diff, not yet masked.
func (p planner) savePlan(ctx context.Context) (string, error) {
	options := []tfexec.PlanOption{
		tfexec.Out(p.unit.planFile()), tfexec.Destroy(p.unit.destroying()), p.unit.parallelism(),
		tfexec.Lock(!p.unit.readOnly()), tfexec.LockTimeout(p.unit.lockTimeout()),
	}
	for _, file := range p.unit.varFiles {
		options = append(options, tfexec.VarFile(file))
	}
	for _, address := range p.unit.request.Replace {
		options = append(options, tfexec.Replace(address))
	}
	output := &transcript{log: p.unit.host.Log}
	failed := p.tool.run(call{command: "plan", stdout: output}, func() error {
		_, err := p.tool.cli.Plan(ctx, options...)
		return err
	})
	if failed == nil {
		return planTrailer().ReplaceAllString(output.rest(), ""), nil
	}
	// Nothing says what is sensitive in the part of a diff that a failed plan
	// prints, so it is withheld. The diagnostics can quote only what the state has.
	if _, locked := p.explainer.heldLock(failed); !locked {
		if state, _ := p.states.pull(ctx); state != nil {
			p.unit.masks.learnState(state)
		}
	}
	return "", p.explainer.explain(failed)
}

// showPlan reads the saved plan, learns its secrets, and refuses what can't be reviewed.
func (p planner) showPlan(ctx context.Context) (*native.Plan, error) {
	var output bytes.Buffer
	failed := p.tool.run(call{command: "show", flags: p.tool.varFlags("show"), stdout: &output}, func() error {
		_, err := p.tool.cli.ShowPlanFile(ctx, p.unit.planFile())
		return err
	})
	// It is no matter if only terraform-exec can't decode the output.
	if failed != nil && (failed.exit != nil || failed.interrupted() || output.Len() == 0) {
		return nil, p.explainer.explain(failed)
	}
	saved, err := native.ParsePlan(output.Bytes())
	if err != nil {
		return nil, p.explainer.unreadable("plan", err)
	}
	p.unit.masks.learnPlan(saved)
	p.unit.masks.learn(saved.ActionSecrets()...)
	if err := saved.CheckUnderstood(); err != nil {
		return nil, p.explainer.unreadable("plan", err)
	}
	return saved, nil
}

// review releases the diff, and makes the checks that come before any effect.
func (p planner) review(saved *native.Plan, state *native.State, diff string) (driver.Plan, error) {
	plan, err := saved.Summary(p.unit.host.Masker)
	if err != nil {
		return plan, p.explainer.unreadable("plan", err)
	}
	plan.Text = p.unit.masks.present(diff)
	p.unit.logf("%s", plan.Text)
	plan.State = p.size.facts(state)
	if p.unit.root.Module.CallsPlanTimestamp {
		plan.Unrepeatable = "the module calls plantimestamp(), which differs in every plan"
	}
	if p.unit.request.Operation == driver.OperationApply {
		if plan.Known.Outputs, err = p.unit.outputs().fromPlan(saved); err != nil {
			return plan, err
		}
	}
	if plan.Warnings = p.size.checkPlan(saved, plan); plan.Warnings.HasErrors() {
		return plan, plan.Warnings
	}
	plan.Warnings = append(plan.Warnings, p.tool.installed().checkSupport()...)
	if !p.unit.destroying() {
		plan.Warnings = append(plan.Warnings, checkWarnings(saved.FailedChecks(), p.unit.masks.present)...)
	}
	if !p.unit.destroying() && strings.Contains(diff, p.unit.request.Folders.Source) {
		plan.Warnings = append(plan.Warnings, finding.Warnf(CodeCheckoutPath, "the plan holds the checkout's path, so another machine may plan otherwise").
			WithHint("use path.module without abspath(), or give every machine the same path with project.runDir"))
	}
	if p.unit.request.KeepNativePlan {
		plan.NativeFile = p.unit.private("plan.json")
		return plan, os.WriteFile(plan.NativeFile, saved.JSON, 0o600)
	}
	return plan, nil
}
