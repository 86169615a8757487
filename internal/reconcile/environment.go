package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// environment is one environment's declared units beside its records.
type environment struct {
	*project
	name unit.EnvironmentName
	// declared is empty for an environment that is left only in the state.
	declared  *unit.Environment
	stateOnly bool
	ledger    *ledger
	// outdated says that the manifests may be older than the records, so they
	// can't loosen what governs a unit.
	outdated bool

	subjects  memo[unit.Name, *subject]
	standings map[unit.Name]standing
	// foreign holds what units of other environments offer, once the survey has asked.
	foreign map[lifecycle.Owner]lifecycle.Offer

	dirty       func() []string
	snapshot    func() (source.Snapshot, error)
	protectedBy memo[string, struct{}]
	precedes    memo[git.CommitID, bool]
}

// environment returns an environment with its records read.
func (p *project) environment(ctx context.Context, name unit.EnvironmentName) (*environment, error) {
	return p.environments.get(name, func() (*environment, error) {
		var records *ledger
		var readErr error
		var reader crew
		reader.start(func() { records, readErr = p.readLedger(ctx, name) })
		e, err := p.declare(ctx, name)
		reader.wait()
		if err != nil {
			return nil, err
		}
		e.ledger = records
		return e, readErr
	})
}

// declare returns an environment as the manifests have it, with no records.
func (p *project) declare(ctx context.Context, name unit.EnvironmentName) (*environment, error) {
	e := &environment{project: p, name: name, declared: &unit.Environment{Name: name}, ledger: &ledger{}}
	e.forget()
	e.dirty = sync.OnceValue(func() []string { return e.dirtyFiles(ctx) })
	e.snapshot = sync.OnceValues(func() (source.Snapshot, error) { return p.tree.Snapshot(ctx, e.withoutNewManifests(ctx, e.dirty())) })
	if e.stateOnly = !slices.Contains(p.manifests.EnvironmentNames(), name); e.stateOnly {
		return e, nil
	}
	declared, findings := p.manifests.Environment(name)
	if err := p.note(findings); err != nil {
		return nil, err
	}
	e.declared = declared
	return e, nil
}

// subject returns a declared unit with its inputs, or nil.
func (e *environment) subject(ctx context.Context, name unit.Name) *subject {
	u := e.declared.Units[name]
	if u == nil {
		return nil
	}
	s, _ := e.subjects.get(name, func() (*subject, error) { return e.describe(ctx, u, e.tree), nil })
	return s
}

// describeAll works out every unit's inputs, and reports the faults of the units
// in hand together. A broken link stops its own unit alone, so it is left out.
func (e *environment) describeAll(ctx context.Context, inHand []unit.Name) error {
	var faults finding.List
	wanted := setOf(inHand)
	stopsAll := func(f finding.Finding) bool { return f.Severity == finding.SeverityError && f.Code != source.CodeLink }
	for _, s := range mapAll(e.declared.Order, func(name unit.Name) *subject { return e.subject(ctx, name) }) {
		if wanted[s.Unit.Name] && slices.ContainsFunc(s.findings, stopsAll) {
			faults = append(faults, s.findings...)
		}
	}
	return e.note(faults)
}

// checkSelector finds the labels of unitSelector that no unit has. Such a label
// selects nothing, so it is an error if recorded units would leave for it.
func (e *environment) checkSelector() (findings finding.List) {
	for _, label := range sortedKeys(e.declared.UnknownLabels) {
		f := e.declared.UnknownLabels[label]
		var leaving []unit.Name
		for name, r := range e.ledger.all() {
			// A unit that had the label and was then deleted leaves on purpose.
			_, had := r.Labels[label]
			if r.Sent != nil && !r.Retained && (!had || slices.Contains(e.manifests.UnitNames(), name)) {
				leaving = append(leaving, name)
			}
		}
		if len(leaving) > 0 {
			f.Severity, f.Message = finding.SeverityError, fmt.Sprintf("%s, so %s would leave", f.Message, count(len(leaving), "recorded unit"))
		}
		findings = append(findings, f)
	}
	return findings
}

// names returns the declared units, producers first, and then those only recorded.
func (e *environment) names() []unit.Name {
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(e.ledger.all())), func(name unit.Name) bool { return e.declared.Units[name] != nil })
	return slices.Concat(e.declared.Order, left)
}

// rules returns what the environment imposes; the recorded rules once it is no longer declared.
func (e *environment) rules() unit.Rules {
	recorded, rules := e.ledger.header.Rules, e.declared.Rules
	switch {
	case e.stateOnly:
		return recorded
	case e.outdated:
		rules.Policy, rules.Checks = rules.Policy.Stricter(recorded.Policy), recorded.Checks
	}
	return rules
}

// declaration returns a unit's manifest, also when it is disabled, or nil.
func (e *environment) declaration(name unit.Name) *unit.Unit {
	if u := e.declared.Units[name]; u != nil {
		return u
	}
	return e.declared.Disabled[name]
}

// governing returns the fields that govern a unit's recorded incarnation: those
// that reconcile has recorded, or would.
func (e *environment) governing(name unit.Name) unit.Governing {
	r, u := e.ledger.get(name), e.declaration(name)
	switch {
	case r == nil && u == nil:
		return unit.Governing{}
	case r == nil:
		return u.Governing
	case u == nil:
		return r.Governing
	case lifecycle.ChangesKind(u, r):
		return lifecycle.Govern(r, u).Governing
	case e.outdated:
		governing := r.Governing
		governing.Retain, governing.Passthrough = governing.Retain || u.Governing.Retain, u.Governing.Passthrough
		governing.Policy, governing.Approval = governing.Policy.Stricter(u.Governing.Policy), governing.Approval.Stricter(u.Governing.Approval)
		return governing
	default:
		return u.Governing
	}
}

// needs returns a unit's producers: the declared ones, or for a unit that has left, the recorded.
func (e *environment) needs(name unit.Name) []unit.Name {
	if u := e.declared.Units[name]; u != nil {
		return u.Needs()
	}
	if r := e.ledger.get(name); r != nil {
		return r.Edges
	}
	return nil
}
