package engine

import (
	"context"
	"slices"

	"nyl/internal/ledger"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// pinnedReceipts is the past states that an environment's references read in place of today's.
type pinnedReceipts struct {
	// chosen is set as soon as the choice has begun, since environments may read each other.
	chosen bool
	pins   receipt.Pins
	// tested says that they are those of a pass of this very commit.
	tested  bool
	records map[unit.EnvironmentName]map[unit.Name]*receipt.Record
}

// Pins reports whether the survey took the offers of another environment's units from past receipts.
// What a run makes of those units is then no concern of this environment's. It only reads.
func (g *PromotionGuard) Pins(other unit.EnvironmentName) bool {
	return g.latest != nil && g.latest.pinned.pins[other] != ""
}

func (g *PromotionGuard) pinned(ctx context.Context) *pinnedReceipts {
	j := g.judge(ctx)
	if p := &j.pinned; !p.chosen {
		p.chosen, p.records = true, map[unit.EnvironmentName]map[unit.Name]*receipt.Record{}
		p.pins, p.tested = g.choosePins(ctx, j)
	}
	return &j.pinned
}

// choosePins prefers the receipts that were tested with the commit. A commit that has none stays with
// those that were last taken, as long as they fit it: a hotfix must not bring along what was built since.
func (g *PromotionGuard) choosePins(ctx context.Context, j *judgement) (pins receipt.Pins, tested bool) {
	v := j.verdict
	if v.Earlier != nil && v.Earlier.Grounds != receipt.GroundsProof {
		if g.fit(ctx, v.Earlier.Upstream) {
			return v.Earlier.Upstream, false
		}
		v.Proofs, _ = j.evidence.Prove(ctx, v.Rules, v.Commit) // it needs none to run
	}
	if pins := v.Pins(); pins != nil {
		return pins, true
	}
	if last := g.env.Ledger.Header().Admission; last != nil && g.fit(ctx, last.Upstream) {
		return last.Upstream, false
	}
	return nil, false
}

// producers returns the units of other environments that the environment's references name.
func (g *PromotionGuard) producers() map[unit.EnvironmentName][]unit.Name {
	read := map[unit.EnvironmentName][]unit.Name{}
	for _, u := range g.env.Declared.Units.Units {
		for _, reference := range u.Spec.References {
			if reference.Environment != "" && reference.Environment != g.env.Name {
				read[reference.Environment] = append(read[reference.Environment], reference.Unit)
			}
		}
	}
	return read
}

// fit reports whether pinned states have a receipt, under its key in this tree, for each unit that is read from them.
func (g *PromotionGuard) fit(ctx context.Context, pins receipt.Pins) (fits bool) {
	c := g.env.Command
	for name, producers := range g.producers() {
		if pins[name] == "" {
			continue
		}
		records, err := c.Store.ReadPinned(ctx, name, pins[name])
		if err != nil {
			return false
		}
		then, err := c.WithoutRecords(ctx, name)
		if err != nil {
			return false
		}
		then.Ledger = ledger.Of(records)
		if slices.ContainsFunc(producers, func(producer unit.Name) bool {
			return then.Survey.Offer(ctx, then.ID(producer)).Supply != lifecycle.SupplyReady
		}) {
			return false
		}
		fits = true
	}
	return fits
}

// offer returns what a unit of another environment gives, if that environment is pinned.
func (g *PromotionGuard) offer(ctx context.Context, id unit.ID) (offer lifecycle.Offer, isPinned bool) {
	if len(g.Rules()) == 0 {
		return offer, false
	}
	p, c := g.pinned(ctx), g.env.Command
	if p.pins[id.Environment] == "" {
		return offer, false
	}
	if p.records[id.Environment] == nil {
		records, err := c.Store.ReadPinned(ctx, id.Environment, p.pins[id.Environment])
		if err != nil {
			return lifecycle.Offer{Why: "can't be read: " + err.Error()}, true
		}
		p.records[id.Environment] = records
	}
	current, record := lifecycle.Decision{State: lifecycle.StateCurrent}, p.records[id.Environment][id.Unit]
	if record == nil || record.Receipt == nil {
		return lifecycle.Offer{Why: "had no receipt when this commit passed"}, true
	}
	offer = lifecycle.OfferOf(current, record)
	if outputs := record.Sent.Spec.Outputs; slices.ContainsFunc(outputs.Names(), func(name string) bool { return outputs[name].Sensitive }) {
		// No receipt holds a sensitive output. It is read as it is today, so it is today's changes that make its readers due.
		today, err := ledger.Read(ctx, c.Store, id.Environment)
		if err != nil {
			return lifecycle.Offer{Why: "can't be read: " + err.Error()}, true
		}
		if record := today.Get(id.Unit); record != nil && record.Receipt != nil {
			offer.Sensitive = lifecycle.OfferOf(current, record).Sensitive
		}
	}
	return offer, true
}

// Tested returns the receipts that references read, if they are those of a pass of the command's commit.
func (g *PromotionGuard) Tested(ctx context.Context) receipt.Pins {
	if len(g.Rules()) == 0 || !g.pinned(ctx).tested {
		return nil
	}
	return g.pinned(ctx).pins
}

// Upstream returns the receipts that references read of the environments before
// this one in its chain. Where those are today's, it pins them as they are now.
func (g *PromotionGuard) Upstream(ctx context.Context) (receipt.Pins, error) {
	if pins := g.pinned(ctx).pins; pins != nil {
		return pins, nil
	}
	c, pins, read, seen := g.env.Command, receipt.Pins{}, g.producers(), map[unit.EnvironmentName]bool{}
	for _, first := range g.Rules() {
		for rule := &first; rule != nil && !seen[rule.From]; rule = c.Project.Manifests.Promotion(rule.From) {
			if seen[rule.From] = true; read[rule.From] == nil {
				continue
			}
			tree, err := c.Store.Pin(ctx, rule.From)
			if err != nil {
				return nil, err
			}
			if tree != "" {
				pins[rule.From] = tree
			}
		}
	}
	return pins, nil
}
