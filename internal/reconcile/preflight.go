package reconcile

import (
	"context"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

// preflight makes the checks that only units about to run need: those from
// their manifests, and those from their records. With none, it costs nothing.
func (r *run) preflight(ctx context.Context, declared, recorded []unit.Name) error {
	if len(declared)+len(recorded) == 0 {
		return nil
	}
	if err := r.note(slices.Concat(r.inspectAll(ctx, declared), r.checkRecorded(recorded))); err != nil {
		return err
	}
	others, err := r.neighbours(ctx)
	if err != nil {
		return err
	}
	if err := r.warnOfLeftEnvironments(ctx); err != nil {
		return err
	}
	r.others, r.renames, r.readers = others, r.findRenames(ctx, others), r.readersIn(others)
	return r.guardScopes(ctx, others, setOf(slices.Concat(declared, recorded)))
}

// inspectAll returns the declared units' errors. Their warnings go with each unit's report.
func (r *run) inspectAll(ctx context.Context, names []unit.Name) finding.List {
	return slices.Concat(mapAll(names, func(name unit.Name) finding.List {
		s := r.subject(ctx, name)
		if _, findings := s.inspect(); findings.HasErrors() {
			return findings
		}
		return r.checkMeans(s.driver, s.Unit.Spec)
	})...)
}

func (r *run) checkRecorded(names []unit.Name) (faults finding.List) {
	for _, name := range names {
		record := r.ledger.get(name)
		d, err := r.recordedDriver(record.Kind)
		if err != nil {
			return finding.From(err, finding.Internal)
		}
		if record.Sent.Traits.Remains == "" {
			faults = append(faults, r.checkMeans(d, record.Sent.Spec)...)
		}
	}
	return faults
}

// checkMeans makes sure that this machine has a unit's tool and its state folder.
func (r *run) checkMeans(d driver.Driver, spec unit.Spec) (faults finding.List) {
	// A unit with a PATH of its own finds out in its worker.
	if prober, ok := d.(driver.Prober); ok && spec.EnvValues["PATH"] == "" {
		faults = finding.From(prober.Probe(spec.Fields), finding.Internal)
	}
	if spec.UsesStateDir() {
		_, err := r.stateDir()
		faults = append(faults, finding.From(err, CodeFolder)...)
	}
	return faults
}
