package reconcile

import (
	"context"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// standing is a decision with the upstream values that it was made on.
type standing struct {
	lifecycle.Decision
	upstream lifecycle.Upstream
}

// forget drops the survey, after the records have changed.
func (e *environment) forget() {
	e.standings = map[unit.Name]standing{}
	e.foreign = map[lifecycle.Owner]lifecycle.Offer{}
}

// stand says where a unit stands before anything runs. It is for one goroutine at a time.
func (e *environment) stand(ctx context.Context, name unit.Name) standing {
	if known, ok := e.standings[name]; ok {
		return known
	}
	// Only a cycle through another environment can see this.
	e.standings[name] = standing{Decision: lifecycle.Decision{State: lifecycle.StateBlocked}}
	found := e.decide(ctx, name, false, func(env unit.EnvironmentName, producer unit.Name) lifecycle.Offer {
		if env == "" {
			return e.offer(ctx, producer)
		}
		owner := lifecycle.Owner{Environment: env, Unit: producer}
		e.foreign[owner] = e.foreignOffer(ctx, owner)
		return e.foreign[owner]
	})
	e.standings[name] = found
	return found
}

func (e *environment) offer(ctx context.Context, name unit.Name) lifecycle.Offer {
	return lifecycle.OfferOf(e.stand(ctx, name).Decision, e.ledger.get(name))
}

// foreignOffer reads a unit of another environment, which this run never runs.
func (e *environment) foreignOffer(ctx context.Context, owner lifecycle.Owner) lifecycle.Offer {
	other, err := e.environment(ctx, owner.Environment)
	if err != nil {
		return lifecycle.Offer{Why: "can't be read: " + err.Error()}
	}
	offer := other.offer(ctx, owner.Unit)
	if offer.Supply != lifecycle.SupplyReady {
		return lifecycle.Offer{Why: offer.Why}
	}
	return offer
}

// decide asks lifecycle about one unit, given what its producers offer.
func (e *environment) decide(ctx context.Context, name unit.Name, refresh bool, offers lifecycle.Offers) standing {
	situation := lifecycle.Situation{Record: e.ledger.get(name), Retain: e.governing(name).Retain, OtherWriter: e.ledger.otherWriter, Refresh: refresh}
	s := e.subject(ctx, name)
	if s == nil {
		return standing{Decision: lifecycle.Decide(situation)}
	}
	if faults := slices.Concat(s.findings, s.externalFault); faults.HasErrors() {
		return standing{Decision: lifecycle.Decision{State: lifecycle.StateBlocked, Reasons: []string{"its inputs can't be read"}, Findings: faults}}
	}
	situation.Desired, situation.Upstream = &s.Desired, lifecycle.Resolve(s.Unit, offers)
	situation.Upstream.Findings = s.Unit.Locate(situation.Upstream.Findings)
	return standing{lifecycle.Decide(situation), situation.Upstream}
}

// survey describes and decides every unit, and returns the selected ones.
func (e *environment) survey(ctx context.Context) ([]unit.Name, error) {
	if err := e.note(e.checkSelector()); err != nil {
		return nil, err
	}
	selected, err := e.selectUnits()
	if err != nil {
		return nil, err
	}
	if err := e.describeAll(ctx, selected); err != nil {
		return nil, err
	}
	for _, name := range e.names() {
		e.stand(ctx, name)
	}
	return selected, nil
}

// requireExternalFiles refuses to go on without the private files of the units in hand.
func (e *environment) requireExternalFiles(ctx context.Context, names []unit.Name) error {
	var faults finding.List
	for _, name := range names {
		if s := e.subject(ctx, name); s != nil {
			faults = append(faults, s.externalFault...)
		}
	}
	return e.note(faults)
}

// reportOn words a decision for the report.
func (e *environment) reportOn(name unit.Name, d lifecycle.Decision) *UnitReport {
	entry := &UnitReport{
		State: d.State, ExecutionKey: d.Key, Needs: e.needs(name),
		Reasons: append([]string{}, d.Reasons...), Findings: append(finding.List{}, d.Findings...),
	}
	if u := e.declared.Units[name]; u != nil {
		entry.Kind = u.Kind
	}
	e.addRecord(name, entry)
	entry.Next = e.nextFor(name, d)
	if r := e.ledger.get(name); lifecycle.AwaitsPush(r) && d.State == lifecycle.StateHeld {
		entry.Findings = append(entry.Findings, e.rescuedFinding(r))
	}
	return entry
}

// addRecord fills in what a unit's record says.
func (e *environment) addRecord(name unit.Name, entry *UnitReport) {
	r := e.ledger.get(name)
	if r == nil {
		entry.NativeState, entry.Drift = nil, nil
		return
	}
	if entry.Kind == "" {
		entry.Kind = r.Kind
	}
	entry.NativeState, entry.Drift = r.Native, nil
	if r.Receipt != nil {
		entry.LastSuccess, entry.Approval = r.Receipt.Finished, &r.Receipt.Approval
	}
	if r.Verification != nil {
		entry.LastVerified, entry.Drift = r.Verification.At, r.Verification.Drift
	}
}
