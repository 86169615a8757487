package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// statusDrift is the exit status by which verify reports drift.
const statusDrift = 2

// The variables that name a program's files.
const (
	variableInputs      = "NYL_INPUTS"
	variableOutputs     = "NYL_OUTPUTS"
	variableLastOutputs = "NYL_LAST_OUTPUTS"
)

type execution struct {
	request    driver.Request
	host       driver.Host
	step       step
	idempotent bool
	dir        string
	env        []string
	lastOutput tail
}

func (kind) Open(_ context.Context, request driver.Request, host driver.Host) (driver.Execution, error) {
	s, faults := readSpec(request.Fields, driver.Files{Project: request.Folders.Project})
	if faults != nil {
		return nil, faults
	}
	// The schema saw only the reference, where that is all of values.
	if !s.Values.IsZero() && s.Values.Type() != digest.TypeObject {
		return nil, finding.Errorf(CodeSpec, "values has type %s, but must be an object", s.Values.Type()).
			WithHint("put the reference under a name, as in values: {name: {fromUnit: …}}").InField("/values")
	}
	e := &execution{
		request: request, host: host, step: s.step(request.Operation), idempotent: s.Idempotent,
		dir: filepath.Join(request.Folders.Worktree, s.folder),
	}
	err := errors.Join(
		e.provide(variableInputs, digest.Object(s.Values.Map()).AppendJSON(nil)),
		e.provide(variableOutputs, nil),
	)
	if request.Operation != driver.OperationApply {
		err = errors.Join(err, e.provide(variableLastOutputs, digest.Object(request.Last.Outputs).AppendJSON(nil)))
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// provide writes a private file, and names it to the program by a variable.
func (e *execution) provide(variable string, content []byte) error {
	e.env = append(e.env, variable+"="+e.file(variable))
	return os.WriteFile(e.file(variable), content, 0o600)
}

func (e *execution) file(variable string) string {
	return filepath.Join(e.request.Folders.Private, variable+".json")
}

func (e *execution) Plan(ctx context.Context) (driver.Plan, error) {
	if len(e.step.args) == 0 {
		return driver.Plan{Inert: true}, nil
	}
	// Found now, a missing program costs no attempt.
	if err := e.step.find(e.dir); err != nil {
		return driver.Plan{}, err
	}
	if e.request.Operation == driver.OperationVerify {
		return e.verify(ctx)
	}
	return e.step.plan(e.host.Masker), nil
}

func (e *execution) verify(ctx context.Context) (driver.Plan, error) {
	exit, err := e.run(ctx)
	switch {
	case err != nil:
		return driver.Plan{}, err
	case exit.Success():
		return driver.Plan{}, nil
	case exit == driver.Exit{Status: statusDrift}:
		return driver.Plan{Opaque: true}, nil
	default:
		return driver.Plan{}, e.failed(exit, fmt.Sprintf("see its output; it must exit 0 when clean and %d on drift", statusDrift))
	}
}

func (e *execution) Apply(ctx context.Context) (driver.Outcome, error) {
	if len(e.step.args) == 0 {
		return driver.Outcome{}, nil
	}
	exit, err := e.run(ctx)
	if err != nil {
		return driver.Outcome{}, err
	}
	if !exit.Success() {
		return driver.Outcome{}, &driver.Failure{
			Findings:     finding.List{e.failed(exit, e.wayOn())},
			NonRetryable: !e.idempotent,
			Uncertain:    exit.Signaled() && !exit.Interrupted,
		}
	}
	if e.request.Operation == driver.OperationDestroy {
		return driver.Outcome{}, nil
	}
	outputs, faults := acceptOutputs(e.file(variableOutputs), e.request.Outputs, e.host.Masker)
	if faults != nil {
		// The work is done, so a second run is no safer than after a failure.
		return driver.Outcome{}, &driver.Failure{Findings: faults, NonRetryable: !e.idempotent}
	}
	return driver.Outcome{Published: driver.Published{Outputs: outputs}}, nil
}

// failed names the cause before the way on, if the output shows that it lies in the checkout.
func (e *execution) failed(exit driver.Exit, wayOn string) finding.Finding {
	if cause := e.request.CheckoutHint(e.host.Masker.Mask(string(e.lastOutput.text))); cause != "" {
		wayOn = cause + "; " + wayOn
	}
	return e.step.failed(exit).WithHint("%s", wayOn)
}

func (e *execution) wayOn() string {
	if e.idempotent {
		return "see its output; the next run tries again"
	}
	return fmt.Sprintf("check what it did, then run: nyl recover --retry -e %s -u %s --reason TEXT", e.request.Environment, e.request.Unit)
}

// run runs the step. An error means that it never started.
func (e *execution) run(ctx context.Context) (driver.Exit, error) {
	e.host.Report(driver.Progress{Step: e.step.field})
	child := driver.Child{Args: e.step.args, Dir: e.dir, Env: e.env, Output: io.MultiWriter(&e.lastOutput, e.host.Log)}
	if e.request.Operation == driver.OperationApply && anySensitive(e.request.Outputs) {
		held, err := os.CreateTemp(e.request.Folders.Private, "transcript")
		if err != nil {
			return driver.Exit{}, err
		}
		defer e.release(held)
		_, _ = fmt.Fprintln(e.host.Log, "the command's output is shown when it ends, once its sensitive outputs can be masked")
		child.Output = held
	}
	exit, err := driver.Run(ctx, child)
	if err != nil && ctx.Err() == nil {
		return exit, e.step.cannotStart(err)
	}
	return exit, err
}

// release logs a transcript that was held until the masker could learn the
// sensitive outputs. A run that failed may have written them too.
func (e *execution) release(held *os.File) {
	defer held.Close()
	values, err := readOutputs(e.file(variableOutputs))
	if err != nil {
		_, _ = fmt.Fprintf(e.host.Log, "the command's output is withheld, as nothing says what to mask in it: its %s file %v\n", variableOutputs, err)
		return
	}
	for name, value := range values {
		if e.request.Outputs[name].Sensitive {
			e.host.Masker.AddValue(value)
		}
	}
	if _, err := held.Seek(0, io.SeekStart); err == nil {
		_, _ = io.Copy(io.MultiWriter(&e.lastOutput, e.host.Log), held)
	}
}

func (*execution) Close() error { return nil }

// find makes sure that the program could be started in dir.
func (s step) find(dir string) error {
	program := s.args[0]
	if s.inTree() {
		program = filepath.Join(dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		return s.cannotStart(err)
	}
	return nil
}

func (s step) failed(exit driver.Exit) finding.Finding {
	return finding.Errorf(CodeFailed, "%s %q %s", s.field, s.args[0], exit).InField(string(s.pointer()))
}

func (s step) cannotStart(cause error) finding.Finding {
	hint := "a script needs its executable bit, and a #! line that names an installed interpreter"
	if errors.Is(cause, exec.ErrNotFound) {
		hint = "install it on PATH, or write ./ before a script of the project; no shell splits the list's items"
	}
	// The outer errors repeat the program, by its path in the checkout.
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	return finding.Errorf(CodeProgram, "%s %q can't be started: %v", s.field, s.args[0], cause).
		WithHint("%s", hint).InField(string(s.pointer().Child("0")))
}
