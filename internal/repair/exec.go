package repair

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/ledger"
	"nyl/internal/lifecycle"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// ExecOptions is what exec takes.
type ExecOptions struct {
	Options engine.Options
	Unit    unit.Name
	Reason  string
	Args    []string
	Streams runner.Streams
}

// Exec runs a held unit's native tool by hand. The report's exit status is the
// tool's own, or ExitRefused if the tool never ran.
func Exec(ctx context.Context, e *engine.Engine, o ExecOptions) *report.Report {
	status := report.ExitRefused
	o.Options.Runner = unit.LocalRunner // where the terminal is
	result := e.InEnvironment(ctx, "exec", o.Options, func(env *engine.Environment) error {
		if err := cmp.Or(requireReason("exec", o.Reason), env.RequireKnown(o.Unit)); err != nil {
			return err
		}
		if err := env.Lock(ctx); err != nil {
			return err
		}
		j, err := execJob(ctx, env, o.Unit)
		if err != nil {
			return err
		}
		j.ByHand = true
		status, err = runByHand(ctx, env, j, o)
		return err
	})
	result.ExitCode = status
	return result
}

// execJob runs from the recorded source, or from this command's tree if the user
// asked for it or the unit never ran.
func execJob(ctx context.Context, env *engine.Environment, name unit.Name) (*job.Job, error) {
	c, record := env.Command, env.Ledger.Get(name)
	if record == nil || record.Hold == nil {
		return nil, finding.Errorf(engine.CodeUnitState, "%s is not held", name).
			WithHint("hold it first: %s", env.Line("hold").Unit(name).With("--reason", "repair by hand"))
	}
	if err := env.Source.RequireProtected(ctx); err != nil {
		return nil, err
	}
	if record.Sent != nil && c.Options.Source == "" && !c.Options.Worktree {
		noticeMovedScope(ctx, env, record)
		return job.Recorded(env, driver.OperationApply, record), c.Report.Note(job.CheckRecorded(env, []unit.Name{name}))
	}
	u := env.Declared.Unit(ctx, name)
	switch {
	case u == nil && record.Sent == nil:
		return nil, finding.Errorf(engine.CodeUnitState, "%s never ran, and is not declared", name).WithHint("give --source a commit that declares it")
	case u != nil && u.Findings.HasErrors():
		return nil, u.Findings
	}
	if err := env.Source.RequireCommitted(); err != nil {
		return nil, err
	}
	j := &job.Job{Operation: driver.OperationApply, Record: record, Governing: env.Governing(name)}
	if u != nil {
		if _, err := job.Preflight(ctx, env, []unit.Name{name}, nil); err != nil {
			return nil, err
		}
		// The manifest says which tool to run, so that one tool can take over the other's state.
		asDeclared := *record
		asDeclared.Kind, j.Governing = u.Desired.Unit.Kind, u.Desired.Unit.Governing
		j.Record = &asDeclared
	}
	var err error
	j.Sent, err = job.FromTree(ctx, env, j.Record)
	return j, err
}

// noticeMovedScope keeps a user from working on the old copy of a state that was migrated.
func noticeMovedScope(ctx context.Context, env *engine.Environment, record *receipt.Record) {
	if u := env.Declared.Unit(ctx, record.Name); u != nil && !u.Findings.HasErrors() {
		if scope, _ := u.Inspect(); !scope.IsZero() && scope != record.Sent.Scope {
			folders := env.Command.Project.Folders
			env.Command.Engine.Observer.Notice(fmt.Sprintf("%s: this works on the recorded state, %s; for the declared one, %s, add --source HEAD",
				record.Name, folders.RealScope(record.Sent.Scope), folders.RealScope(scope)))
		}
	}
}

func runByHand(ctx context.Context, env *engine.Environment, j *job.Job, o ExecOptions) (status report.ExitCode, err error) {
	invocation, err := invocationOf(env.Command.Project.Folders, j.Record.Sent, o.Args)
	if err != nil {
		return report.ExitRefused, err
	}
	call, err := job.NewLauncher(env).Prepare(ctx, j, invocation)
	if err != nil {
		return report.ExitRefused, err
	}
	defer func() { err = cmp.Or(closeCall(ctx, env, call), err) }()
	repair := receipt.Repair{Note: env.Command.Note(call.Masker.Mask(o.Reason)), Args: call.Masker.MaskArguments(o.Args)}
	if err := recordRepair(ctx, env, j, repair); err != nil {
		return report.ExitRefused, err
	}
	exit, err := call.Run(ctx, o.Streams)
	if err != nil {
		return report.ExitRefused, err
	}
	repair.Status = &exit
	return report.ExitCode(exit), recordRepair(ctx, env, j, repair)
}

// closeCall returns an error if the tool left a state that its backend refused.
func closeCall(ctx context.Context, env *engine.Environment, call *job.Foreground) error {
	remains, err := call.Close()
	if env.Command.Report.Warn(remains.Warnings...); err != nil || remains.Rescued == nil {
		return err
	}
	if err := env.Attempts().RecordRescue(ctx, call.Running.Attempt, remains.Rescued); err != nil {
		return err
	}
	return env.RescueOf(env.Ledger.Get(call.Running.Attempt.Unit.Unit)).Finding()
}

func invocationOf(folders project.Folders, recorded *receipt.Sent, args []string) (driver.Invocation, error) {
	dir, err := os.Getwd()
	invocation := driver.Invocation{Args: args, Dir: dir}
	if recorded != nil && err == nil {
		var spec unit.Spec
		spec, err = folders.WithStateDir(recorded.Spec)
		invocation.RecordedFields, invocation.RecordedScope = recorded.Bound.Fill(spec.Fields), recorded.Scope
	}
	return invocation, err
}

func recordRepair(ctx context.Context, env *engine.Environment, j *job.Job, repair receipt.Repair) error {
	name, subject := j.Name(), "exec "+report.Command(repair.Args).String()
	next := lifecycle.Repair(lifecycle.BeginByHand(env.Ledger.Get(name), j.Record.Kind, j.Sent), repair)
	if repair.Status != nil {
		subject += fmt.Sprintf(" ended with status %d", *repair.Status)
		push := env.Command.Engine.Drivers.HandCommands(j.Record.Kind).PushState
		if *repair.Status == 0 && slices.Equal(repair.Args[:min(len(repair.Args), len(push))], push) {
			next = lifecycle.PushRescue(next)
		}
	}
	return env.Ledger.Put(ctx, name, next, subject, ledger.ReasonLine(repair.Reason))
}
