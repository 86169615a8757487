package repair

import (
	"context"
	"os"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/ledger"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// InitState starts shared state, and publishes any local state.
func InitState(ctx context.Context, e *engine.Engine, o engine.Options) *report.Report {
	return e.InProject(ctx, "state init", o, func(c *engine.Command) error {
		published, err := c.Store.Init(ctx, c.Operator(), c.Project.Manifests.EnvironmentNames())
		if err != nil {
			return err
		}
		for _, name := range published {
			c.Report.Sayf("published the state of environment %s", name)
		}
		c.Report.Sayf("the shared state of project %s is ready in %s", c.Project.Config.Name, c.Project.Config.StateRepository)
		return nil
	})
}

// BreakLease takes the lease from a runner that is gone.
func BreakLease(ctx context.Context, e *engine.Engine, o engine.Options, reason string) *report.Report {
	if err := requireReason("lease break", reason); err != nil {
		return report.New("lease break").Fail(err)
	}
	return e.InEnvironment(ctx, "lease break", o, func(env *engine.Environment) error {
		holder, err := env.Store.BreakLease(ctx, env.Name, env.Command.Note(reason))
		switch {
		case err != nil:
		case holder == nil:
			env.Command.Report.Sayf("no one holds the lease of %s", env.Name)
		default:
			env.Command.Report.Sayf("broke the lease of %s, who can now write nothing more to %s", holder.Who, env.Name)
		}
		return err
	})
}

// Forget deletes units' records. Their resources and native states stay as they are.
func Forget(ctx context.Context, e *engine.Engine, o engine.Options, reason string) *report.Report {
	return amend(ctx, e, "state forget", o, func(env *engine.Environment, name unit.Name) error {
		if err := env.Source.RequireProtected(ctx); err != nil {
			return err
		}
		if env.Ledger.Get(name) == nil {
			return nothingRecorded(env, name)
		}
		if err := env.Ledger.Put(ctx, name, nil, "forgotten", ledger.ReasonLine(reason)); err != nil {
			return err
		}
		env.Command.Report.Sayf("forgot %s; its resources and its native state are untouched", name)
		return nil
	})
}

func nothingRecorded(env *engine.Environment, name unit.Name) error {
	return finding.Errorf(engine.CodeUnitState, "environment %s has no record of %q", env.Name, name).
		WithHint("only a unit that has run, failed or been held has one; see %s", env.Line("status"))
}

// RescuedState decrypts the rescued state that is stored with a unit's record.
func RescuedState(ctx context.Context, e *engine.Engine, o engine.Options, name unit.Name, identityFile string) (state []byte, result *report.Report) {
	result = e.InEnvironment(ctx, "state rescue", o, func(env *engine.Environment) error {
		if err := env.RequireKnown(name); err != nil {
			return err
		}
		r := env.Ledger.Get(name)
		if r == nil || r.Rescue == nil {
			return finding.Errorf(engine.CodeUnitState, "no state of %s was rescued", name).WithHint("see where it stands with: %s", env.Line("status").Unit(name))
		}
		if !r.Rescue.Sealed {
			return env.RescueOf(r).Finding()
		}
		identity, err := os.ReadFile(identityFile)
		if err != nil {
			return finding.Usagef("the identity file can't be read: %v", err).WithHint("give the age key of one of rescue.age_recipients")
		}
		sealed, err := env.Store.Rescued(ctx, env.Name, name)
		if err == nil {
			state, err = receipt.Unseal(sealed, identity)
		}
		return err
	})
	return state, result
}
