package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/secret"
	"nyl/internal/unit"
	"nyl/internal/worker"
)

// ExecOptions is what exec takes.
type ExecOptions struct {
	Options
	Unit    unit.Name
	Reason  string
	Args    []string
	Streams worker.Streams
}

// Exec runs a held unit's native tool by hand. The report's exit status is the
// tool's own, or ExitRefused if the tool never ran.
func (e *Engine) Exec(ctx context.Context, o ExecOptions) *Report {
	status := ExitRefused
	report := e.inEnvironment(ctx, "exec", o.Options, func(env *environment) error {
		if err := cmp.Or(requireReason("exec", o.Reason), env.requireKnown(o.Unit)); err != nil {
			return err
		}
		if err := env.lock(ctx); err != nil {
			return err
		}
		r := env.newRun(false)
		j, err := r.execJob(ctx, o.Unit)
		if err != nil {
			return err
		}
		j.byHand = true
		if err := r.equip(); err != nil {
			return err
		}
		status, err = r.runByHand(ctx, j, o)
		env.report.Findings = append(env.report.Findings, j.entry.Findings...)
		return err
	})
	report.ExitCode = status
	return report
}

// execJob runs from the recorded source, or from this command's tree if the user
// asked for it or the unit never ran.
func (r *run) execJob(ctx context.Context, name unit.Name) (*job, error) {
	record := r.ledger.get(name)
	if record == nil || record.Hold == nil {
		return nil, finding.Errorf(CodeUnitState, "%s is not held", name).
			WithHint("hold it first: %s", r.command("hold").unit(name).with("--reason", "repair by hand"))
	}
	if err := r.guardProtected(ctx); err != nil {
		return nil, err
	}
	entry := &UnitReport{}
	if record.Sent != nil && r.options.Source == "" && !r.options.Worktree {
		r.noticeMovedScope(ctx, record)
		return r.recordedJob(driver.OperationApply, record, entry), r.note(r.checkRecorded([]unit.Name{name}))
	}
	s := r.subject(ctx, name)
	if s == nil && record.Sent == nil {
		return nil, finding.Errorf(CodeUnitState, "%s never ran, and is not declared", name).WithHint("give --source a commit that declares it")
	}
	if s != nil && s.findings.HasErrors() {
		return nil, s.findings
	}
	if err := r.refuseDirty(r.dirty()); err != nil {
		return nil, err
	}
	j := &job{operation: driver.OperationApply, record: record, governing: r.governing(name), entry: entry}
	if s != nil {
		if err := r.preflight(ctx, []unit.Name{name}, nil); err != nil {
			return nil, err
		}
		// The manifest says which tool to run, so that one tool can take over the other's state.
		asDeclared := *record
		asDeclared.Kind, j.governing = s.Unit.Kind, s.Unit.Governing
		j.record = &asDeclared
	}
	var err error
	j.sent, err = r.resent(ctx, j.record)
	return j, err
}

// noticeMovedScope keeps a user from working on the old copy of a state that was migrated.
func (r *run) noticeMovedScope(ctx context.Context, record *receipt.Record) {
	if s := r.subject(ctx, record.Name); s != nil && !s.findings.HasErrors() {
		if scope, _ := s.inspect(); !scope.IsZero() && scope != record.Sent.Scope {
			r.Observer.Notice(fmt.Sprintf("%s: this works on the recorded state, %s; for the declared one, %s, add --source HEAD",
				record.Name, r.realScope(record.Sent.Scope), r.realScope(scope)))
		}
	}
}

func (r *run) runByHand(ctx context.Context, j *job, o ExecOptions) (status ExitCode, err error) {
	invocation, err := r.invocationOf(j, o.Args)
	if err != nil {
		return ExitRefused, err
	}
	// Once the tool runs, an interrupt is for it alone: the worker must keep its files in place.
	preparing, stopPreparing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPreparing()
	prepared := context.AfterFunc(ctx, stopPreparing)
	s, err := r.open(preparing, j)
	if err != nil {
		return ExitRefused, err
	}
	defer func() {
		if rescued := r.close(j, s); rescued != "" {
			if err = r.recordRescue(ctx, j.name(), s.attempt, rescued); err == nil {
				err = r.rescuedFinding(r.ledger.get(j.name()))
			}
		}
	}()
	command, sensitive, failed := s.Prepare(invocation)
	if !prepared() {
		return ExitRefused, ctx.Err()
	}
	if failed != nil {
		return ExitRefused, failed.Failure
	}
	masker := secret.NewMasker()
	masker.Add(sensitive...)
	repair := receipt.Repair{Note: r.noteOf(masker.Mask(o.Reason)), Args: masker.MaskArguments(o.Args)}
	if err := r.markRepair(ctx, j, repair); err != nil {
		return ExitRefused, err
	}
	exit, err := s.RunForeground(ctx, command, o.Streams, masker)
	if err != nil {
		return ExitRefused, err
	}
	repair.Status = &exit
	return ExitCode(exit), r.markRepair(ctx, j, repair)
}

func (r *run) invocationOf(j *job, args []string) (driver.Invocation, error) {
	dir, err := os.Getwd()
	invocation := driver.Invocation{Args: args, Dir: dir}
	if recorded := j.record.Sent; recorded != nil && err == nil {
		var spec unit.Spec
		spec, err = r.withStateDir(recorded.Spec)
		invocation.RecordedFields, invocation.RecordedScope = recorded.Bound.Fill(spec.Fields), recorded.Scope
	}
	return invocation, err
}

func (r *run) markRepair(ctx context.Context, j *job, repair receipt.Repair) error {
	name := j.name()
	subject := "exec " + commandLine(repair.Args).String()
	if repair.Status != nil {
		subject += fmt.Sprintf(" ended with status %d", *repair.Status)
	}
	next := lifecycle.Repair(lifecycle.Entrust(r.ledger.get(name), j.record.Kind, j.sent), repair)
	if words := repair.Args[:min(len(repair.Args), len(pushArguments))]; repair.Status != nil && *repair.Status == 0 && slices.Equal(words, pushArguments) {
		next = lifecycle.PushRescue(next)
	}
	return r.ledger.put(ctx, name, next, subject, reasonLine(repair.Reason))
}
