package reconcile

import (
	"context"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/publish"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// publication brings one unit's Secret in step with its record. A Secret is recorded
// before it is made, and as outdated before it is deleted, so that a crash loses track of none.
type publication struct {
	executor *executor
	name     unit.Name
}

// publishes reports whether a unit in this state has a Secret to see to. With recheck, one that is recorded as current counts too.
func publishes(env *engine.Environment, name unit.Name, state lifecycle.State, recheck bool) bool {
	return env.AwaitsPublication(name, state) || recheck && state.Settled() && !env.Governing(name).Publish.Secret.IsZero()
}

// publish ends a turn, so that the unit's consumers find its Secret.
func (x *executor) publish(ctx context.Context, t *turn, recheck bool) {
	if !publishes(x.env, t.name, t.state(), recheck) || x.halted(ctx) != nil {
		return
	}
	p := publication{executor: x, name: t.name}
	if faults := p.failure(ctx, p.bringInStep(ctx, x.env.Governing(t.name).Publish.Secret)); faults != nil {
		t.decision.Findings, t.exit = append(t.decision.Findings, faults...), report.ExitFailed
	}
}

// withdraw deletes the Secret of a unit whose teardown has passed the gate, and reports whether that may go on.
// It comes first, since the teardown takes with it the record that says where the Secret is.
func (x *executor) withdraw(ctx context.Context, e *execution) bool {
	j := e.job
	if j.Operation != driver.OperationDestroy || j.Record.Publication.Secret.IsZero() {
		return true
	}
	p := publication{executor: x, name: j.Name()}
	err := x.halted(ctx)
	if err == nil {
		err = p.bringInStep(ctx, unit.SecretName{})
	}
	if err == nil {
		j.Record = lifecycle.WithPublication(j.Record, receipt.Publication{})
		return true
	}
	x.close(e)
	if faults := p.failure(ctx, err); faults != nil {
		x.failEarly(ctx, e, &driver.Failure{Findings: faults})
	} else {
		e.outcome.end(lifecycle.EndStopped)
	}
	return false
}

func (p publication) record() *receipt.Record { return p.executor.env.Ledger.Get(p.name) }

func (p publication) secret(name unit.SecretName) (publish.Secret, error) {
	env := p.executor.env
	return p.executor.graph.clusters.Secret(name, publish.Owner{
		Project: env.Command.Project.Config.Name, Unit: env.ID(p.name), UID: p.record().UID, ByNameOnly: env.Preview != nil,
	})
}

func (p publication) bringInStep(ctx context.Context, wanted unit.SecretName) error {
	if wanted.IsZero() {
		if err := p.deleteRecorded(ctx); err != nil {
			return err
		}
		return p.note(ctx, receipt.Publication{}, "has no Secret any more")
	}
	secret, err := p.secret(wanted)
	if err != nil {
		return err
	}
	if err := p.claim(ctx, wanted, secret); err != nil {
		return err
	}
	if err := secret.Write(ctx, p.record().Receipt.Outputs); err != nil {
		return err
	}
	return p.note(ctx, receipt.Publication{Secret: wanted, Cluster: secret.Cluster(), Current: true}, "published its outputs in the Secret "+wanted.String())
}

// claim makes a Secret the recorded one. The one before goes only if this one can be written: its name may be a typo.
func (p publication) claim(ctx context.Context, wanted unit.SecretName, secret publish.Secret) error {
	recorded := p.record().Publication
	if recorded.Secret == wanted {
		return p.requireRecordedCluster(ctx, secret)
	}
	if err := secret.Check(ctx, p.record().Receipt.Outputs); err != nil {
		return err
	}
	// Another context may be only another way to the same Secret.
	if recorded.Secret.String() != wanted.String() || p.requireRecordedCluster(ctx, secret) != nil {
		if err := p.deleteRecorded(ctx); err != nil {
			return err
		}
	}
	return p.note(ctx, receipt.Publication{Secret: wanted, Cluster: secret.Cluster()}, "begin publishing in the Secret "+wanted.String())
}

func (p publication) deleteRecorded(ctx context.Context) error {
	recorded := p.record().Publication
	if recorded.Secret.IsZero() {
		return nil
	}
	secret, err := p.secret(recorded.Secret)
	if err == nil {
		err = p.requireRecordedCluster(ctx, secret)
	}
	if err == nil {
		recorded.Current = false
		err = p.note(ctx, recorded, "begin deleting the Secret "+recorded.Secret.String())
	}
	if err == nil {
		err = secret.Delete(ctx)
	}
	if faults := finding.From(err, finding.Internal); faults.Has(publish.CodeFailed) {
		return faults[0].WithHint("%s; %s", faults[0].Hint, p.howToGiveUp())
	}
	return err
}

// requireRecordedCluster keeps a kubeconfig that points elsewhere from leaving the real Secret stale, or behind.
func (p publication) requireRecordedCluster(ctx context.Context, secret publish.Secret) error {
	recorded := p.record().Publication
	if recorded.Cluster == secret.Cluster() {
		return nil
	}
	// A proxy makes one cluster look like another.
	if found, err := secret.Exists(ctx); found || err != nil {
		return err
	}
	return finding.Errorf(CodePublishCluster, "the Secret %s was written to another cluster than the kubeconfig names now", recorded.Secret).
		WithHint("set KUBECONFIG or the current context to that cluster; %s", p.howToGiveUp())
}

func (p publication) howToGiveUp() string {
	env := p.executor.env
	return "to give up the Secret that is there, run: " + env.Command.Commands().Recover(env.ID(p.name)).String()
}

// note records what is known of the Secret, if that is news. A write that fails halts the run.
func (p publication) note(ctx context.Context, known receipt.Publication, subject string) error {
	return p.change(ctx, subject, func(r *receipt.Record) *receipt.Record { return lifecycle.WithPublication(r, known) })
}

func (p publication) change(ctx context.Context, subject string, event func(*receipt.Record) *receipt.Record) error {
	defer p.executor.excludeCounterpart(p.name)()
	next := event(p.record())
	if same(next.Publication, p.record().Publication) {
		return nil
	}
	err := p.executor.env.Ledger.Put(ctx, p.name, next, subject, "")
	p.executor.haltOn(err)
	return err
}

// failure records an error and returns its findings. A run that has halted has its own reason, and gets none.
func (p publication) failure(ctx context.Context, err error) finding.List {
	if err == nil || p.executor.halted(ctx) != nil {
		return nil
	}
	faults := finding.From(err, publish.CodeFailed)
	_ = p.change(ctx, "publishing failed", func(r *receipt.Record) *receipt.Record { return lifecycle.FailPublication(r, faults) }) // it halts the run
	return faults
}
