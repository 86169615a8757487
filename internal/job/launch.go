package job

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/secret"
	"nyl/internal/unit"
)

// Launcher starts an environment's jobs.
type Launcher struct {
	env     *engine.Environment
	secrets *secret.Store

	// others start the producers of other environments, for their sensitive outputs.
	opening sync.Mutex
	others  map[unit.EnvironmentName]*Launcher
}

// NewLauncher returns a launcher that fetches each secret once.
func NewLauncher(env *engine.Environment) *Launcher {
	p := env.Command.Project
	secrets := secret.NewStore(p.Config.SecretsIn(env.SecretsName()), filepath.Join(p.Repo.Root, p.Files.Project))
	return &Launcher{env: env, secrets: secrets, others: map[unit.EnvironmentName]*Launcher{}}
}

// Running is a job that has started.
type Running struct {
	Session runner.Session
	Attempt runner.Attempt
	Started time.Time
}

// Start gathers what a job needs, and starts it. The caller must close its session.
func (l *Launcher) Start(ctx context.Context, j *Job) (Running, error) {
	c, id := l.env.Command, l.env.ID(j.Name())
	running := Running{Attempt: runner.Attempt{Unit: id, ID: receipt.AttemptID(receipt.NewUID())}, Started: c.Engine.Stamp()}
	c.Engine.Observer.UnitStarted(id)
	var err error
	if running.Session, err = l.start(ctx, j, l.specOf(j, running.Attempt)); err == nil {
		running.Attempt.Job = running.Session.Job()
	}
	return running, err
}

func (l *Launcher) start(ctx context.Context, j *Job, spec runner.Spec) (runner.Session, error) {
	// Credentials come last, since they may not last long.
	for _, gather := range []func(context.Context, *Job, *runner.Spec) error{l.addRunner, l.addSecrets, l.addFiles, l.addChecks, l.addSensitive, l.addCredentials} {
		if err := gather(ctx, j, &spec); err != nil {
			return nil, err
		}
	}
	return l.env.Command.Runner.Start(ctx, spec)
}

func (l *Launcher) specOf(j *Job, attempt runner.Attempt) runner.Spec {
	spec := runner.Spec{
		Attempt: attempt, UID: j.Record.UID, Sent: j.Sent, Passthrough: j.Governing.Passthrough, Timeout: j.Governing.TimeLimit(), Aside: j.Aside,
		Request: driver.Request{
			Kind: j.Record.Kind, Unit: string(j.Name()), Environment: string(l.env.Name), Key: j.Inputs.Key,
			Operation: j.Operation, Preview: j.Preview || j.Operation == driver.OperationVerify,
			Observe: j.Policy(l.env.Rules()) == unit.PolicyObserve && !j.ByHand || j.Adopt, Adopt: j.Adopt,
			Outputs: j.Sent.Spec.Outputs, Replace: j.Replace, RewriteState: j.RewriteState,
			RelayProviders: l.env.Command.Project.Config.RelayProviders,
		},
	}
	if j.Record.Receipt != nil {
		spec.Request.Last = j.Record.Receipt.Published
	}
	if retry := j.Governing.Retry; retry != nil && j.Failures+1 < retry.Attempts {
		spec.RetryErrors = retry.Errors
	}
	if j.Record.Attempt != nil {
		spec.Lost = j.Record.Attempt.ID
	}
	return spec
}

func (l *Launcher) addRunner(_ context.Context, j *Job, spec *runner.Spec) (err error) {
	spec.Runner, err = l.env.RunnerOf(j.Record.Kind, j.Governing)
	return err
}

func (l *Launcher) addSecrets(ctx context.Context, j *Job, spec *runner.Spec) error {
	keys := map[string]string{}
	for _, key := range j.Sent.Traits.Secrets {
		keys[key] = key
	}
	var driverFaults, faults finding.List
	spec.Request.Secrets, driverFaults = l.fetchSecrets(ctx, keys)
	spec.Secrets, faults = l.fetchSecrets(ctx, j.Sent.Spec.EnvSecrets)
	return append(faults, driverFaults...).Err()
}

// fetchSecrets turns a map to secrets' keys into one to their values.
func (l *Launcher) fetchSecrets(ctx context.Context, keys map[string]string) (values map[string]string, faults finding.List) {
	values = maps.Clone(keys)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		var err error
		values[name], err = l.secrets.Get(ctx, keys[name])
		faults = append(faults, finding.From(err, finding.Internal)...)
	}
	return values, faults
}

// addFiles brings a recorded source into the clone, and reads the private files.
func (l *Launcher) addFiles(ctx context.Context, j *Job, spec *runner.Spec) error {
	c := l.env.Command
	if recorded := j.Record.Sent; recorded != nil && recorded.Source == j.Sent.Source {
		if err := l.env.Store.FetchSource(ctx, l.env.Name, recorded.Source); err != nil {
			return err
		}
	}
	var faults finding.List
	if spec.External = j.External; j.External == nil {
		spec.External, faults = c.Project.ReadExternal(j.Sent.Spec)
	}
	return faults.Err()
}

// addChecks makes today's checks run among today's files. A teardown or a
// repair has the recorded tree checked out, where their rules are old or absent.
// The checks of a unit that has left stay there: their files may have left with it.
func (l *Launcher) addChecks(ctx context.Context, j *Job, spec *runner.Spec) (err error) {
	shared := l.env.Rules().Checks
	for _, check := range j.Checks(l.env.Rules()) {
		spec.Checks = append(spec.Checks, runner.Check{Name: check.Name, Command: check.Command})
	}
	todays := spec.Checks
	if l.env.Declared.Manifest(j.Name()) == nil {
		todays = todays[:len(shared)]
	}
	if len(todays) == 0 || j.Operation == driver.OperationVerify || l.env.Authority != lifecycle.ManifestsCurrent {
		return nil
	}
	spec.ChecksSource, err = l.env.Declared.Source(ctx, nil)
	for i := range todays {
		todays[i].Apart = spec.ChecksSource.Tree != j.Sent.Source.Tree
	}
	return err
}
