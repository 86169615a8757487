// Package local runs executions on this machine: each in a private checkout, and in a worker process of its own.
package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/project"
	"nyl/internal/runner"
	"nyl/internal/secret"
	"nyl/internal/source"
	"nyl/internal/unit"
	"nyl/internal/worker"
)

// Runner implements runner.Runner.
type Runner struct {
	project      Project
	host         Host
	environments *environments
	machine      func() (machine, error)
}

// Project is what the runner needs of a project. In a pod, there is no more of it than this.
type Project struct {
	Name    unit.ProjectName
	Drivers driver.Set
	Folders project.Folders
	Objects source.Objects
}

// Host is what the runner gets from the process around it.
type Host struct {
	Environ  []string
	Observer runner.Observer
	// HardStop is closed when running tools are to be killed rather than awaited.
	HardStop <-chan struct{}
	DebugLog driver.DebugLog
}

// machine is the checkouts and the cache that all executions share.
type machine struct {
	pool  *source.Pool
	cache string
	// runSecret is the RunSecret of every request.
	runSecret string
}

// New returns a project's runner. It touches no file yet.
func New(p Project, host Host) *Runner {
	return &Runner{project: p, host: host, environments: &environments{environ: host.Environ}, machine: sync.OnceValues(func() (machine, error) {
		checkouts, err := p.Folders.RunDir()
		if err != nil {
			return machine{}, err
		}
		cache, err := p.Folders.Cache("NYL_CACHE_DIR", "cache")
		return machine{source.NewPool(p.Objects, checkouts), cache, rand.Text()}, err
	})}
}

// Close has nothing to free.
func (r *Runner) Close() {}

// Check makes sure that this machine has a unit's tool and its folders.
func (r *Runner) Check(d driver.Driver, spec unit.Spec, _ *unit.Runner) (faults finding.List) {
	// A unit with a search path of its own finds out in its worker.
	if prober, ok := d.(driver.Prober); ok && spec.EnvValues["PATH"] == "" && spec.EnvValues["NYL_TOOL_PATH"] == "" {
		faults = finding.From(prober.Probe(spec.Fields), finding.Internal)
	}
	if value := r.relaySwitch(); value != "" && value != "on" && value != "off" {
		faults = append(faults, finding.Errorf(unit.CodeConfig, "%s is %q", relayVariable, value).WithHint("set it to on or off, or unset it"))
	}
	_, err := r.machine()
	if err == nil && spec.UsesStateDir() {
		_, err = r.project.Folders.StateDir()
	}
	return append(faults, finding.From(err, project.CodeFolder)...)
}

// relayVariable turns the provider relay off on one machine.
const relayVariable = "NYL_PROVIDER_RELAY"

func (r *Runner) relaySwitch() string { return project.Environ(r.host.Environ).Get(relayVariable) }

// Start makes an execution's checkout and starts its worker.
func (r *Runner) Start(ctx context.Context, spec runner.Spec) (runner.Session, error) {
	m, err := r.machine()
	if err != nil {
		return nil, err
	}
	job, err := r.jobOf(spec)
	if err != nil {
		return nil, err
	}
	if s, ok := r.forecast(spec, job); ok {
		return s, nil
	}
	checkout, err := r.checkOut(ctx, m.pool, spec)
	if err != nil {
		return nil, err
	}
	s := &session{
		folder: spec.Sent.Source.Folder, checkouts: []*source.Checkout{checkout}, closed: make(chan struct{}),
		keepsState: spec.Request.Operation == driver.OperationApply && !spec.Sent.Scope.IsZero(),
	}
	job.Request.Folders = driver.Folders{Worktree: checkout.Worktree, Project: spec.Sent.Source.Folder, Source: checkout.Source, Cache: m.cache}
	job.Request.RunSecret = m.runSecret
	job.Inherit = []*os.File{checkout.Lock}
	for file := range spec.External {
		job.PrivateFiles = append(job.PrivateFiles, filepath.Join(checkout.Worktree, file))
	}
	if job.Checks, err = r.placeChecks(ctx, m.pool, spec, s); err == nil {
		s.worker, err = worker.Start(ctx, job)
	}
	if err != nil {
		return nil, slices.Concat(finding.From(err, finding.Internal), s.release())
	}
	parallel.Go(func() { s.killOn(r.host.HardStop) })
	return s, nil
}

// jobOf fills in what belongs to this machine: the state folder and the environment.
func (r *Runner) jobOf(spec runner.Spec) (worker.Job, error) {
	sent, err := r.project.Folders.WithStateDir(spec.Sent.Spec)
	if err != nil {
		return worker.Job{}, err
	}
	env, err := r.environments.admit(secret.Admission{Passthrough: spec.Passthrough, Values: sent.EnvValues, Secrets: spec.Secrets})
	request, id := spec.Request, spec.Attempt.Unit
	request.Fields, request.Withheld = spec.Sensitive.Fill(spec.Sent.Bound.Fill(sent.Fields)), env.withheld
	if len(spec.Sensitive) > 0 {
		passed := secret.NewMasker()
		passed.AddValue(digest.Array(slices.Collect(maps.Values(spec.Sensitive))...))
		env.admitted.Sensitive = slices.Concat(env.admitted.Sensitive, passed.Values())
	}
	request.RelayProviders = request.RelayProviders && r.relaySwitch() != "off" && r.host.DebugLog.File == "" // the tool logs for the providers that it starts
	request.DebugLog = r.host.DebugLog
	return worker.Job{
		Request: request, Admitted: env.admitted, Timeout: spec.Timeout, Folder: r.attemptFolder(spec.Attempt),
		Hooks: sent.Hooks, RetryErrors: spec.RetryErrors,
		Log:      func(line string) { r.host.Observer.UnitLine(id, line) },
		Progress: func(progress driver.Progress) { r.host.Observer.UnitProgress(id, progress) },
	}, err
}

func (r *Runner) checkOut(ctx context.Context, pool *source.Pool, spec runner.Spec) (*source.Checkout, error) {
	id, from := spec.Attempt.Unit, spec.Sent.Source
	waiting := func() {
		r.host.Observer.Notice(fmt.Sprintf("%s: waiting for another nyl that is using its checkout", id.Qualified()))
	}
	place := r.place(id, "")
	if spec.Aside {
		place = r.place(id, "+aside")
	}
	// What a killed worker left in the checkout has to reach its attempt's folder before the checkout is reset.
	if spec.Lost != "" && !spec.Aside {
		if _, err := worker.Collect(ctx, r.attemptFolder(runner.Attempt{Unit: id, ID: spec.Lost}), waiting); err != nil {
			return nil, err
		}
	}
	return pool.Checkout(ctx, source.CheckoutRequest{Place: place, Tree: from.Tree, Remote: from.Remote, External: spec.External, Waiting: waiting})
}

// placeChecks gives the checks that run apart a checkout of their own.
func (r *Runner) placeChecks(ctx context.Context, pool *source.Pool, spec runner.Spec, s *session) ([]worker.Check, error) {
	var checks []worker.Check
	var apart string
	for _, check := range spec.Checks {
		if check.Apart && apart == "" {
			checkout, err := pool.Checkout(ctx, source.CheckoutRequest{Place: r.place(spec.Attempt.Unit, "+checks"), Tree: spec.ChecksSource.Tree, Waiting: func() {}})
			if err != nil {
				return nil, err
			}
			s.checkouts, apart = append(s.checkouts, checkout), filepath.Join(checkout.Worktree, spec.ChecksSource.Folder)
		}
		placed := worker.Check{Name: check.Name, Command: check.Command}
		if check.Apart {
			placed.Dir = apart
		}
		checks = append(checks, placed)
	}
	return checks, nil
}

func (r *Runner) place(id unit.ID, suffix string) source.Place {
	return source.Place{Project: string(r.project.Name), Environment: string(id.Environment), Unit: string(id.Unit) + suffix}
}
