package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

// server carries out a parent's orders on one execution.
type server struct {
	setup
	drivers    driver.Set
	out        *outbox
	masker     *secret.Masker
	transcript io.WriteCloser
	recent     *recent
	guard      guard
	hooks      hooks

	// lock is the attempt's. It is kept until the process ends.
	lock      *flock.Flock
	execution driver.Execution
	// planned says that a plan was given out, so its attempt may be on record.
	planned bool
	// inert says that applying that plan only reads, and applied that the order to apply it has been carried out.
	inert, applied bool
}

func (s *server) serve(ctx context.Context, calls <-chan order) {
	for call := range calls {
		var a *answer
		s.recent.take() // a failure is judged by its own step's output
		switch call.Verb {
		case verbApply:
			s.answer(s.apply(ctx))
			return
		case verbPrepare:
			a = s.prepare(ctx, call.Invocation)
		case verbRead:
			a = s.readOutputs(ctx, call.Outputs)
		case verbReady:
			a = s.runHooks(ctx, driver.BeforeApply)
		case verbGiveUp:
			a = s.runHooks(ctx, driver.OnFailure)
		default:
			a = s.plan(ctx)
		}
		if a.Result != nil && (call.Verb == verbPlan || call.Verb == verbReady) {
			s.conclude(ctx, a.Result)
		}
		s.answer(a)
		if a.Result != nil {
			break
		}
	}
	s.leave()
}

func (s *server) answer(a *answer) {
	s.maskFindings(a)
	a.packFields()
	_ = s.transcript.Close() // it only flushes
	s.out.send(reply{Answer: a})
}

func (s *server) maskFindings(a *answer) {
	for _, list := range a.findings() {
		copy(list, s.masker.MaskFindings(list))
	}
}

// open makes the execution's folders and starts it.
func (s *server) open(ctx context.Context) *Result {
	d, ok := s.drivers.For(s.Request.Kind)
	if !ok {
		return failed(finding.Errorf(finding.Internal, "this nyl has no driver for the kind %q", s.Request.Kind))
	}
	if err := s.makeFolders(); err != nil {
		return failed(setupFault("make the unit's private folder", err))
	}
	host := driver.Host{Log: s.transcript, Masker: s.masker, Report: func(p driver.Progress) {
		p.Step = s.masker.Mask(p.Step)
		s.out.send(reply{Progress: &p})
	}}
	execution, v := run(&s.guard, func() (driver.Execution, error) { return d.Open(ctx, s.Request, host) })
	if v.err != nil {
		return s.guard.explain(ctx, v)
	}
	s.execution = execution
	if folders := s.Request.Folders; !s.Hooks.IsZero() {
		folder := driver.FolderOf(d, s.Request.Fields, driver.Files{FS: os.DirFS(folders.Worktree), Project: path.Clean(folders.Project)})
		s.hooks = hooks{declared: s.Hooks, request: s.Request, host: host, dir: filepath.Join(folders.Source, folder)}
	}
	return nil
}

// makeFolders notes the private folder before it makes it, so that no kill leaves one that nobody knows of.
func (s *server) makeFolders() error {
	if s.Attempt != "" {
		if err := s.claim(); err != nil {
			return err
		}
	}
	return s.Scratch.create()
}

func (s *server) claim() (err error) {
	if s.lock, err = s.Attempt.claim(); err != nil {
		return err
	}
	return s.Attempt.note(remains{Session: os.Getpid(), Scratch: s.Scratch, Checkout: s.Request.Folders.Source, PrivateFiles: s.PrivateFiles})
}

func (s *server) plan(ctx context.Context) *answer {
	if result := s.open(ctx); result != nil {
		return &answer{Result: result}
	}
	a, v := run(&s.guard, func() (*answer, error) {
		if err := s.hooks.run(ctx, driver.BeforePlan); err != nil {
			return nil, err
		}
		plan, err := s.execution.Plan(ctx)
		if err != nil {
			return nil, err
		}
		checks := s.runChecks(ctx, plan.NativeFile)
		return &answer{Plan: s.maskPlan(plan), Checks: checks}, ctx.Err()
	})
	if v.err != nil {
		return &answer{Result: s.guard.explain(ctx, v)}
	}
	s.planned, s.inert = true, a.Plan.Inert
	return a
}

func (s *server) runChecks(ctx context.Context, planFile string) []CheckResult {
	if planFile == "" {
		return nil
	}
	var results []CheckResult
	for _, check := range s.Checks {
		s.out.send(reply{Progress: &driver.Progress{Step: "check " + check.Name}})
		results = append(results, check.run(ctx, s.Request.Folders, planFile, s.masker))
	}
	return results
}

func (s *server) maskPlan(plan driver.Plan) *driver.Plan {
	plan.Text, plan.Unrepeatable = s.masker.Mask(plan.Text), s.masker.Mask(plan.Unrepeatable)
	for i, change := range plan.Changes {
		plan.Changes[i].Address = secret.MaskAddress(change.Address, s.masker.Mask)
		plan.Changes[i].From = secret.MaskAddress(change.From, s.masker.Mask)
	}
	return &plan
}

func (s *server) prepare(ctx context.Context, invocation driver.Invocation) *answer {
	if result := s.open(ctx); result != nil {
		return &answer{Result: result}
	}
	preparer, ok := s.execution.(driver.Preparer)
	if !ok {
		return &answer{Result: failed(finding.Errorf(CodeExecution, "a %s unit has no tool to run by hand", s.Request.Kind).
			WithHint("use nyl recover, or change the unit and reconcile it"))}
	}
	command, v := run(&s.guard, func() (driver.Command, error) {
		if err := s.hooks.run(ctx, driver.BeforePlan); err != nil {
			return driver.Command{}, err
		}
		return preparer.Prepare(ctx, invocation)
	})
	if v.err != nil {
		return &answer{Result: s.guard.explain(ctx, v)}
	}
	return &answer{Command: &command, Sensitive: s.masker.Values()}
}

func (s *server) readOutputs(ctx context.Context, names []string) *answer {
	if result := s.open(ctx); result != nil {
		return &answer{Result: result}
	}
	reader, ok := s.execution.(driver.OutputReader)
	if !ok {
		return &answer{Result: failed(finding.Errorf(CodeExecution, "a %s unit stores no outputs", s.Request.Kind).WithHint("give the value through env.secrets"))}
	}
	stored, v := run(&s.guard, func() (driver.StoredOutputs, error) { return reader.ReadOutputs(ctx, names) })
	if v.err != nil {
		return &answer{Result: s.guard.explain(ctx, v)}
	}
	return &answer{Stored: &stored}
}

func (s *server) runHooks(ctx context.Context, stage driver.Stage) *answer {
	if ran, v := run(&s.guard, func() (bool, error) { return true, s.hooks.run(ctx, stage) }); !ran || v.err != nil {
		return &answer{Result: s.guard.explain(ctx, v)}
	}
	return &answer{HooksRan: true}
}

// conclude marks a failure that another attempt will follow, and otherwise runs the hooks that come after the work.
func (s *server) conclude(ctx context.Context, result *Result) {
	warnings, after := &result.Outcome.Warnings, func() error { return s.hooks.afterApply(ctx, result.Outcome.Published) }
	if result.Failure != nil {
		_ = s.transcript.Close() // it only flushes
		result.Rescued = s.Attempt.rescued()
		result.Failure.Transient = transientMatch(result, s.recent.take(), s.RetryErrors)
		if ctx.Err() != nil { // after a timeout, these hooks get what is left of the grace period
			ctx = context.WithoutCancel(ctx)
		}
		warnings, after = &result.Failure.Findings, func() error { return s.hooks.run(ctx, driver.OnFailure) }
	}
	if !s.hasHooksAfter(result) {
		return
	}
	if s.applied { // a worker that dies in a hook must not take the outcome with it
		s.maskFindings(&answer{Result: result})
		s.save(result)
	}
	_, v := run(&s.guard, func() (bool, error) { return true, after() })
	for _, f := range finding.From(v.err, driver.CodeHook) {
		*warnings = append(*warnings, f.AsWarning())
	}
}

func (s *server) hasHooksAfter(result *Result) bool {
	if result.Failure == nil {
		return len(s.hooks.declared.AfterApply) > 0 && !s.inert
	}
	return len(s.hooks.declared.OnFailure) > 0 && s.Attempt != "" && !s.Request.Adopt && result.Failure.Transient == "" && !result.Interrupted && !s.guard.isHalted()
}

// apply ends the execution and saves its result before the parent hears of it.
func (s *server) apply(ctx context.Context) *answer {
	a := &answer{Result: s.applyPlan(ctx)}
	s.applied = true
	s.conclude(ctx, a.Result)
	faults := s.end()
	if a.Result.Failure != nil {
		a.Result.Failure.Findings = append(a.Result.Failure.Findings, faults...)
	} else {
		a.Result.Outcome.Warnings = append(a.Result.Outcome.Warnings, faults...)
	}
	a.Result.Rescued = s.Attempt.rescued()
	s.maskFindings(a)
	s.save(a.Result)
	return a
}

func (s *server) applyPlan(ctx context.Context) *Result {
	var result *Result
	switch {
	case !s.planned || s.Attempt == "":
		result = failed(finding.Errorf(finding.Internal, "there is no plan that may be applied"))
	case ctx.Err() != nil:
		result = s.guard.explain(ctx, callResult{err: ctx.Err()})
	default:
		outcome, v := run(&s.guard, func() (driver.Outcome, error) { return s.execution.Apply(ctx) })
		if v.err == nil {
			return &Result{Outcome: outcome, Finished: time.Now().UTC()}
		}
		result = s.guard.explain(ctx, v)
		result.Outcome, result.Failure.Uncertain = outcome, result.Failure.Uncertain || v.killed
		return result
	}
	result.NotStarted = true
	return result
}

// leave ends an execution that was not applied. The parent may have died just
// after it recorded the attempt, so a plan's worker says that nothing happened.
func (s *server) leave() {
	for _, fault := range s.end() {
		fmt.Fprintln(s.transcript, fault)
	}
	result := failed(interruptedFault())
	result.Interrupted, result.NotStarted, result.Rescued = true, s.planned, s.Attempt.rescued()
	if result.NotStarted || result.Rescued != "" {
		s.save(result)
	} else {
		s.Attempt.discard()
	}
	_ = s.transcript.Close() // it only flushes
	s.out.send(reply{})
}

// end lets the driver rescue what it must, and then clears the session and the
// private files away. It returns any failure to do so as a warning.
func (s *server) end() finding.List {
	var faults finding.List
	if s.execution != nil && !s.guard.abandoned {
		faults = finding.From(protect(s.execution.Close).err, CodeExecution)
	}
	sweep(os.Getpid(), os.Getpid())
	for _, file := range s.PrivateFiles {
		_ = os.Remove(file) // the checkout's release reports one that stays
	}
	if err := s.Scratch.remove(); err != nil {
		faults = append(faults, setupFault("remove the unit's private folder", err))
	}
	// If the driver was abandoned or failed, the note stays, so that an unsaved state is still looked for.
	if s.lock != nil && !s.guard.abandoned && len(faults) == 0 {
		s.Attempt.forgetRemains()
	}
	for i := range faults {
		faults[i].Severity = finding.SeverityWarning
	}
	return faults
}

func (s *server) save(result *Result) {
	if s.lock == nil {
		return
	}
	if err := s.Attempt.save(result); err != nil {
		fmt.Fprintln(s.transcript, setupFault("save the unit's result", err))
	}
}
