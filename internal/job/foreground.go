package job

import (
	"cmp"
	"context"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/runner"
	"nyl/internal/secret"
)

// Foreground is a call of a job's tool that is ready to run on the user's own streams.
type Foreground struct {
	Running Running
	// Masker knows the execution's secrets.
	Masker *secret.Masker

	session runner.Foreground
	command driver.Command
	stop    context.CancelFunc
}

// Prepare starts a job and initialises it for one call. The caller must close the result.
func (l *Launcher) Prepare(ctx context.Context, j *Job, invocation driver.Invocation) (*Foreground, error) {
	// Once the tool runs, an interrupt is for it alone: the worker must keep its files in place.
	preparing, stop := context.WithCancel(context.WithoutCancel(ctx))
	prepared := parallel.WhenDone(ctx, stop)
	running, err := l.Start(preparing, j)
	if err != nil {
		stop()
		return nil, err
	}
	f := &Foreground{Running: running, Masker: secret.NewMasker(), stop: stop}
	if err = f.prepare(j, invocation); !prepared() {
		err = ctx.Err()
	}
	if err != nil {
		_, closeErr := f.Close()
		return nil, cmp.Or(closeErr, err)
	}
	return f, nil
}

func (f *Foreground) prepare(j *Job, invocation driver.Invocation) error {
	var ok bool
	if f.session, ok = f.Running.Session.(runner.Foreground); !ok {
		return finding.Usagef("the runner of %s can't run its tool on your terminal", j.Name())
	}
	command, sensitive, failure := f.session.Prepare(invocation)
	if failure != nil {
		return failure
	}
	f.command = command
	f.Masker.Add(sensitive...)
	return nil
}

// Run makes the call, and returns its status as a shell would give it.
func (f *Foreground) Run(ctx context.Context, streams runner.Streams) (int, error) {
	return f.session.Run(ctx, f.command, streams, f.Masker)
}

// Close ends the job.
func (f *Foreground) Close() (runner.Remains, error) {
	defer f.stop()
	return f.Running.Session.Close()
}
