// Package kubernetes runs each execution as a Job, whose pod has a keeper.
//
// All that an execution is given travels over an exec stream, so it is in no
// object and no log. The outcome of an attempt is in Secrets until it is
// recorded, and any clone can collect it with the Job that the record names.
package kubernetes

import (
	"cmp"
	"context"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/parallel"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/unit"
)

// Runner implements runner.Runner.
type Runner struct {
	project *project.Project
	host    Host
	// run labels this run's pods, for its watch.
	run receipt.UID
	// open ends with Close.
	open  context.Context
	close context.CancelFunc

	clients    parallel.Memo[string, *kube.Client]
	namespaces parallel.Memo[place, *namespace]
	trees      *trees
}

// Host is what the runner gets from the process around it.
type Host struct {
	// Version is the one that a pod's nyl must have.
	Version  string
	Observer runner.Observer
	// HardStop is closed when running tools are to be killed rather than awaited.
	HardStop <-chan struct{}
	DebugLog driver.DebugLog
}

// New returns a project's runner. It reads no kubeconfig yet.
func New(p *project.Project, host Host) *Runner {
	r := &Runner{project: p, host: host, run: receipt.NewUID()}
	r.open, r.close = context.WithCancel(context.Background())
	r.trees = &trees{objects: p.Repo, open: r.open}
	return r
}

// Close ends the watches.
func (r *Runner) Close() { r.close() }

// place is a namespace as a Runner names it.
type place struct{ context, namespace string }

func (r *Runner) namespace(at place) (*namespace, error) {
	client, err := r.clients.Get(at.context, func() (*kube.Client, error) { return kube.Connect(at.context) })
	if err != nil {
		return nil, err
	}
	at.namespace = cmp.Or(at.namespace, client.Namespace)
	return r.namespaces.Get(at, func() (*namespace, error) { return newNamespace(r.open, client, at, r.run), nil })
}

func (r *Runner) namespaceOf(on *unit.Runner) (*namespace, error) {
	n, err := r.namespace(place{on.Context, on.Namespace})
	if err != nil {
		return nil, finding.Errorf(runner.CodeCluster, "Runner %q has no cluster: %v", on.Name, err).
			WithHint("set KUBECONFIG or the Runner's context, or run on this machine with --runner local")
	}
	return n, nil
}

// Check refuses what can't work in a pod. The pod itself looks for the tool.
func (r *Runner) Check(_ driver.Driver, spec unit.Spec, on *unit.Runner) (faults finding.List) {
	if spec.UsesStateDir() {
		faults = append(faults, finding.Errorf(runner.CodeUnfit, "%s is a folder of this machine, and a pod of Runner %q does not have it", driver.StateDirPlaceholder, on.Name).
			WithHint("give the unit a remote backend, or write runner: local"))
	}
	if r.host.DebugLog.File != "" {
		faults = append(faults, finding.Errorf(runner.CodeUnfit, "a tool in a pod of Runner %q can't write its debug log on this machine", on.Name).
			WithHint("add --runner local, or go without the log"))
	}
	_, err := r.namespaceOf(on)
	return append(faults, finding.From(err, runner.CodeCluster)...)
}

// Start creates an execution's Job, and returns once its keeper has the execution. After an error, no Job is left.
func (r *Runner) Start(ctx context.Context, spec runner.Spec) (runner.Session, error) {
	if err := append(r.Check(nil, spec.Sent.Spec, spec.Runner), refuseLocalState(spec)...).Err(); err != nil {
		return nil, err
	}
	n, err := r.namespaceOf(spec.Runner)
	if err != nil {
		return nil, err
	}
	if err := n.checkRights(ctx, spec.Request.Preview); err != nil {
		return nil, err
	}
	setup, job, err := r.prepare(ctx, spec, n.name)
	if err != nil {
		return nil, err
	}
	s := newSession(r.host, n, spec, job)
	if err := s.start(ctx, setup); err != nil {
		return nil, append(finding.From(err, runner.CodeCluster), s.release()...)
	}
	return s, nil
}

func (r *Runner) prepare(ctx context.Context, spec runner.Spec, namespace string) (keeper.Setup, kube.Job, error) {
	setup := keeper.Setup{Spec: spec, Project: r.project.Config.Name, RescueRecipients: r.project.Config.RescueRecipients}
	var err error
	if setup.RunDir, err = r.project.Folders.RunDir(); err != nil {
		return setup, kube.Job{}, err
	}
	if setup.Trees, err = r.trees.of(ctx, spec); err != nil {
		return setup, kube.Job{}, err
	}
	job := jobOf(setup, namespace, r.run)
	setup.Job, setup.Grace = job.Meta, graceOf(spec.Runner)
	return setup, job, nil
}
