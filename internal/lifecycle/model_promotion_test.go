package lifecycle

import (
	"fmt"
	"time"

	"nyl/internal/git"
	"nyl/internal/promotion"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// health is the truth about how long a unit has run each of its inputs with no failure or drift.
type health struct {
	// inputs is empty while it runs none that way.
	inputs  string
	since   time.Time
	longest map[string]time.Duration
}

func (h *health) become(inputs string, now time.Time) {
	if inputs == h.inputs {
		return
	}
	if h.longest == nil {
		h.longest = map[string]time.Duration{}
	}
	h.longest[h.inputs] = max(h.longest[h.inputs], now.Sub(h.since))
	h.inputs, h.since = inputs, now
}

func (h *health) hasStood(inputs string, span time.Duration, now time.Time) bool {
	longest, ran := h.longest[inputs]
	return ran && longest >= span || h.inputs == inputs && now.Sub(h.since) >= span
}

// staging is what a world's state remembers for promotion.
type staging struct {
	timeline []receipt.Moment
	last     [2]*receipt.Record
	changed  time.Time
	passes   promotion.Passes
	// inputs holds what each commit that passed declares.
	inputs map[git.CommitID][2]string
}

// observe adds to the timeline what has changed in the records.
func (w *world) observe() {
	moment := receipt.Moment{Commit: git.CommitID(fmt.Sprint(len(w.staging.timeline))), At: w.now, Records: map[unit.Name]*receipt.Record{}}
	for i, s := range w.sites {
		if r := w.records[s.name]; r != w.staging.last[i] {
			moment.Records[s.name], w.staging.last[i], w.staging.changed = r, r, w.now
		}
	}
	w.staging.timeline = append(w.staging.timeline, moment)
}

// pass records one if the step has left every unit current, and returns the commit.
func (w *world) pass() (commit git.CommitID, passes bool) {
	var inputs [2]string
	var decisions []Decision
	records := map[unit.Name]*receipt.Record{}
	for i, s := range w.sites {
		d, _ := w.decide(s, false)
		if decisions = append(decisions, d); s.declared {
			inputs[i], records[s.name] = w.inputs(s), w.records[s.name]
		} else if d.State == StateRetained {
			return "", false // the model does not mark it so
		}
	}
	if !AllCurrent(decisions) || len(records) == 0 {
		return "", false
	}
	var last *receipt.Pass
	if commit = git.CommitID(fmt.Sprint(inputs)); len(w.staging.passes) > 0 {
		last = &w.staging.passes[0].Pass
	}
	if next := promotion.NextPass(last, commit, records, w.now); next != nil {
		w.observe()
		pass := promotion.Pass{Pass: *next, State: w.staging.timeline[len(w.staging.timeline)-1].Commit}
		if w.staging.passes = append(promotion.Passes{pass}, w.staging.passes...); w.staging.inputs == nil {
			w.staging.inputs = map[git.CommitID][2]string{}
		}
		w.staging.inputs[commit] = inputs
	}
	return commit, true
}

// checkPromotion judges every commit that has passed: what the gate opens for has stood, and what has stood undisturbed gets through.
func (w *world) checkPromotion() {
	soak := time.Duration(w.seed%3) * time.Hour
	rule := unit.Promotion{From: "staging", Soak: unit.Duration(soak)}
	head, passes := w.pass()
	for _, commit := range w.staging.passes.Commits() {
		proof, _ := w.staging.passes.Prove(rule, commit, func(git.CommitID, time.Time) ([]receipt.Moment, error) { return w.staging.timeline, nil }, w.now)
		open := promotion.Verdict{Rules: []unit.Promotion{rule}, Commit: commit, Proofs: promotion.Proofs{proof}}.Open()
		for i, s := range w.sites {
			inputs := w.staging.inputs[commit][i]
			w.require(!open || inputs == "" || s.health.hasStood(inputs, soak, w.now), s, "a commit is proven that has not stood: "+proof.String())
		}
		if passes && commit == head && w.now.Sub(w.staging.changed) >= soak {
			w.require(open, w.sites[0], "a commit that has stood is not proven: "+proof.String())
		}
		w.seen[map[promotion.Progress]string{promotion.Proven: "proven", promotion.Soaking: "soaking", promotion.Troubled: "troubled", promotion.Replaced: "replaced"}[proof.Progress]]++
		if open && passes && commit != head {
			w.seen["proven after staging moved on"]++
		}
	}
}
