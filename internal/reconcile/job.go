package reconcile

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/secret"
	"nyl/internal/unit"
	"nyl/internal/worker"
)

// job is one execution of one unit: for reconcile, plan, teardown, verify, sync and exec alike.
type job struct {
	operation driver.Operation
	// record is the one to build on. It is never nil, but may not be stored yet.
	record    *receipt.Record
	sent      receipt.Sent
	inputs    receipt.Inputs
	governing unit.Governing
	// external is nil when the unit's private files are yet to be read.
	external externalFiles

	// ceiling is a further bound on the unit's policy.
	ceiling unit.Policy
	// current says that the receipt already carries the key.
	current bool
	// provisional says that a producer is yet to be applied.
	provisional bool
	// confirm asks a person even for a plan that needs no approval.
	confirm bool
	// byHand says that a person runs the tool, and no plan comes to the gate.
	byHand       bool
	holdAfter    *receipt.Note
	replace      []string
	rewriteState bool

	entry   *UnitReport
	started time.Time
}

func (j *job) name() unit.Name { return j.record.Name }

// policyOf returns the strictest of the policies that bound a job.
func (r *run) policyOf(j *job) unit.Policy {
	return j.governing.Policy.Stricter(r.rules().Policy).Stricter(j.ceiling)
}

// recordedJob runs a unit from what its tool was last sent.
func (r *run) recordedJob(operation driver.Operation, record *receipt.Record, entry *UnitReport) *job {
	j := &job{operation: operation, record: record, sent: *record.Sent, governing: r.governing(record.Name), entry: entry}
	if record.Receipt != nil {
		j.inputs = record.Receipt.Inputs
	}
	return j
}

// declaredJob runs a unit from its manifest.
func (r *run) declaredJob(ctx context.Context, name unit.Name, now standing, entry *UnitReport) (*job, error) {
	s, record := r.subject(ctx, name), r.ledger.get(name)
	switch {
	case record == nil:
		record = lifecycle.Fresh(s.Unit, newUID())
	case lifecycle.ChangesKind(s.Unit, record):
		record = lifecycle.TakeOver(record, s.Unit, newUID())
	default:
		record = lifecycle.Govern(record, s.Unit)
	}
	sent, err := r.sentOf(ctx, s, now.upstream.Bound)
	return &job{
		operation: driver.OperationApply, record: record, sent: sent, governing: s.Unit.Governing, external: s.external,
		inputs:  receipt.Inputs{Key: now.Key, Parts: s.Parts(now.upstream.Bound), Tracked: now.upstream.Tracked},
		current: now.State.Settled(), provisional: now.upstream.Provisional, entry: entry,
	}, err
}

func newUID() receipt.UID { return receipt.UID(strings.ToLower(rand.Text())) }

// prepareWork binds a job's spec, and fetches its secrets.
func (r *run) prepareWork(ctx context.Context, j *job) (worker.Job, error) {
	spec, err := r.withStateDir(j.sent.Spec)
	if err != nil {
		return worker.Job{}, err
	}
	keys := map[string]string{}
	for _, key := range j.sent.Traits.Secrets {
		keys[key] = key
	}
	driverSecrets, driverFaults := r.fetchSecrets(ctx, keys)
	variables, faults := r.fetchSecrets(ctx, spec.EnvSecrets)
	if faults = append(faults, driverFaults...); faults != nil {
		return worker.Job{}, faults
	}
	admitted, err := secret.Admit(secret.Admission{Passthrough: j.governing.Passthrough, Values: spec.EnvValues, Secrets: variables}, r.Environ)
	work := worker.Job{
		Admitted: admitted, Timeout: time.Duration(j.governing.Timeout),
		Request: driver.Request{
			Kind: j.record.Kind, Unit: string(j.name()), Environment: string(r.name), Key: j.inputs.Key,
			Operation: j.operation, Preview: r.preview || j.operation == driver.OperationVerify,
			Observe: r.policyOf(j) == unit.PolicyObserve && !j.byHand,
			Fields:  j.sent.Bound.Fill(spec.Fields), Outputs: spec.Outputs, Secrets: driverSecrets, Withheld: withheld(r.Environ, admitted),
			Replace: j.replace, RewriteState: j.rewriteState,
		},
	}
	if j.record.Receipt != nil {
		work.Request.Last = j.record.Receipt.Published
	}
	for _, check := range slices.Concat(r.rules().Checks, j.governing.Checks) {
		work.Checks = append(work.Checks, worker.Check{Name: check.Name, Command: check.Command})
	}
	return work, err
}

func (r *run) withStateDir(spec unit.Spec) (unit.Spec, error) {
	if !spec.UsesStateDir() {
		return spec, nil
	}
	dir, err := r.stateDir()
	if err != nil {
		return spec, err
	}
	if err := os.MkdirAll(dir, privateFolder); err != nil {
		return spec, finding.Errorf(CodeFolder, "the state folder can't be made: %v", err).WithHint("set NYL_STATE_DIR to a folder of yours")
	}
	return spec.WithStateDir(dir), nil
}

// fetchSecrets turns a map to secrets' keys into one to their values.
func (r *run) fetchSecrets(ctx context.Context, keys map[string]string) (values map[string]string, faults finding.List) {
	values = maps.Clone(keys)
	for _, name := range sortedKeys(keys) {
		var err error
		values[name], err = r.secrets.Get(ctx, keys[name])
		faults = append(faults, finding.From(err, finding.Internal)...)
	}
	return values, faults
}

// withheld returns the names of the variables that a unit does not admit.
func withheld(environ []string, admitted secret.Admitted) []string {
	names := map[string]bool{}
	for _, variable := range environ {
		name, _, _ := strings.Cut(variable, "=")
		names[name] = true
	}
	for _, variable := range admitted.Variables {
		name, _, _ := strings.Cut(variable, "=")
		delete(names, name)
	}
	return sortedKeys(names)
}
