package tofu

import (
	"context"
	"strings"

	"nyl/internal/tofu/relay"
)

// fallback keeps the relay from changing a result. Where the relay can't go on,
// or may have failed a plan, the tool installs and starts the providers itself.
// Nothing here follows the start of an apply.
type fallback struct {
	unit      *unitRun
	relay     *providerRelay
	explainer explainer
	installer *installer
	states    stateReader
	planner   planner
}

// plan plans a module that has been initialised, with the relay or without.
func (f fallback) plan(ctx context.Context) (*planned, error) {
	if f.relay.running == nil {
		return f.planner.plan(ctx)
	}
	var stateTypes []string
	// The plan says best what is wrong with a state that can't be read.
	if state, _ := f.states.pull(ctx); state != nil {
		stateTypes = state.Types()
	}
	for relayed := f.relay.cutSchemas(ctx, stateTypes); relayed; {
		plan, err := f.planner.plan(ctx)
		switch {
		case err == nil || ctx.Err() != nil || f.relay.fault == nil && len(f.relay.missed) == 0:
			// An approval may take long, and a waiting provider holds much memory.
			f.relay.running.StopSpares()
			return plan, err
		case f.relay.fault != nil:
			f.relay.giveUp(ctx, f.relay.fault)
			relayed = false
		default:
			// Whole schemas miss nothing, so this happens once.
			f.unit.logf("planning again with whole schemas, since the shortened ones lack %s", strings.Join(f.relay.missed, ", "))
			relayed = f.relay.serve(ctx, relay.AllTypes())
		}
	}
	if err := f.installProviders(ctx); err != nil {
		return nil, err
	}
	return f.planner.plan(ctx)
}

// prepareApply verifies the packages again, as the tool would: they may have
// changed while the plan awaited approval. A saved plan applies without the relay too.
func (f fallback) prepareApply(ctx context.Context) error {
	if f.relay.running == nil {
		return nil
	}
	if err := f.relay.verifyAgain(ctx); err != nil {
		f.relay.giveUp(ctx, err)
		return f.installProviders(ctx)
	}
	f.relay.running.Prestart()
	return nil
}

func (f fallback) installProviders(ctx context.Context) error {
	if failed := f.installer.repeat(ctx); failed != nil {
		return f.explainer.explain(failed)
	}
	return nil
}
