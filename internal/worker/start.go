package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/parallel"
)

// Start starts a job's worker. When ctx ends, its tool is interrupted once and
// gracefully. The caller must call Close.
func Start(ctx context.Context, job Job) (*Process, error) {
	given, err := job.setup()
	if err != nil {
		return nil, err
	}
	ceiling, err := gitCeiling(job.Request.Folders, job.Admitted.Variables)
	if err != nil {
		return nil, err
	}
	p := &Process{
		attempt: given.Attempt, scratch: given.Scratch, interruption: ctx.Err,
		maxRunTime: given.Timeout + given.Grace + 2*rescueTime,
		answers:    make(chan *answer, 1), ended: make(chan struct{}),
	}
	replies, err := p.spawn(job, ceiling)
	if err != nil {
		p.stderrPipe.close()
		return nil, setupFault("start the unit's worker", err)
	}
	parallel.Go(func() { p.relayReplies(replies, job) })
	_ = json.NewEncoder(p.orders).Encode(given) // a worker that died is reported by the first call
	p.release = parallel.WhenDone(ctx, func() { p.send(order{Verb: verbInterrupt}) })
	return p, nil
}

func (job Job) setup() (setup, error) {
	given := setup{
		Request: job.Request, Sensitive: job.Admitted.Sensitive, Hooks: job.Hooks, RetryErrors: job.RetryErrors,
		Timeout: cmp.Or(job.Timeout, defaultTimeout), Grace: cmp.Or(job.Grace, defaultGrace),
		Scratch: nameScratch(), PrivateFiles: job.PrivateFiles, Inherited: len(job.Inherit),
	}
	request := &given.Request
	request.Folders.Private = given.Scratch.private()
	if request.Operation == driver.OperationVerify {
		return given, nil
	}
	given.Checks = job.Checks
	request.KeepNativePlan = request.KeepNativePlan || len(job.Checks) > 0
	if request.Preview {
		return given, nil
	}
	// Another attempt's result must never pass for this one's.
	if left, _ := os.ReadDir(job.Folder); len(left) > 0 || !filepath.IsAbs(job.Folder) {
		return setup{}, finding.Errorf(finding.Internal, "an attempt needs the absolute path of a new folder, not %q", job.Folder)
	}
	given.Attempt = attempt(job.Folder)
	request.Folders.RescueFile = given.Attempt.rescueFile()
	return given, nil
}

// spawn gives the worker a session of its own: a terminal's signals don't reach
// it, and all that it starts can be found again.
func (p *Process) spawn(job Job, ceiling string) (replies *os.File, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if p.stderrPipe.reader, p.stderrPipe.writer, err = os.Pipe(); err != nil {
		return nil, err
	}
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOrders.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		_ = orders.Close()
		return nil, err
	}
	defer theirReplies.Close()

	p.command = exec.Command(program, Argument)
	p.command.Env = append(slices.Clone(job.Admitted.Variables), "TMPDIR="+p.scratch.temp(), ceiling)
	p.command.ExtraFiles = append([]*os.File{theirOrders, theirReplies}, job.Inherit...)
	p.command.Stdin, p.command.Stderr, p.command.WaitDelay = p.stderrPipe.reader, &p.crash, time.Second
	p.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := p.command.Start(); err != nil {
		_, _ = orders.Close(), replies.Close()
		return nil, err
	}
	p.orders = orders
	return replies, nil
}
