package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Survey holds where an environment's units stand before anything runs.
type Survey struct {
	env       *Environment
	standings map[unit.Name]Standing
	// foreign holds what the units of other environments offer, once they have been asked.
	foreign map[unit.ID]lifecycle.Offer
	// needed holds the units that another has on record as its producer.
	needed unit.Set
}

// Standing is a decision, with the upstream values that it was made on.
type Standing struct {
	Decision lifecycle.Decision
	Upstream lifecycle.Upstream
}

// Reset drops the decisions, after the records have changed.
func (s *Survey) Reset() {
	s.standings, s.foreign = map[unit.Name]Standing{}, map[unit.ID]lifecycle.Offer{}
}

// All describes and decides every unit, and returns the selected ones.
// From then on until Reset, the survey may be read from many goroutines.
func (s *Survey) All(ctx context.Context) ([]unit.Name, error) {
	e := s.env
	if err := e.Report().Note(s.CheckSelector()); err != nil {
		return nil, err
	}
	selected, err := e.Select()
	if err != nil {
		return nil, err
	}
	if err := e.Report().Note(e.Declared.InputFaults(ctx, selected)); err != nil {
		return nil, err
	}
	s.decideAll(ctx)
	return selected, nil
}

// Repeat decides every unit again, after a run has changed the records.
func (s *Survey) Repeat(ctx context.Context) {
	s.Reset()
	s.decideAll(ctx)
}

func (s *Survey) decideAll(ctx context.Context) {
	e := s.env
	s.needed = unit.Set{}
	for _, name := range e.Names() {
		s.Of(ctx, name)
		if r := e.Ledger.Get(name); r != nil {
			for _, producer := range r.Edges {
				s.needed[producer] = true
			}
		}
	}
}

// Of says where a unit stands.
func (s *Survey) Of(ctx context.Context, name unit.Name) Standing {
	if known, ok := s.standings[name]; ok {
		return known
	}
	// Only a cycle through another environment can see this.
	s.standings[name] = Standing{Decision: lifecycle.Decision{State: lifecycle.StateBlocked}}
	found := s.Decide(ctx, name, false, func(producer unit.ID) lifecycle.Offer { return s.Offer(ctx, producer) })
	s.standings[name] = found
	return found
}

// Offer returns what a unit gives as it stands. One of another environment is never run, so it gives its receipt or nothing.
func (s *Survey) Offer(ctx context.Context, id unit.ID) lifecycle.Offer {
	if id.Environment == s.env.Name {
		return lifecycle.OfferOf(s.Of(ctx, id.Unit).Decision, s.env.Ledger.Get(id.Unit))
	}
	offer, known := s.foreign[id]
	if !known {
		offer = s.foreignOffer(ctx, id)
		s.foreign[id] = offer
	}
	return offer
}

func (s *Survey) foreignOffer(ctx context.Context, id unit.ID) lifecycle.Offer {
	if offer, pinned := s.env.Promotion.offer(ctx, id); pinned {
		return offer
	}
	other, err := s.env.Command.Environment(ctx, id.Environment)
	if err != nil {
		return lifecycle.Offer{Why: "can't be read: " + err.Error()}
	}
	if s.env.Preview != nil {
		return lifecycle.OfferToPreview(other.Ledger.Get(id.Unit))
	}
	offer := other.Survey.Offer(ctx, id)
	if offer.Supply != lifecycle.SupplyReady {
		return lifecycle.Offer{Why: offer.Why}
	}
	return offer
}

// Decide asks lifecycle about one unit, given what its producers offer.
func (s *Survey) Decide(ctx context.Context, name unit.Name, refresh bool, offerOf func(unit.ID) lifecycle.Offer) Standing {
	e := s.env
	situation := lifecycle.Situation{Record: e.Ledger.Get(name), Retain: e.Governing(name).Retain, OtherWriter: e.Ledger.OtherWriter(), Refresh: refresh}
	u := e.Declared.Unit(ctx, name)
	if u == nil {
		return Standing{Decision: lifecycle.Decide(situation)}
	}
	if faults := slices.Concat(u.Findings, u.ExternalFindings); faults.HasErrors() {
		return Standing{Decision: lifecycle.Decision{State: lifecycle.StateBlocked, Reasons: []string{"its inputs can't be read"}, Findings: faults}}
	}
	upstream := lifecycle.Resolve(u.Desired.Unit, func(environment unit.EnvironmentName, producer unit.Name) lifecycle.Offer {
		return offerOf(unit.ID{Environment: cmp.Or(environment, e.Name), Unit: producer})
	})
	upstream.Findings = u.Desired.Unit.Locate(upstream.Findings)
	situation.Desired, situation.Upstream = &u.Desired, upstream
	return Standing{lifecycle.Decide(situation), upstream}
}

// Unreadable reports whether a fault in a unit's own inputs stops it.
func (s *Survey) Unreadable(ctx context.Context, name unit.Name) bool {
	u := s.env.Declared.Unit(ctx, name)
	return u != nil && u.Findings.HasErrors()
}

// stoppedProducer follows a blocked unit's producers to the one that needs a person.
func (s *Survey) stoppedProducer(name unit.Name, d lifecycle.Decision) (cause unit.Name, found bool) {
	stops := func(producer unit.Name) bool {
		d, known := s.standings[producer]
		return known && (d.Decision.WaitsForProducer() || d.Decision.NeedsPerson()) &&
			lifecycle.OfferOf(d.Decision, s.env.Ledger.Get(producer)).Supply == lifecycle.SupplyStopped
	}
	for d.WaitsForProducer() {
		needs := s.env.Needs(name)
		at := slices.IndexFunc(needs, stops)
		if at < 0 {
			return "", false
		}
		name, d = needs[at], s.standings[needs[at]].Decision
		found = true
	}
	return name, found
}

// awaited returns the unit to run for one that waits. A producer in another environment needs a run there.
func (s *Survey) awaited(name unit.Name) unit.ID {
	awaited := s.env.ID(name)
	if u := s.env.Declared.Enabled(name); u != nil {
		for _, reference := range u.Spec.References {
			producer := unit.ID{Environment: reference.Environment, Unit: reference.Unit}
			if offer, foreign := s.foreign[producer]; foreign && offer.Supply != lifecycle.SupplyReady {
				awaited = producer
			}
		}
	}
	return awaited
}

// CheckSelector finds the labels of unitSelector that no unit has. Such a label
// selects nothing, so it is an error if recorded units would leave for it.
func (s *Survey) CheckSelector() (findings finding.List) {
	e := s.env
	for _, label := range slices.Sorted(maps.Keys(e.Declared.Units.UnknownLabels)) {
		f := e.Declared.Units.UnknownLabels[label]
		var leaving []unit.Name
		for name, r := range e.Ledger.All() {
			// A unit that had the label and was then deleted leaves on purpose.
			_, had := r.Labels[label]
			if r.Sent != nil && !r.Retained && (!had || slices.Contains(e.Command.Project.Manifests.UnitNames(), name)) {
				leaving = append(leaving, name)
			}
		}
		if len(leaving) > 0 {
			f.Severity, f.Message = finding.SeverityError, fmt.Sprintf("%s, so %s would leave", f.Message, words.Count(len(leaving), "recorded unit"))
		}
		findings = append(findings, f)
	}
	return findings
}
