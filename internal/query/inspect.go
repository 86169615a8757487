package query

import (
	"cmp"
	"context"
	"os"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// InspectOptions is what inspect takes.
type InspectOptions struct {
	Options engine.Options
	Unit    unit.Name
	Args    []string
	Streams runner.Streams
}

// Inspect runs a unit's tool in a way that can't write its state. It takes no lock and records
// nothing. The report's exit status is the tool's own, or ExitRefused if the tool never ran.
func Inspect(ctx context.Context, e *engine.Engine, o InspectOptions) *report.Report {
	status := report.ExitRefused
	o.Options.Runner = unit.LocalRunner // where the terminal is
	result := e.InEnvironment(ctx, "inspect", o.Options, func(env *engine.Environment) error {
		if err := env.RequireKnown(o.Unit); err != nil {
			return err
		}
		if err := checkReadOnly(env, o); err != nil {
			return err
		}
		j, err := inspectionOf(ctx, env, o.Unit)
		if err != nil {
			return err
		}
		j.Preview, j.ByHand, j.Aside = true, true, true
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		call, err := job.NewLauncher(env).Prepare(ctx, j, driver.Invocation{Args: o.Args, Dir: dir})
		if err != nil {
			return err
		}
		exit, err := call.Run(ctx, o.Streams)
		if err == nil {
			status = report.ExitCode(exit)
		}
		remains, closeErr := call.Close()
		env.Command.Report.Warn(remains.Warnings...)
		return cmp.Or(err, closeErr)
	})
	result.ExitCode = status
	return result
}

func checkReadOnly(env *engine.Environment, o InspectOptions) error {
	d, _ := env.Command.Engine.Drivers.For(env.Kind(o.Unit))
	viewer, ok := d.(driver.Viewer)
	if !ok {
		return finding.Usagef("%s is a %s unit, which has no tool to inspect it with", o.Unit, env.Kind(o.Unit)).
			WithHint("see its record with: %s", env.Line("get", "unit").With(string(o.Unit)))
	}
	if refused := finding.From(viewer.CheckReadOnly(o.Args), finding.Usage); refused != nil {
		// The arguments are not repeated, since a -var may hold a secret.
		return refused[0].WithHint("for anything else, hold the unit and use exec:\n%s\n%s …",
			env.Line("hold").Unit(o.Unit).With("--reason", "repair by hand"), env.Line("exec").Unit(o.Unit).With("--reason", "repair by hand", "--"))
	}
	return nil
}

// inspectionOf returns the job of a unit as this tree has it, or else as it last ran.
func inspectionOf(ctx context.Context, env *engine.Environment, name unit.Name) (*job.Job, error) {
	c, record := env.Command, env.Ledger.Get(name)
	u, err := declaredUnit(ctx, env, name)
	switch {
	case err != nil:
		return nil, err
	case u == nil && record.Sent == nil:
		return nil, finding.Errorf(engine.CodeUnitState, "%s never ran, and is not declared", name).WithHint("give --source a commit that declares it")
	case u == nil:
		return job.Recorded(env, driver.OperationApply, record), c.Report.Note(job.CheckRecorded(env, []unit.Name{name}))
	}
	manifest := u.Desired.Unit
	if err := cmp.Or(u.ExternalFindings.Err(), c.Runner.Check(u.Driver, manifest.Spec, nil).Err()); err != nil {
		return nil, err
	}
	bound, missing := job.Bind(ctx, env, manifest, record)
	if err := missing.Err(); err != nil {
		return nil, err
	}
	j := &job.Job{Operation: driver.OperationApply, Record: lifecycle.Fresh(manifest, receipt.NewUID()), Governing: manifest.Governing, External: u.External}
	j.Sent, err = env.Declared.Sent(ctx, u, bound)
	if err == nil && record != nil && record.Sent != nil && record.Sent.Scope != j.Sent.Scope {
		folders := c.Project.Folders
		c.Engine.Observer.Notice(string(name) + ": this looks at the declared state, " + folders.RealScope(j.Sent.Scope).String() +
			", and not at the recorded one, " + folders.RealScope(record.Sent.Scope).String())
	}
	return j, err
}

// declaredUnit returns an enabled unit whose inputs can be read, or nil for one that is not enabled.
func declaredUnit(ctx context.Context, env *engine.Environment, name unit.Name) (*project.Unit, error) {
	u := env.Declared.Unit(ctx, name)
	if u == nil {
		return nil, nil
	}
	return u, u.Findings.Err()
}
