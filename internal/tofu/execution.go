package tofu

import (
	"context"
	"errors"
	"os"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

// execution is one run of one root module. It joins the parts that do the work.
type execution struct {
	unit        *unitRun
	initializer initializer
	relay       *providerRelay
	states      stateReader
	search      stateSearch
	planner     planner
	fallback    fallback
	applier     applier
	preparer    preparer
	rescuer     rescuer

	env     environment
	planned *planned
}

// Open implements driver.Opener. It starts a tool only to ask for its version, and when
// it returns the masker knows every sensitive variable.
func (k kind) Open(ctx context.Context, request driver.Request, host driver.Host) (driver.Execution, error) {
	spec, err := config.Parse(request.Fields)
	if err != nil {
		return nil, err
	}
	if host.Report == nil {
		host.Report = func(driver.Progress) {}
	}
	unit := &unitRun{kind: k, request: request, host: host, spec: spec, masks: masksFor(host.Masker, request.Outputs)}
	if err := unit.setUp(); err != nil {
		return nil, err
	}
	executable, err := finder{kind: k}.find(ctx, spec.Version, unit.root.Dir)
	if err != nil {
		return nil, err
	}
	cli, err := tfexec.NewTerraform(unit.root.Dir, executable)
	if err != nil {
		return nil, err
	}
	// The default kills a tool that takes over a minute to save its state after an interrupt.
	if err := cli.SetWaitDelay(0); err != nil {
		return nil, err
	}
	e := newExecution(unit, cli)
	if err := e.env.set(pluginCacheVariable, unit.privateCache()); err != nil {
		return nil, err
	}
	return e, nil
}

func newExecution(unit *unitRun, cli *tfexec.Terraform) *execution {
	relay := &providerRelay{unit: unit}
	tool := &tool{unit: unit, cli: cli, relay: relay}
	explainer := explainer{unit, tool}
	backends := backends{unit}
	installer := &installer{unit: unit, tool: tool, explainer: explainer, sharedCache: sharedCacheOf(unit)}
	initializer := initializer{unit, tool, explainer, installer, backends}
	states := stateReader{unit, tool, explainer, backends}
	size := stateSize{unit, tool}
	rescuer := rescuer{unit}
	planner := planner{unit, tool, explainer, states, size}
	return &execution{
		unit: unit, initializer: initializer, rescuer: rescuer, env: environment{},
		relay: relay, states: states, planner: planner, search: stateSearch{unit, tool, initializer, states},
		fallback: fallback{unit, relay, explainer, installer, states, planner},
		applier:  applier{unit, tool, explainer, states, size, rescuer},
		preparer: preparer{unit, tool, explainer, backends, installer, initializer, states},
	}
}

// Plan implements driver.Execution.
func (e *execution) Plan(ctx context.Context) (driver.Plan, error) {
	e.relay.allowed = e.unit.request.RelayProviders
	if e.unit.request.Adopt {
		return e.planFound(ctx)
	}
	if err := e.initializer.initialize(ctx); err != nil {
		return driver.Plan{}, err
	}
	return e.plan(ctx)
}

// planFound plans only over a state that exists: without one, the plan would say nothing, or fail for that very reason.
func (e *execution) planFound(ctx context.Context) (driver.Plan, error) {
	state, absence, err := e.search.find(ctx)
	plan := driver.Plan{State: &state}
	if err == nil && state.Exists() {
		plan, err = e.plan(ctx)
	}
	if state.Empty() && !plan.Inert {
		plan.Warnings = append(plan.Warnings, absence)
	}
	return plan, err
}

func (e *execution) plan(ctx context.Context) (driver.Plan, error) {
	plan, err := e.fallback.plan(ctx)
	if err != nil {
		return driver.Plan{}, err
	}
	plan.Warnings = append(plan.Warnings, e.relay.takeWarnings()...)
	e.planned = plan
	return plan.Plan, nil
}

// Apply implements driver.Execution. It is never retried.
func (e *execution) Apply(ctx context.Context) (driver.Outcome, error) {
	plan := e.planned
	if plan == nil || e.unit.readOnly() && !plan.Inert {
		return driver.Outcome{}, errors.New("there is no plan that may be applied")
	}
	e.planned = nil
	if !plan.Inert {
		if err := e.fallback.prepareApply(ctx); err != nil {
			return driver.Outcome{}, err
		}
	}
	outcome, err := e.applier.apply(ctx, plan)
	outcome.Warnings = append(outcome.Warnings, e.relay.takeWarnings()...)
	return outcome, err
}

// ReadOutputs implements driver.OutputReader.
func (e *execution) ReadOutputs(ctx context.Context, names []string) (driver.StoredOutputs, error) {
	e.relay.allowed = e.unit.request.RelayProviders
	if err := e.initializer.initialize(ctx); err != nil {
		return driver.StoredOutputs{}, err
	}
	state, err := e.states.read(ctx)
	if err != nil {
		return driver.StoredOutputs{}, err
	}
	stored := driver.StoredOutputs{Values: map[string]digest.Value{}, State: state.Facts()}
	for _, name := range names {
		if output, ok := state.Outputs[name]; ok {
			stored.Values[name] = output.Value
		}
	}
	return stored, nil
}

// Prepare implements driver.Preparer.
func (e *execution) Prepare(ctx context.Context, invocation driver.Invocation) (driver.Command, error) {
	return e.preparer.prepare(ctx, invocation)
}

// Close implements driver.Execution.
func (e *execution) Close() error {
	e.relay.stop()
	e.env.restore()
	_, err := e.rescuer.rescue(nil)
	return errors.Join(err, os.RemoveAll(e.unit.dataDir()))
}
