package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Supply says how far a producer can serve its consumers.
type Supply int

// The supplies.
const (
	// SupplyStopped: someone must act before the producer gives anything.
	SupplyStopped Supply = iota
	// SupplyPending: the producer will run, and nothing is known of its values.
	SupplyPending
	// SupplyPlanned: the producer was planned, and some values may be known.
	SupplyPlanned
	// SupplyReady: the producer's receipt stands.
	SupplyReady
)

// Offer is what a producer gives its consumers.
type Offer struct {
	Supply Supply
	Values driver.Published
	// Mark moves with each run that changes something. It is empty while such a run is pending.
	Mark string
	// Sensitive stands in for the outputs that Values may not hold.
	Sensitive OutputMarks
	// Why completes "it waits for network, which …".
	Why string
}

// OfferOf returns what a unit gives as it stands, before anything runs.
func OfferOf(d Decision, r *receipt.Record) Offer {
	switch {
	case d.State.Settled(), d.State == StateHeld && r.Receipt != nil && !r.Superseded:
		return Offer{Supply: SupplyReady, Values: r.Receipt.Published, Mark: markOf(r), Sensitive: outputMarksOf(r)}
	case d.Action == ActionApply, d.State == StateDeferred, d.State == StateRunning:
		return Offer{Supply: SupplyPending, Why: "is " + string(d.State)}
	default:
		return Stopped(d.State)
	}
}

// Stopped returns the offer of a unit that gets no further in this run.
func Stopped(state State) Offer {
	if state == StateFailed {
		return Offer{Why: "failed"}
	}
	return Offer{Why: "is " + string(state)}
}

// OfferOfPlan returns what a unit will give once its plan is applied.
func OfferOfPlan(plan driver.Plan, r *receipt.Record) Offer {
	offer := Offer{Supply: SupplyPlanned, Values: plan.Known, Sensitive: plannedOutputMarks(plan, r), Why: "has changes pending"}
	if r != nil && r.Sent != nil && !changesSomething(plan, r) {
		offer.Mark = markOf(r)
	}
	return offer
}

func markOf(r *receipt.Record) string {
	if r == nil {
		return "none"
	}
	return fmt.Sprintf("%s/%d", r.UID, r.Revision)
}

// Waits is the producers that a unit waits for.
type Waits struct {
	Reasons []string
	// Stopped says that one of them needs a person first.
	Stopped bool
}

// Any reports whether there is anything to wait for.
func (w Waits) Any() bool { return len(w.Reasons) > 0 }

func (w *Waits) add(stopped bool, reason string) {
	w.Stopped = w.Stopped || stopped
	if !slices.Contains(w.Reasons, reason) {
		w.Reasons = append(w.Reasons, reason)
	}
}

func (w *Waits) producer(name string, offer Offer) {
	w.add(offer.Supply == SupplyStopped, fmt.Sprintf("it waits for %s, which %s", name, offer.Why))
}

// Upstream is what a unit gets from its producers.
type Upstream struct {
	Bound   unit.Bindings
	Tracked map[unit.Name]string
	// Missing is the producers without which nobody can tell whether the unit is current.
	Missing Waits
	// Unfinished is the producers that only have to go first.
	Unfinished Waits
	// Provisional says that a producer is yet to be applied, so a plan may fail for that alone.
	Provisional bool
	Findings    finding.List
}

// Offers finds a producer's offer. The environment is empty for the consumer's own.
type Offers func(unit.EnvironmentName, unit.Name) Offer

// Resolve gathers what a unit's producers offer. No value is ever made up: one
// that is not known in full is missing.
func Resolve(u *unit.Unit, offers Offers) Upstream {
	var up Upstream
	for _, reference := range u.Spec.References {
		up.bind(reference, offers(reference.Environment, reference.Unit))
	}
	for _, at := range u.Spec.Expressions {
		up.evaluate(u.Spec, at)
	}
	for _, dependency := range u.Governing.DependsOn {
		offer := offers("", dependency.Unit)
		up.Provisional = up.Provisional || offer.Supply == SupplyPlanned
		switch {
		case dependency.Track && offer.Mark == "":
			up.Missing.producer(string(dependency.Unit), offer)
		case dependency.Track:
			if up.Tracked == nil {
				up.Tracked = map[unit.Name]string{}
			}
			up.Tracked[dependency.Unit] = offer.Mark
		case offer.Supply < SupplyPlanned:
			up.Unfinished.producer(string(dependency.Unit), offer)
		}
	}
	return up
}

func (up *Upstream) bind(reference unit.Reference, offer Offer) {
	if offer.Supply < SupplyPlanned {
		name := string(reference.Unit)
		if reference.Environment != "" {
			name += " in " + string(reference.Environment)
		}
		up.Missing.producer(name, offer)
		return
	}
	up.Provisional = up.Provisional || offer.Supply == SupplyPlanned
	value, err := reference.Read(offer.Values)
	if mark := offer.Sensitive.Of(reference.Output); reference.Sensitive && mark != "" {
		// The pointer is in the mark, since another part of the same output is another input.
		value, err = digest.String(mark+" "+reference.Output+string(reference.Pointer)), nil
	}
	switch {
	case err == nil:
		up.set(reference.At, value)
	case offer.Supply == SupplyPlanned:
		up.Missing.add(false, fmt.Sprintf("%s is not known until %s is applied", reference, reference.Unit))
	default:
		up.fail(reference.At, fmt.Sprintf("%s has no value", reference), err)
	}
}

// evaluate binds an expression once its outputs are. Until then, those say what it waits for.
func (up *Upstream) evaluate(spec unit.Spec, at digest.Pointer) {
	switch value, ok, err := spec.Evaluate(at, up.Bound); {
	case err != nil:
		up.fail(at, fmt.Sprintf("the expression at %s has no value", strings.Join(at.Segments(), ".")), err)
	case ok:
		up.set(at, value)
	}
}

func (up *Upstream) set(at digest.Pointer, value digest.Value) {
	if up.Bound == nil {
		up.Bound = unit.Bindings{}
	}
	up.Bound[at] = value
}

func (up *Upstream) fail(at digest.Pointer, reason string, err error) {
	up.Missing.add(true, reason)
	for _, f := range finding.From(err, finding.Internal) {
		up.Findings = append(up.Findings, f.InField(string(at)))
	}
}
